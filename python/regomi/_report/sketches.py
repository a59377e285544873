"""What the page of a comparison shows, reduced to counts, so that a result holds no rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.samples import Sample
from regomi._report.variables import Variable

_BINS, _MOST_LEVELS, _MOST_BARS = 24, 40, 8
_MOST_DRAWN, _MOST_PAIRS, _CELLS = 24, 8, 8
# The share of the rows at each end that may be pressed against the frame.
_TAIL = 0.005
# A number is drawn by rank where its middle half would get less than this share of the axis.
_CROWDED = 0.1


class Sketch(NamedTuple):
    """One column in both tables."""

    name: str
    shares: list[list[float]]
    """For each table, the share of its rows in each bin."""
    marks: list[str]
    """A label for each bar, or the values at the ends and the middle of a histogram."""
    is_bars: bool
    is_by_rank: bool
    facts: list[tuple[str, str, str]]
    """What differs, with its value in each table."""


class Grid(NamedTuple):
    """Two columns in both tables."""

    names: tuple[str, str]
    marks: tuple[list[str], list[str]]
    shares: list[list[list[float]]]
    """For each table, the share of its rows in each cell, by the first column and the second."""


class Sketches(NamedTuple):
    rows: tuple[int, int]
    changed: list[Sketch]
    """The first of the columns that differ by themselves."""
    joint: list[Grid]
    target: Sketch | None


class _Both(Variable):
    """A column of two tables, of which one has the `first` rows."""

    def __init__(self, table: Sample, place: int, first: int) -> None:
        name = f"column {place}" if table.labels is None else table.labels[place]
        super().__init__(name, table.sources[place])
        self._first = first

    @cached_property
    def _counts(self) -> NDArray[np.intp]:
        """For each table, the rows at each level, and then its gaps."""
        parts = np.split(self.levels, [self._first])
        return np.array([np.bincount(part, minlength=len(self.counts) + 1) for part in parts])

    @property
    def _shares(self) -> NDArray[np.float64]:
        return np.asarray(self._counts / self._counts.sum(axis=1, keepdims=True))

    def sketch(self) -> Sketch:
        is_bars = self.column.nominal or len(self.counts) <= _MOST_BARS
        bins, marks, is_by_rank = (*self._bars(), False) if is_bars else self._histogram()
        shares = [np.bincount(bins, own[: len(bins)]).tolist() for own in self._shares]
        return Sketch(self.name, shares, marks, is_bars, is_by_rank, list(self._facts(is_bars)))

    def cells(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's place on a short axis, and the text of each place."""
        if self.column.nominal or len(self.counts) <= _CELLS:
            bins, marks = self._bars()
            return bins[self.levels], marks
        _, firsts, bins = np.unique(
            (self.middles * _CELLS).astype(int), return_index=True, return_inverse=True
        )
        marks = [f"from {self.text(level)}" for level in firsts] + ["gaps"] * self.has_gaps
        return np.append(bins, len(firsts))[self.levels], marks

    def _bars(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each level's bar, and their labels. Those that changed most have bars of their own."""
        a, b = self._shares[:, :-1]
        kept = np.argsort(-abs(np.sqrt(a) - np.sqrt(b)), kind="stable")[:_MOST_BARS]
        kept = kept[np.argsort(-(a + b)[kept])] if self.column.nominal else np.sort(kept)
        marks = [self.text(level) for level in kept] + ["all others"] * (len(kept) < len(a))
        bins = np.full(len(a), len(kept))
        bins[kept] = np.arange(len(kept))
        return (np.append(bins, len(marks)), [*marks, "gaps"]) if self.has_gaps else (bins, marks)

    def _histogram(self) -> tuple[NDArray[np.intp], list[str], bool]:
        """Each level's bin, the marks, and whether the bins go by rank."""
        count = len(self.counts)
        shares = self._shares[:, :-1].sum(axis=0)
        places = (shares.cumsum() - shares / 2) / shares.sum()
        at = np.searchsorted(shares.cumsum() / shares.sum(), [_TAIL, 0.25, 0.75, 1 - _TAIL])
        ends, is_by_rank = at[[0, -1]].tolist(), True
        if self.values is not None:
            amounts = np.zeros(count + 1)
            amounts[self.levels] = self.values.astype(float)
            # As Python's floats, infinities compare without a warning.
            low, first, third, high = amounts[at].tolist()
            if 0 < _CROWDED * (high - low) < third - first:
                places, is_by_rank = (amounts[:-1].clip(low, high) - low) / (high - low), False
        bins = (places * _BINS).astype(np.intp).clip(max=_BINS - 1)
        if count <= _MOST_LEVELS:
            bins, ends, is_by_rank = np.arange(count), [0, count - 1], False
        elif is_by_rank:
            # A heap of equal values would leave empty bins beside it.
            bins = np.unique(bins, return_inverse=True)[1]
        middle = min(np.searchsorted(bins, (bins[-1] + 1) // 2), ends[1])
        return bins, [self.text(int(level)) for level in (ends[0], middle, ends[1])], is_by_rank

    def _facts(self, is_bars: bool) -> Iterator[tuple[str, str, str]]:
        known, gaps = self._counts[:, :-1], self._shares[:, -1]
        if not is_bars and known.any(axis=1).all():
            a, b = (np.searchsorted(own.cumsum(), own.sum() / 2) for own in known)
            yield "median", self.text(int(a)), self.text(int(b))
            # A change in rounding shows in no histogram.
            distinct, rows = np.count_nonzero(known, axis=1), known.sum(axis=1)
            if (2 * distinct < np.minimum(distinct, distinct * rows[::-1] / rows)[::-1]).any():
                yield "distinct values", f"{distinct[0]:,}", f"{distinct[1]:,}"
        if not is_bars and self.has_gaps:
            yield "gaps", f"{gaps[0]:.1%}", f"{gaps[1]:.1%}"


def sketches(
    table: Sample, first: int, changed: Sequence[int], selected: dict[int, bool], target: Any
) -> Sketches:
    """`selected` says of each such column whether it adds more than it shows by itself."""
    drawn = [_Both(table, place, first).sketch() for place in changed[:_MOST_DRAWN]]
    places = list(selected)[: 2 * _MOST_PAIRS] if any(selected.values()) else []
    columns = [_Both(table, place, first) for place in places]
    cells = [column.cells() for column in columns]
    grids = {}
    for at in (at for at, place in enumerate(places) if selected[place]):
        pairs = [(min(at, other), max(at, other)) for other in range(len(places)) if other != at]
        found = {pair: _counted(cells[pair[0]], cells[pair[1]], first) for pair in pairs}
        if found and (best := _most_changed(found)):
            x, y = best
            shares = found[best] / found[best].sum(axis=(1, 2), keepdims=True)
            names, marks = (columns[x].name, columns[y].name), (cells[x][1], cells[y][1])
            grids[best] = Grid(names, marks, shares.tolist())
    own = None if target is None else _Both(target, 0, first).sketch()
    return Sketches((first, table.rows - first), drawn, list(grids.values())[:_MOST_PAIRS], own)


def _counted(x: tuple[Any, list[str]], y: tuple[Any, list[str]], first: int) -> NDArray[np.intp]:
    shape = (len(x[1]), len(y[1]))
    parts = np.split(np.ravel_multi_index((x[0], y[0]), shape), [first])
    return np.array([np.bincount(p, minlength=shape[0] * shape[1]).reshape(shape) for p in parts])


def _most_changed(found: dict[tuple[int, int], NDArray[np.intp]]) -> tuple[int, int]:
    """The pair whose departure from its own margins differs most between the tables."""

    def change(pair: tuple[int, int]) -> float:
        shares = found[pair] / found[pair].sum(axis=(1, 2), keepdims=True)
        margins = shares.sum(axis=2, keepdims=True) * shares.sum(axis=1, keepdims=True)
        a, b = np.sqrt(shares) - np.sqrt(margins)
        return float(((a - b) ** 2).sum())

    return max(found, key=change)
