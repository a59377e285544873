"""A column's ranks and quantile bins, from which shapes are named and pictures drawn."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Column, Source
from regomi._input.options import Floats

FEW_VALUES = 16
"""A number with no more values is a code or a rating, as in the core's rule for copies."""

_ANSWERS = [("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("0", "1")]


class Ranked:
    """Each row's level: its place among the column's distinct values, or one more for a gap."""

    def __init__(self, column: Column, source: Source | None = None) -> None:
        self.column, self._source = column, source
        self.present = ~column.gaps()
        self.distinct, levels, self.counts = np.unique(
            column.dense()[self.present], return_inverse=True, return_counts=True
        )
        self.levels = np.full(len(self.present), len(self.counts), np.int32)
        self.levels[self.present] = levels
        self.has_gaps = len(levels) < len(self.present)
        self.has_many_values = not column.nominal and len(self.counts) > FEW_VALUES

    @cached_property
    def middles(self) -> Floats:
        """Each level's mid-rank, between 0 and 1."""
        middles: Floats = (self.counts.cumsum() - self.counts / 2) / max(self.counts.sum(), 1)
        return middles

    def shares(self) -> Floats:
        """Each row's mid-rank, or NaN."""
        return np.append(self.middles, np.nan)[self.levels]

    def bins(self, count: int) -> NDArray[np.uint8]:
        """Each row's bin, of `count` about equal ones that split no tie. A gap's is `count`."""
        return np.append(self.middles * count, count).astype(np.uint8)[self.levels]

    @cached_property
    def values(self) -> NDArray[Any] | None:
        """The rows in the user's units, if they are numbers, dates or durations."""
        source = self._source
        if source is None or source.categories or self.column.nominal:
            return None
        if source.values.dtype.kind in "mM":
            values = np.full(len(self.present), "NaT", source.values.dtype)
            values[_held(source)] = source.values
            return values
        try:
            return source.numbers()
        except (TypeError, ValueError):
            return None


def in_order(source: Source, column: Column, *, always: bool = False) -> Source:
    """Two labels that spell no and yes, as categories in that order. Anything else stays as it is.

    With `always`, any two labels get an order, in which the rarer is the higher.
    """
    if not column.nominal:
        return source
    is_known = ~column.gaps()
    keys, is_known = column.dense()[is_known], is_known[_held(source)]
    is_other = keys != keys[:1]
    if not is_other.any() or np.ptp(keys[is_other]):
        return source
    values = source.plain()[is_known]
    words = tuple(str(values[at]).strip().lower() for at in (0, is_other.argmax()))
    if words in _ANSWERS or words[::-1] in _ANSWERS:
        is_higher = words in _ANSWERS
    elif always:
        is_higher = (is_other.mean(), words[0]) < (0.5, words[1])
    else:
        return source
    codes = (is_other == is_higher).astype(np.int8)
    return Source(source.name, codes, ~column.gaps(), categories=True, originals=values)


def _held(source: Source) -> NDArray[np.bool_] | slice:
    return slice(None) if source.present is None else source.present


def cross_table(
    x: NDArray[np.uint8], y: NDArray[np.uint8], count: int, weights: NDArray[Any] | None = None
) -> NDArray[Any]:
    """The rows in each pair of `count` bins, and of the gaps' bin after those. Weighted rows add up
    to their effective number."""
    if weights is not None:
        weights = weights * (weights.sum() / (weights @ weights))
    cells = x.astype(np.intp) * (count + 1) + y
    return np.bincount(cells, weights, minlength=(count + 1) ** 2).reshape(count + 1, count + 1)
