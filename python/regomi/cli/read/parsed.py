"""What the readers of numbers, dates and labels hand back."""

from typing import NamedTuple

import polars as pl


class Parsed(NamedTuple):
    """A value for each text, null where it does not fit, and words for how they were read."""

    values: pl.Series
    kind: str
    notes: tuple[str, ...] = ()
    """What a user should look at. Each goes on from the column's name."""


class Ambiguous(Exception):
    """A text has two readings. The caller knows its row and column, and words the error."""

    def __init__(self, text: str, problem: str) -> None:
        self.text = text
        self.problem = problem
