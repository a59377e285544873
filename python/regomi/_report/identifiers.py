"""Columns that say whose row it is, such as a patient's number on each of her visits."""

import re
from collections.abc import Sequence

import numpy as np

from regomi._report.restating import whole_numbers
from regomi._show.variables import Variable

# Fewer values are kinds rather than individuals, and too few for `groups`.
_FEWEST = 20
_NAMED = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^id[\W_])|[a-z](Id|ID)$")
# A trait is sought among so many other columns, on so many pairs of rows.
_MOST_TRAITS, _MOST_PAIRS = 50, 1_000
# A difference of so many standard errors is no chance in any of them.
_SURE = 4.5


def is_identifier(variable: Variable, others: Sequence[Variable], seed: int) -> bool:
    """Whether its values stand for individuals, rather than for kinds or amounts."""
    counts = variable.counts
    if len(counts) < _FEWEST:
        return False
    numbers = whole_numbers(variable)
    if numbers is None and not variable.column.nominal:
        return False
    if _NAMED.search(variable.name):
        return True
    # Rare labels beside a few common ones count for little.
    effective = variable.known**2 / (counts.astype(float) ** 2).sum()
    if effective < max(_FEWEST, np.sqrt(variable.known)):
        return False
    steps = np.diff(variable.levels[variable.present])
    if numbers is None:
        is_in_blocks = np.count_nonzero(steps) < len(counts)
        return bool(is_in_blocks or effective >= 2 * np.sqrt(variable.known))
    is_serial = steps.min() >= 0 or np.ptp(numbers) < 2 * len(counts)
    return bool(is_serial) and _has_traits(variable, others[:_MOST_TRAITS], seed)


def _has_traits(variable: Variable, others: Sequence[Variable], seed: int) -> bool:
    """Whether rows with one value are alike in another column, and those one apart are strangers.

    An amount tells by its size, and a code only by being the same.
    """
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(np.flatnonzero(variable.present))
    rows = shuffled[np.argsort(variable.levels[shuffled], kind="stable")]
    is_same = np.diff(variable.levels[rows]) == 0
    if is_same.sum() < _FEWEST:
        return False
    places = [rng.permutation(np.flatnonzero(each))[:_MOST_PAIRS] for each in (is_same, ~is_same)]
    pairs = [rows[[at, at + 1]] for at in places] + [rng.choice(rows, (2, _MOST_PAIRS))]
    for other in others:
        if other.column.nominal:
            distances = [np.diff(other.levels[each], axis=0) != 0 for each in pairs]
        else:
            ranks = np.append(other.middles, 1)
            distances = [abs(np.diff(ranks[other.levels[each]], axis=0)) for each in pairs]
        same, beside, anywhere = (float(each.mean()) for each in distances)
        error = distances[2].std() * np.sqrt(sum(1 / len(at) for at in places))
        if beside - same > _SURE * error and 1.5 * same < beside and anywhere < 1.5 * beside:
            return True
    return False
