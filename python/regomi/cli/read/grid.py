"""What the stages of reading hand on: a grid of cells, the table's body, and parsed columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

Choose = Callable[[list[str]], Sequence[str]]

INDEX_NOTE = "a saved row index left out (--keep-index keeps it)"
_PADDING = " \t\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_VALUE = re.compile(r"[-+\u2212($€£¥\s]*[.,]?\d[-+\d\s.,:/'%)$€£¥eETZ]*")


@dataclass(frozen=True)
class Grid:
    """A file's cells, unpadded and null if empty. A spreadsheet numbers row i as i + 1."""

    cells: pl.DataFrame
    notes: list[str]
    # These two are for text files only.
    separator: str | None = None
    row_widths: pl.Series | None = None


@dataclass(frozen=True)
class Body:
    """A table's columns under their names, which may repeat, and the file's number for each row."""

    names: list[str]
    columns: list[pl.Series]
    rows: pl.Series
    notes: list[str]
    index: list[pl.Series] = field(default_factory=list)
    """A saved row index. It is not measured, but its dates may order the rows."""
    separator: str | None = None
    codes: dict[str, pl.Series] = field(default_factory=dict)
    """What the file stores for the columns that have value labels."""


class Parsed(NamedTuple):
    """A value for each text, null where it does not fit, and words for how they were read."""

    values: pl.Series
    kind: str
    notes: tuple[str, ...] = ()
    """What a user should look at. Each goes on from the column's name."""
    unit: str = ""


class Ambiguous(ValueError):
    """Holds a text with two readings, and the problem. The caller adds its row and column."""


def stripped(cells: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    # Only its padding tells Excel's accounting zero from a dash for a gap.
    texts = pl.all().replace(" -   ", "0").str.strip_chars(_PADDING)
    return cells.lazy().select(pl.when(texts != "").then(texts)).collect(engine="streaming")


def as_text(values: pl.Series) -> pl.Series:
    """Any column as text, in which the number 1.0 is 1."""
    texts = values.dt.to_string() if values.dtype == pl.Duration else values.cast(pl.String)
    return texts.str.strip_suffix(".0") if values.dtype.is_float() else texts


def is_value(cell: str | None) -> bool:
    """Whether a cell looks like a number or a date, as a name does not."""
    return cell is not None and _VALUE.fullmatch(cell) is not None
