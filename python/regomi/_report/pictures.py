"""The small picture of a pair: a dot for each of some rows, and a few marks on each axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from regomi._input.options import Floats
from regomi._report.variables import Variable

SIDE = 200
_MOST_DOTS = 1_500
# A number is drawn by rank where its middle half would get less than this share of the axis.
_CROWDED = 0.1
# The share of the rows at each end that may be pressed against the frame.
_TAIL = 0.005
_MOST_NAMED, _MOST_LABELS = 4, 30
_GAP_BAND = 0.15

_Rows = NDArray[np.intp]


class Axis(NamedTuple):
    places: Floats
    """Of each drawn row, from 0 to 1."""
    marks: list[tuple[float, str]]
    """Texts side by side, each with its share of the axis."""
    is_banded: bool
    note: str = ""
    has_gaps: bool = False


class Picture(NamedTuple):
    dots: str
    """An SVG path."""
    size: float
    x: Axis
    y: Axis


def picture(x: Variable, y: Variable, seed: int, *, with_gaps: bool) -> Picture:
    """With `with_gaps`, the rows that lack x get a band of their own."""
    rng = np.random.default_rng(seed)
    every = np.flatnonzero(y.present & (x.present | with_gaps))
    every, x_note = _commonest(x, every)
    every, y_note = _commonest(y, every)
    rows = every if len(every) <= _MOST_DOTS else rng.choice(every, _MOST_DOTS, replace=False)
    y_keys = _keys(y, every, x.shares()[every])
    x_keys = _keys(x, every, np.argsort(np.argsort(y_keys))[y.levels[every]])
    is_known = x.present[rows]
    up, across = _axis(y, rows, y_keys, rng), _axis(x, rows[is_known], x_keys, rng)
    up, across = up._replace(note=up.note + y_note), across._replace(note=across.note + x_note)
    if not is_known.all():
        places = _GAP_BAND * (0.1 + 0.7 * rng.random(len(rows)))
        places[is_known] = _GAP_BAND + (1 - _GAP_BAND) * across.places
        marks = [(share * (1 - _GAP_BAND), text) for share, text in across.marks]
        across = across._replace(places=places, marks=[(_GAP_BAND, "gap"), *marks], has_gaps=True)
    points = (np.c_[across.places, 1 - up.places] * SIDE).round().astype(int).tolist()
    size = float(np.clip(90 / np.sqrt(len(rows) + 1), 2.4, 6).round(1))
    return Picture("".join(f"M{a} {b}h0" for a, b in points), size, across, up)


def _commonest(variable: Variable, rows: _Rows) -> tuple[_Rows, str]:
    """The rows of the commonest labels. Sorting many rare ones would draw a trend out of noise."""
    counts = np.bincount(variable.levels[rows], minlength=len(variable.counts) + 1)[:-1]
    if not variable.column.nominal or np.count_nonzero(counts) <= _MOST_LABELS:
        return rows, ""
    kept = np.argsort(-counts, kind="stable")[:_MOST_LABELS]
    return rows[np.isin(variable.levels[rows], [*kept, len(counts)])], f", top {_MOST_LABELS}"


def _keys(variable: Variable, rows: _Rows, other: NDArray[Any]) -> NDArray[Any]:
    """What the levels are sorted by: for labels, the mean of the other column."""
    size = len(variable.counts) + 1
    if not variable.column.nominal:
        return np.arange(size)
    levels = variable.levels[rows]
    sums = np.bincount(levels, np.nan_to_num(other, nan=0.5), size)
    return np.asarray(sums / np.maximum(np.bincount(levels, minlength=size), 1))


def _axis(variable: Variable, rows: _Rows, keys: NDArray[Any], rng: Generator) -> Axis:
    levels = variable.levels[rows]
    if not len(levels):
        return Axis(np.empty(0), [], False)
    seen, codes, counts = np.unique(levels, return_inverse=True, return_counts=True)
    values = variable.values
    if variable.has_many_values and values is not None:
        ends = np.quantile(levels, [_TAIL, 0.25, 0.75, 1 - _TAIL], method="nearest")
        numbers = values[rows].astype(float)
        low, first, third, high = np.quantile(
            numbers, [_TAIL, 0.25, 0.75, 1 - _TAIL], method="nearest"
        )
        # As Python's floats, infinities compare without a warning.
        span = float(high) - float(low)
        if 0 < _CROWDED * span < float(third) - float(first):
            marks = [(0.5, variable.text(ends[0])), (0.5, variable.text(ends[-1]))]
            return Axis((np.clip(numbers, low, high) - low) / span, marks, False)
    order = np.argsort(keys[seen])
    seen, counts, codes = seen[order], counts[order], np.argsort(order)[codes]
    is_banded = variable.column.nominal or not variable.has_many_values
    # The root keeps a rare value's band in sight.
    widths = np.sqrt(counts) / np.sqrt(counts).sum() if is_banded else counts / counts.sum()
    inside = 0.1 + 0.8 * rng.random(len(rows)) if is_banded else rng.random(len(rows))
    places = (widths.cumsum() - widths)[codes] + widths[codes] * inside
    if len(seen) <= _MOST_NAMED:
        return Axis(places, list(zip(widths, map(variable.text, seen), strict=True)), True)
    marks = [(0.5, variable.text(seen[0])), (0.5, variable.text(seen[-1]))]
    return Axis(places, marks, False, "" if is_banded else ", by rank")
