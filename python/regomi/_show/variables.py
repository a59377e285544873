"""A column as pages and pictures speak of it: its name, its kind and its values."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Source
from regomi._input.options import Floats
from regomi._input.ranked import Ranked, in_order
from regomi._input.samples import Sample
from regomi._show.text import compact, figure, printable, shorten

_NAME_WIDTH, _VALUE_WIDTH = 80, 40
_EXAMPLES = 3
_KINDS = {"b": "yes or no", "M": "dates", "m": "durations"}
_UNITS = [("days", 86_400), ("h", 3_600), ("min", 60), ("s", 1)]
# Dates that span so many days are shown without their time of day.
_LONG = 60


def name_of(name: object) -> str:
    return shorten(printable(name), _NAME_WIDTH)


class Variable(Ranked):
    """Of two values, the higher is the class whose rate is shown. A target's two get an order."""

    def __init__(self, name: object, source: Source, *, is_target: bool = False) -> None:
        column = source.column()
        self.name = name_of(name)
        self.source = in_order(source, column, always=is_target)
        self._was_labels = column.nominal
        super().__init__(column if self.source is source else self.source.column(), self.source)
        self.known = int(self.counts.sum())
        self.uncommon = self.known - int(self.counts.max(initial=0))
        """The rows that have another value than the commonest."""
        self.is_two_valued = len(self.counts) == 2

    @property
    def kind(self) -> str:
        if not self.known:
            return "empty"
        if self._was_labels:
            return "labels"
        if self.source.categories:
            return "ordered labels"
        if self.values is None:
            return "ordered values"
        return _KINDS.get(self.source.values.dtype.kind, "numbers")

    @cached_property
    def _originals(self) -> NDArray[Any]:
        """Each level's value, as the user gave it."""
        source = self.source
        values = source.plain() if source.sparse is None else source.sparse.dense()
        levels = self.levels if source.present is None else self.levels[source.present]
        rows = np.zeros(len(self.counts) + 1, np.intp)
        rows[levels] = np.arange(len(levels))
        return values[rows[:-1]]

    @cached_property
    def measure(self) -> tuple[Floats, str]:
        """Each level's place on an axis, and its unit: "", "date" for days, "rank", or of time."""
        values, unit = self._originals, ""
        if values.dtype.kind == "M":
            values, unit = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "date"
        elif values.dtype.kind == "m" and np.datetime_data(values.dtype)[0] not in "YM":
            seconds = values / np.timedelta64(1, "s")
            unit, size = _unit(float(np.median(abs(seconds))))
            values = seconds / size
        elif self.kind not in ("numbers", "yes or no"):
            return self.middles, "rank"
        amounts = values.astype(float)
        finite = amounts[abs(amounts) < 1e300]
        if len(finite) < 2 or np.ptp(finite) <= max(1e-12 * abs(finite).max(), 1e-300):
            return self.middles, "rank"
        return np.clip(amounts, finite[0], finite[-1]), unit

    @cached_property
    def _digits(self) -> int:
        """Enough to tell values apart that lie far from 0, as latitudes do."""
        amounts, unit = self.measure
        if unit:
            return 4
        first, third = np.quantile(amounts, [0.25, 0.75]).tolist()
        return 3 + max(
            round(math.log10(max(abs(first), abs(third)) / (third - first or 1) or 1)), 0
        )

    def text(self, level: int, *, short: bool = False) -> str:
        """`short` rounds large numbers, as in "31.5k"."""
        if level == len(self.counts):
            return "missing"
        value = self._originals[level]
        if isinstance(value, np.datetime64):
            if np.ptp(self.measure[0]) > _LONG:
                value = value.astype("M8[D]")
            value = np.datetime_as_string(value, "auto").replace("T", " ")
        elif isinstance(value, np.timedelta64):
            if np.datetime_data(value.dtype)[0] not in "YM":
                unit, size = _unit(abs(seconds := float(value / np.timedelta64(1, "s"))))
                value = f"{figure(seconds / size)} {unit}"
        elif short and self.kind == "numbers" and not self.measure[1] and abs(float(value)) >= 1e4:
            value = compact(float(value), self._digits)
        elif isinstance(value, float | np.floating):
            value = figure(float(value), self._digits)
        elif self.kind == "numbers" and isinstance(value, np.integer) and abs(int(value)) >= 1e4:
            value = f"{value:,}"
        return shorten(printable(value), _VALUE_WIDTH).strip() or "(blank)"

    def span(self, first: int, last: int, *, short: bool = False) -> str:
        low, high = (self.text(level, short=short and first != last) for level in (first, last))
        return low if low == high else f"{low} to {high}"

    @property
    def summary(self) -> str:
        """The range, or the commonest labels."""
        if len(self.counts) > 1 and not self._was_labels:
            return self.span(0, len(self.counts) - 1)
        commonest = np.argsort(-self.counts, kind="stable")[:_EXAMPLES]
        return ", ".join([*map(self.text, commonest), *["…"] * (len(self.counts) > _EXAMPLES)])


def sample_of(variables: Sequence[Variable], index: Any = None) -> Sample:
    sources = [variable.source for variable in variables]
    return Sample("table", sources, len(variables[0].levels), index=index)


def _unit(seconds: float) -> tuple[str, int]:
    return next((each for each in _UNITS if seconds >= each[1]), _UNITS[-1])
