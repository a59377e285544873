"""What the parsers of numbers and dates hand back."""

from typing import NamedTuple

import polars as pl


class Parsed(NamedTuple):
    """A value for each text, null where it does not fit, and words for how they were read."""

    values: pl.Series
    kind: str


class Ambiguous(Exception):
    """A text has two readings. The caller knows its row and column, and words the error."""

    def __init__(self, text: str, problem: str) -> None:
        self.text = text
        self.problem = problem
