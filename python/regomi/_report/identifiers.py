"""Columns that say whose row it is, such as a patient's number on each of her visits."""

import re

import numpy as np

from regomi._report.pairs import Pairs
from regomi._report.restating import restatement, whole_numbers
from regomi._show.variables import Variable

# Fewer values are kinds rather than individuals, and too few for `groups`.
_FEWEST = 20
_NAMED = re.compile(r"(?i:(^|[\W_])(id|uuid|key)$|^id[\W_]|^idcode$)|[a-z](Id|ID)$")
# So many of a column's strongest links are searched for a trait that it fixes.
_TRAITS = 5


def is_identifier(variable: Variable, pairs: Pairs) -> bool:
    """Whether its values stand for individuals. Neither labels nor whole numbers say so at once."""
    counts, numbers = variable.counts, whole_numbers(variable)
    if len(counts) < _FEWEST or not (variable.column.nominal or numbers is not None):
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
    # An amount tells by its size, and a code only by being the same.
    links = pairs.links_of(variable)
    if 2 * np.sum(pairs.rows["shape"][links] == "recurring values") < max(len(links), 1):
        return False
    if steps.min() >= 0:
        return True
    found = (restatement(pair.x, pair.y) for pair in map(pairs.pair, links[:_TRAITS]))
    is_dense = np.ptp(numbers) < 2 * len(counts)
    return bool(is_dense) and any(each and each.other is variable for each in found)
