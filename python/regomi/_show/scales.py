"""An axis: where values lie on it, and the round values that mark it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from regomi._input.options import Floats
from regomi._show.text import compact, figure, percent
from regomi._show.variables import Variable

Ticks = list[tuple[float, str]]

# The share of the rows at each end that may be pressed against the frame.
_TAIL = 0.005
# An axis is bent where the middle half of the rows, or the base rate, would get less of it.
_CROWDED = 0.125
_MOST_TICKS = 8
# Ticks on a bent axis: at every so many powers of ten, these multiples.
_DECADES = [(6, [1]), (3, [1]), (2, [1]), (1, [1]), (1, [5]), (1, [2]), (1, [1, 3]), (1, [1, 2, 5])]
_CALENDAR = {
    "Y": (1_000, 200, 100, 50, 20, 10, 5, 2, 1),
    "M": (6, 4, 3, 2, 1),
    "D": (14, 7, 4, 2, 1),
    "m": (720, 360, 180, 60, 30, 10, 5, 1),
}


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    bend: float
    """The axis is straight within this of 0, and logarithmic beyond. 0 keeps all of it straight."""
    choices: Callable[["Scale"], Iterator[Ticks]]
    """Sets of ticks, from the coarsest on."""
    note: str = ""

    def forward(self, values: Any) -> Any:
        return np.arcsinh(np.divide(values, self.bend)) if self.bend else values

    def inverse(self, places: Any) -> Any:
        return np.sinh(places) * self.bend if self.bend else places

    def place(self, values: Any) -> Any:
        """From 0 to 1."""
        low, high = self.forward(self.low), self.forward(self.high)
        return (self.forward(np.clip(values, self.low, self.high)) - low) / (high - low)

    def ticks(self, room: int) -> Ticks:
        """The most that stay clear of each other, on an axis as long as so many characters."""
        best: Ticks = []
        for choice in self.choices(self):
            ticks = [tick for tick in choice if self.low <= tick[0] <= self.high]
            # Long texts may leave room for the outer two alone.
            for some in ticks, ticks[:: max(len(ticks) - 1, 1)]:
                if len(best) < len(some) <= _MOST_TICKS and all(
                    room * (self.place(b) - self.place(a)) >= (len(left) + len(right)) / 2 + 1
                    for (a, left), (b, right) in pairwise(some)
                ):
                    best = some
        return best


def quantiles(counts: Floats, shares: Any) -> Any:
    """The levels at these shares of the rows, from each level's weight."""
    sums = counts.cumsum()
    return np.searchsorted(sums, np.multiply(shares, sums[-1]))


def scale_of(variable: Variable, reach: Any = (), tail: float = _TAIL) -> Scale:
    """An axis for all of a column but its tails, and for the values in `reach`."""
    amounts, unit = variable.measure
    counts = variable.counts.astype(float)
    ends = np.append(amounts[quantiles(counts, [tail, 1 - tail])], reach)
    ends = ends if np.ptp(ends) else amounts
    low, high = float(ends.min()), float(ends.max())
    if unit == "date":
        return Scale(low, high, 0, _dates)
    if unit == "rank":

        def levels(_: Scale) -> Iterator[Ticks]:
            for shares in [0.5], [0.1, 0.9], [0.1, 0.5, 0.9]:
                yield [(amounts[at], variable.text(at)) for at in quantiles(counts, shares)]

        return Scale(low, high, 0, levels, "by rank")
    # A heap of zeros says nothing of how the amounts beside it are spread.
    counts[amounts == 0] = 0
    first, third = amounts[quantiles(counts, [0.25, 0.75])]
    if third - first < _CROWDED * (high - low):
        order = np.argsort(abs(amounts))
        small = abs(amounts[order[quantiles(counts[order], 0.1)]])
        bend = max(low / 2 if low > 0 else small, 1e-12 * max(high, -low))
        if max(high, -low) > 20 * bend:
            return Scale(low, high, bend, _numbers, ", ".join(filter(None, [unit, "log scale"])))
    return Scale(low, high, 0, _numbers, unit)


def scale_of_rates(base: float, lowest: float, highest: float) -> Scale:
    """An axis for rates in this range. It starts at 0, unless all of them are high."""
    low = max(lowest - 0.1 * (1 - lowest), 0) if lowest > 0.5 else 0
    high = min(highest + 0.1 * (highest - low), 1)
    bend = base / 8 if base < _CROWDED * high / 2 else 0

    def choices(scale: Scale) -> Iterator[Ticks]:
        return ([(value, percent(value)) for value in values] for values in _round_values(scale))

    return Scale(low, high if high > low else 1, bend, choices, "log scale" if bend else "")


def _round_values(scale: Scale) -> Iterator[list[float]]:
    if scale.bend:
        top = math.ceil(math.log10(max(scale.high, -scale.low)))
        powers = range(math.floor(math.log10(scale.bend)), top + 1)
        for stride, leads in _DECADES:
            sizes = [float(f"{a}e{power}") for power in powers if not power % stride for a in leads]
            sizes = [size for size in sizes if size >= 1.5 * scale.bend]
            yield [*(-size for size in reversed(sizes)), 0, *sizes]
        return
    top = math.floor(math.log10(scale.high - scale.low))
    for power in top, top - 1:
        for lead in 5, 2, 1:
            step = lead * 10.0**power
            steps = range(math.floor(scale.low / step), math.ceil(scale.high / step) + 1)
            yield [float(f"{at * lead}e{power}") for at in steps]


def _numbers(scale: Scale) -> Iterator[Ticks]:
    text = compact if max(scale.high, -scale.low) >= 1e4 else figure
    return ([(value, text(value, 12)) for value in values] for values in _round_values(scale))


def _dates(scale: Scale) -> Iterator[Ticks]:
    ends = (np.array([scale.low, scale.high]) * 1_440).astype(np.int64).astype("M8[m]")
    for unit, steps in _CALENDAR.items():
        # Years count from 1970, and are round from 0.
        offset = 1_970 * (unit == "Y")
        first, last = (ends.astype(f"M8[{unit}]").astype(np.int64) + offset).tolist()
        for step in steps:
            if last - first <= step * _MOST_TICKS:
                counts = np.arange(first - first % step, last + 1, step) - offset
                dates = counts.astype(f"M8[{unit}]")
                days = (dates - np.datetime64(0, "D")) / np.timedelta64(1, "D")
                texts = [text.rpartition("T")[2] for text in np.datetime_as_string(dates)]
                yield list(zip(days.tolist(), texts, strict=True))
