"""A few columns that together fix a target: by a sum, a product, a threshold or a look-up table."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Column
from regomi._input.options import Floats
from regomi._input.ranked import Ranked
from regomi._report.restating import EXCEPTIONS
from regomi._show.variables import Variable

_MOST_TERMS = 4
# The columns that are searched, of which the caller puts the likeliest first.
_MOST_NUMBERS, _MOST_LABELS = 200, 40
# A formula must hold on so many rows for each term, and a threshold on so many of each class.
_ROWS_EACH = 10
# A formula fixes an amount at this correlation, of values and of ranks: a twentieth of the spread
# is left.
_EXACT = 0.9987
# A column with more gaps than this share is in no formula.
_GAPS = 0.1
_NEWTON_STEPS = 25

_Rows = NDArray[np.intp]
_Found = tuple[list[Variable], str]


def fixing_sets(features: Sequence[Variable], target: Variable, rows: _Rows) -> Iterator[_Found]:
    """Sets that share no column, judged on these rows, all of which have the target."""
    left = list(features)
    while found := _formula(left, target, rows) or _look_up(left, target, rows):
        yield found
        left = [variable for variable in left if variable not in found[0]]


def _formula(features: list[Variable], target: Variable, rows: _Rows) -> _Found | None:
    def amounts(variable: Variable) -> Floats:
        values = variable.measure[0]
        values = np.arange(2.0) if variable.is_two_valued else values
        return np.append(values, np.nan)[variable.levels[rows]]

    if target.column.nominal:
        return None
    is_class = target.is_two_valued
    numbers = {
        variable: values
        for variable in features
        if not variable.column.nominal and np.isnan(values := amounts(variable)).mean() <= _GAPS
    }
    goal = amounts(target)
    for word, form in ("weighted sum", np.asarray), ("product or ratio", _logarithms):
        y = goal if is_class else form(goal)
        columns = {variable: form(values) for variable, values in numbers.items()}
        names = [name for name, values in columns.items() if np.isnan(values).mean() <= _GAPS]
        names = names[: min(_MOST_NUMBERS, len(rows) // 2)]
        if len(names) < 2 or np.isnan(y).mean() > _GAPS:
            continue
        table = _standardized(np.column_stack([*(columns[name] for name in names), y]))
        for terms in _best_terms(np.nan_to_num(table)):
            part = table[:, [*terms, -1]]
            part = part[~np.isnan(part).any(axis=1)]
            x = np.c_[np.ones(len(part)), part[:, :-1]]
            if len(x) >= _ROWS_EACH * x.shape[1] and (_parts if is_class else _fits)(
                x, part[:, -1]
            ):
                verb = f"a threshold on their {word}" if is_class else f"their {word}"
                return [names[at] for at in terms], f"together fix the target, which is {verb}"
    return None


def _logarithms(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _standardized(table: Floats) -> Any:
    table = table / np.maximum(np.nanmax(abs(table), axis=0), 1e-300)
    return (table - np.nanmean(table, axis=0)) / np.maximum(np.nanstd(table, axis=0), 1e-12)


def _products(a: Floats, b: Floats) -> Any:
    # Short of memory, the BLAS behind `@` would end the process.
    return np.einsum("ni,nj->ij", a, b)


def _best_terms(table: Floats) -> list[list[int]]:
    """The columns that best predict the last, from two up, by backward elimination.

    A forward search would miss a start and an end, of which only the difference tells.
    """
    moments = _products(table, table) / len(table)
    terms, sets = list(range(len(moments) - 1)), []
    inverse = np.linalg.inv(moments[:-1, :-1] + 1e-9 * np.eye(len(terms)))
    while len(terms) >= 2:
        if len(terms) <= _MOST_TERMS:
            sets.append(list(terms))
        slopes = (inverse * moments[terms, -1]).sum(axis=1)
        worst = int(np.argmin(slopes**2 / inverse.diagonal()))
        inverse = inverse - np.outer(inverse[worst], inverse[worst]) / inverse[worst, worst]
        inverse = np.delete(np.delete(inverse, worst, 0), worst, 1)
        del terms[worst]
    return sets[::-1]


def _step(x: Floats, weights: Any, residuals: Floats) -> Any:
    """The change in the fitted values, by weighted least squares."""
    curvature = _products(x * np.reshape(weights, (-1, 1)), x) + 1e-9 * np.eye(x.shape[1])
    return (x * np.linalg.solve(curvature, (x * residuals[:, None]).sum(axis=0))).sum(axis=1)


def _fits(x: Floats, y: Floats) -> bool:
    fitted = _step(x, 1, y)
    if not ((y - fitted) ** 2).mean() < (1 - _EXACT**2) * y.var():
        return False
    # A few huge values must not carry the fit. Ties in the target are no error of it.
    ranks = Ranked(Column("", y, False)).shares()
    errors = np.sort(ranks) - ranks[np.argsort(fitted)]
    return bool((errors**2).mean() <= 2 * (1 - _EXACT) * ranks.var())


def _parts(x: Floats, y: Floats) -> bool:
    """Whether a logistic regression tells the two classes apart in nearly every row."""
    is_class = y > y.min()
    rarer = min(is_class.sum(), (~is_class).sum())
    if rarer < _ROWS_EACH * (x.shape[1] - 1):
        return False
    logits = np.zeros(len(y))
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(logits / 2)) / 2
        logits += _step(x, chances * (1 - chances), is_class - chances)
        if ((logits > 0) != is_class).sum() <= EXCEPTIONS * rarer:
            return True
    return False


def _look_up(features: list[Variable], target: Variable, rows: _Rows) -> _Found | None:
    """Two columns of few values, of whose combinations each goes with one value of the target."""
    order = rows[np.argsort(target.levels[rows], kind="stable")]
    goal = target.levels[order]
    uncommon = len(rows) - np.bincount(goal).max()
    few = [each for each in features if len(each.counts) ** 2 <= len(rows)][:_MOST_LABELS]
    levels = {each: each.levels[order].astype(np.intp) for each in few}
    for a, b in combinations(few, 2):
        cells = levels[a] * (len(b.counts) + 1) + levels[b]
        counts = np.bincount(cells)
        # Where nearly all of a cell's rows agree, its middle row has their value.
        by_cell = np.argsort(cells.astype(np.min_scalar_type(len(counts))), kind="stable")
        middles = by_cell[np.minimum(counts.cumsum() - (counts + 1) // 2, len(rows) - 1)]
        broken = np.count_nonzero(goal[middles][cells] != goal)
        # A row that is alone in its cell agrees with itself.
        if broken + np.sum(counts == 1) / 2 <= EXCEPTIONS * uncommon and uncommon >= _ROWS_EACH:
            return [a, b], "together fix the target: each combination goes with one of its values"
    return None
