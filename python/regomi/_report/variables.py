"""A column as the report speaks of it: its name, its kind and its values."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Source
from regomi._ranked import Ranked
from regomi._show.text import printable, shorten

_NAME_WIDTH, _VALUE_WIDTH = 80, 24
_EXAMPLES = 3
_KINDS = {"b": "yes or no", "M": "dates", "m": "durations"}


class Variable(Ranked):
    def __init__(self, name: object, source: Source) -> None:
        super().__init__(source.column(), source)
        self.name, self.source = shorten(printable(name), _NAME_WIDTH), source
        self.known = int(self.counts.sum())
        self.uncommon = self.known - int(self.counts.max(initial=0))
        """The rows that have another value than the commonest."""

    @property
    def kind(self) -> str:
        if not self.known:
            return "empty"
        if self.column.nominal:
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

    def text(self, level: int) -> str:
        value = self._originals[level]
        if isinstance(value, np.datetime64):
            value = np.datetime_as_string(value, "auto").replace("T", " ")
        elif isinstance(value, np.timedelta64):
            seconds = value / np.timedelta64(1, "s") if value.dtype.str[-2] not in "YM" else None
            value = value if seconds is None else _duration(float(seconds))
        elif isinstance(value, float | np.floating):
            value = f"{value:.0f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.4g}"
        return shorten(printable(value), _VALUE_WIDTH)

    @property
    def summary(self) -> str:
        """The range, or the commonest labels."""
        if len(self.counts) > 1 and not self.column.nominal:
            return f"{self.text(0)} to {self.text(-1)}"
        commonest = np.argsort(-self.counts, kind="stable")[:_EXAMPLES]
        return ", ".join([*map(self.text, commonest), *["…"] * (len(self.counts) > _EXAMPLES)])


def _duration(seconds: float) -> str:
    units = [("days", 86_400), ("h", 3_600), ("min", 60)]
    unit, size = next((each for each in units if abs(seconds) >= each[1]), ("s", 1))
    return f"{seconds / size:.4g} {unit}"
