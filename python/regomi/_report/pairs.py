"""The rows of `associations`, with their columns as the report knows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.options import Floats
from regomi._show.variables import Variable


@dataclass(frozen=True)
class Pair:
    """A row of `associations`."""

    x: Variable
    y: Variable
    info: float
    score: float
    n: int
    pvalue: float
    adjusted: float
    shape: str
    plain_score: float


class Remark(NamedTuple):
    """A sentence on a column, on several, or on a name. It may end in another's name."""

    subject: Variable | list[Variable] | str
    verb: str
    other: Variable | None = None

    @property
    def names(self) -> list[str]:
        subjects = self.subject if isinstance(self.subject, list) else [self.subject]
        return [each if isinstance(each, str) else each.name for each in subjects]


class Pairs:
    """The rows of `associations` over some variables."""

    def __init__(
        self, rows: dict[str, NDArray[Any]], variables: Sequence[Variable], base: float | None
    ) -> None:
        self.rows, self.variables = rows, variables
        self.nats = rows["info"] * (1 if base is None else np.log(base))
        self.is_real = rows["shape"] != ""
        is_plain = np.isnan(rows["plain_score"])
        self.strength: Floats = np.where(is_plain, rows["score"], rows["plain_score"])
        """The plain score where there is one, and else the score."""

    def __len__(self) -> int:
        return len(self.is_real)

    def pair(self, at: int, target: Variable | None = None) -> Pair:
        row = {name: values[at] for name, values in self.rows.items()}
        x, y = row.pop("x"), row.pop("y")
        return Pair(self.variables[x], target or self.variables[y], **row)

    def matrix(self, values: NDArray[Any], empty: float = np.nan) -> Floats:
        matrix = np.full((len(self.variables),) * 2, empty, float)
        matrix[self.rows["x"], self.rows["y"]] = matrix[self.rows["y"], self.rows["x"]] = values
        return matrix
