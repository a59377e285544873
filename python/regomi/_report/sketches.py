"""What the page of a comparison shows, reduced to counts, so that a result holds no rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.samples import Sample
from regomi._show.scales import Ticks, quantiles, scale_of
from regomi._show.variables import Variable

_BINS, _MOST_LEVELS, _MOST_BARS = 24, 40, 8
_MOST_DRAWN, _MOST_PAIRS, _CELLS = 24, 8, 8
# An axis reaches this far into each table's tails, however few of the rows are that table's.
_REACH = [0.02, 0.98]
# The length of an axis, in characters.
_ROOM = 36


class Sketch(NamedTuple):
    """One column in both tables."""

    name: str
    shares: list[list[float]]
    """For each table, the share of its rows in each bin."""
    labels: list[str]
    """One for each bar, or none for a histogram."""
    ticks: Ticks
    """Texts at places from 0 to 1."""
    note: str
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

    def __init__(self, table: Sample, place: int, first: int, weights: Any) -> None:
        name = f"column {place}" if table.labels is None else table.labels[place]
        super().__init__(name, table.sources[place])
        self._first, self._weights = first, weights

    @cached_property
    def _counts(self) -> NDArray[np.intp]:
        """For each table, the rows at each level, and then its gaps."""
        return _by_table(self.levels, len(self.counts) + 1, self._first, self._weights)

    @property
    def _shares(self) -> NDArray[np.float64]:
        return np.asarray(self._counts / self._counts.sum(axis=1, keepdims=True))

    def sketch(self) -> Sketch:
        is_bars = self.column.nominal or len(self.counts) <= _MOST_BARS
        bins, labels = self._bars() if is_bars else (None, [])
        bins, ticks, note = self._histogram() if bins is None else (bins, [], "")
        size = len(labels) or (len(bins) if len(bins) <= _MOST_LEVELS else _BINS)
        shares = [np.bincount(bins, own[: len(bins)], size).tolist() for own in self._shares]
        return Sketch(self.name, shares, labels, ticks, note, list(self._facts(is_bars)))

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

    def _histogram(self) -> tuple[NDArray[np.intp], Ticks, str]:
        """Each level's bin, the ticks, and a note on the axis."""
        if (count := len(self.counts)) <= _MOST_LEVELS:
            levels = [count * part // 6 for part in (1, 3, 5)]
            return np.arange(count), [((at + 0.5) / count, self.text(at)) for at in levels], ""
        amounts, _ = self.measure
        reach = [amounts[quantiles(own, _REACH)] for own in self._shares[:, :-1] if own.any()]
        scale = scale_of(self, reach)
        bins = (scale.place(amounts) * _BINS).astype(np.intp).clip(max=_BINS - 1)
        return bins, [(float(scale.place(at)), text) for at, text in scale.ticks(_ROOM)], scale.note

    def _facts(self, is_bars: bool) -> Iterator[tuple[str, str, str]]:
        known, gaps = self._counts[:, :-1], self._shares[:, -1]
        if not is_bars and known.any(axis=1).all():
            a, b = (quantiles(own, 0.5) for own in known)
            yield "median", self.text(int(a)), self.text(int(b))
            # A change in rounding shows in no histogram.
            distinct, rows = np.count_nonzero(known, axis=1), known.sum(axis=1)
            if (2 * distinct < np.minimum(distinct, distinct * rows[::-1] / rows)[::-1]).any():
                yield "distinct values", f"{distinct[0]:,}", f"{distinct[1]:,}"
        if not is_bars and self.has_gaps:
            yield "gaps", f"{gaps[0]:.1%}", f"{gaps[1]:.1%}"


def sketches(
    table: Sample,
    first: int,
    changed: Sequence[int],
    selected: dict[int, bool],
    target: Any,
    weights: Any,
) -> Sketches:
    """`selected` says of each such column whether it adds more than it shows by itself."""
    drawn = [_Both(table, place, first, weights).sketch() for place in changed[:_MOST_DRAWN]]
    places = list(selected)[: 2 * _MOST_PAIRS] if any(selected.values()) else []
    columns = [_Both(table, place, first, weights) for place in places]
    cells = [column.cells() for column in columns]
    grids = {}
    for at in (at for at, place in enumerate(places) if selected[place]):
        pairs = [(min(at, other), max(at, other)) for other in range(len(places)) if other != at]
        found = {pair: _counted(cells[pair[0]], cells[pair[1]], first, weights) for pair in pairs}
        if found and (best := _most_changed(found)):
            x, y = best
            shares = found[best] / found[best].sum(axis=(1, 2), keepdims=True)
            names, marks = (columns[x].name, columns[y].name), (cells[x][1], cells[y][1])
            grids[best] = Grid(names, marks, shares.tolist())
    own = None if target is None else _Both(target, 0, first, weights).sketch()
    return Sketches((first, table.rows - first), drawn, list(grids.values())[:_MOST_PAIRS], own)


def _counted(
    x: tuple[Any, list[str]], y: tuple[Any, list[str]], first: int, weights: Any
) -> NDArray[Any]:
    shape = (len(x[1]), len(y[1]))
    cells = np.ravel_multi_index((x[0], y[0]), shape)
    return _by_table(cells, shape[0] * shape[1], first, weights).reshape(2, *shape)


def _by_table(cells: NDArray[Any], size: int, first: int, weights: Any) -> NDArray[Any]:
    """For each table, the weighted rows in each cell."""
    is_second = np.arange(len(cells)) >= first
    return np.bincount(cells + size * is_second, weights, 2 * size).reshape(2, size)


def _most_changed(found: dict[tuple[int, int], NDArray[np.intp]]) -> tuple[int, int]:
    """The pair whose departure from its own margins differs most between the tables."""

    def change(pair: tuple[int, int]) -> float:
        shares = found[pair] / found[pair].sum(axis=(1, 2), keepdims=True)
        margins = shares.sum(axis=2, keepdims=True) * shares.sum(axis=1, keepdims=True)
        a, b = np.sqrt(shares) - np.sqrt(margins)
        return float(((a - b) ** 2).sum())

    return max(found, key=change)
