"""Columns that are no finding: row numbers, copies, and those that only restate another."""

import hashlib

import numpy as np

from regomi._input.options import Floats
from regomi._report.pairs import Remark
from regomi._show.variables import Variable

# Fewer distinct values in a row may well be chance.
_FEWEST_NUMBERED = 20
# So large a share of the rows may break a rule, as typing errors do.
EXCEPTIONS = 0.01
# Rounding to 20 steps leaves this rank correlation.
_NEAR_COPY = 0.999
_YEARS = (1_000, 2_200)


def why_idle(variable: Variable) -> str | None:
    """Why a column can't depend on any other, if so."""
    return {0: "is empty", 1: "has one value"}.get(len(variable.counts))


def whole_numbers(variable: Variable) -> Floats | None:
    """The values that are there, if all are whole numbers, and not years."""
    if variable.values is None or variable.values.dtype.kind != "f":
        return None
    values: Floats = variable.values[variable.present]
    if not (abs(values) < 2**53).all() or (values != values.round()).any():
        return None
    return None if _YEARS[0] <= values.min() <= values.max() <= _YEARS[1] else values


def why_numbering(variable: Variable) -> str | None:
    """Why a column only tells the rows apart, if so."""
    rows = len(variable.levels)
    if rows < _FEWEST_NUMBERED or len(variable.counts) < (1 - EXCEPTIONS) * rows:
        return None
    if variable.column.nominal:
        return "has another label in each row"
    if variable.has_gaps or (values := whole_numbers(variable)) is None:
        return None
    steps = np.diff(values)
    is_count = values.min() in (0, 1) and np.ptp(values) < rows
    # A filter leaves holes in a row number.
    return "numbers the rows" if is_count or (steps.min() > 0 and np.median(steps) <= 10) else None


def fingerprint(variable: Variable) -> bytes:
    """The same for columns that differ only in their units, direction or labels' names."""
    levels, count = variable.levels, len(variable.counts)
    if variable.column.nominal or count == 2:
        first = np.unique(levels, return_index=True)[1][:count]
        forms = [np.append(first, -1)[levels]]
    else:
        forms = [levels, np.where(variable.present, count - 1 - levels, count).astype(np.int32)]
    return min(hashlib.sha256(form.tobytes()).digest() for form in forms)


def restatement(x: Variable, y: Variable) -> Remark | None:
    """A sentence on how one of two strongly linked columns restates the other, if it does."""
    rows = x.present & y.present
    if rows.sum() < _FEWEST_NUMBERED:
        return None
    fine, coarse = sorted((x, y), key=lambda variable: -len(variable.counts))
    own, other = fine.levels[rows].astype(np.int64), coarse.levels[rows]
    cells, counts = np.unique(own * len(coarse.counts) + other, return_counts=True)
    owners, partners = np.divmod(cells, len(coarse.counts))
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    broken = len(own) - np.maximum.reduceat(counts, starts).sum()
    uncommon = len(own) - np.bincount(other).max()
    if uncommon == 0 or len(starts) == 1:
        return None
    is_ordered = not (x.column.nominal or y.column.nominal)
    steps = np.diff(partners)
    is_monotone = is_ordered and (steps.min() >= 0 or steps.max() <= 0)
    # Where each value comes once, every other column follows from it.
    if broken <= EXCEPTIONS * uncommon and (is_monotone or 2 * len(starts) <= len(own)):
        return Remark(coarse, "follows from", fine)
    if is_ordered:
        a, b = (shares - shares.mean() for shares in (x.shares()[rows], y.shares()[rows]))
        if (a * b).sum() ** 2 >= _NEAR_COPY**2 * (a * a).sum() * (b * b).sum():
            return Remark(coarse, "is nearly a copy of", fine)
    return None
