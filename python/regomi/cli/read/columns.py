"""Decides what a column of text holds: numbers, dates, true and false, or labels."""

import math
import shlex
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from regomi._show.text import shorten
from regomi.cli._arguments import Reading
from regomi.cli.read.dates import parse_dates, parse_times
from regomi.cli.read.labels import rarely_repeat, read_labels
from regomi.cli.read.layout import Body
from regomi.cli.read.missing import (
    ALWAYS_MISSING,
    MISSING_AMONG_NUMBERS,
    missing_among_labels,
    na_is_a_code,
)
from regomi.cli.read.numbers import decimal_marks, parse_numbers, plain_numbers
from regomi.cli.read.parsed import Ambiguous, Parsed

_TRUTHS = [
    {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False},
    {"true": True, "t": True, "false": False, "f": False},
    {"yes": True, "y": True, "no": False, "n": False},
]
# This many distinct numbers make a column numeric even where words fill most of its rows.
_MANY_VALUES = 5
# Amounts such as 1.2K, R 3.50 and 300 g, and dates or times in a form that has no reader.
_QUANTITY = (
    r"^[^\d.]{0,3}\d+([.,]\d+([^.,\d].{0,8})?| \pL{1,3})$"
    r"|^.{0,24}\b\d{1,2}:\d\d\b.{0,16}$|^\d{1,2}\.? \pL+\.? \d{4}$"
)


class ColumnReader:
    """Reads the columns of one file, whose other columns settle what one alone leaves open."""

    def __init__(self, body: Body, reading: Reading, separator: str | None) -> None:
        self._body = body
        self._reading = reading
        self._separator = separator
        self._declared = [word.strip() for word in reading.missing]
        self._gaps = [*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, *self._declared]

    def read(self, name: str, column: pl.Series, *, nominal: bool) -> Parsed:
        if column.dtype != pl.String:
            values = self._without_codes(column)
            if nominal:
                return Parsed(values.rank("dense").cast(pl.String), "labels")
            return Parsed(values, _kind_of(column.dtype))
        if nominal:
            return self._labels(column, as_typed=True)

        if plain := plain_numbers(column, self._gaps):
            return Parsed(self._without_codes(plain.values), plain.kind)
        cells = _without(column, self._gaps)
        if not cells.count():
            return self._labels(column)
        counted = cells.drop_nulls().alias("text").to_frame().group_by("text", maintain_order=True)
        texts, counts = counted.len().get_columns()
        for values, kind, _ in self._readings(name, cells, texts):
            fits = values.is_not_null()
            if fits.all():
                return Parsed(self._without_codes(cells.replace_strict(texts, values)), kind)
            most_rows = 2 * counts.filter(fits).sum() >= counts.sum()
            share = fits.sum() / len(texts)
            if most_rows or share > 0.5 or (share > 0.25 and fits.sum() >= _MANY_VALUES):
                raise self._stray(name, cells, texts.filter(~fits), kind)
        quantities = texts.filter(texts.str.contains(_QUANTITY))
        if rarely_repeat(len(texts), cells.count()) and 2 * len(quantities) > len(texts):
            raise ValueError(
                f"{self._cell(name, cells, quantities[0])[0]} looks like an amount or a date, in a "
                f"form that can't be read. Write the column in one unit or as 2026-01-31, or give "
                f"--exclude {shlex.quote(name)} or --nominal {shlex.quote(name)}"
            )
        return self._labels(column)

    def _readings(self, name: str, cells: pl.Series, texts: pl.Series) -> Iterator[Parsed]:
        plain = texts.str.normalize("NFKC")
        if plain.len() <= 20:
            words = plain.str.to_lowercase()
            for truths in _TRUTHS:
                if words.is_in(list(truths)).all():
                    yield Parsed(words.replace_strict(truths), "true/false")
        if not plain.str.contains("[0-9]").any():
            return
        try:
            yield parse_numbers(plain, lambda: self._usual_mark)
            yield parse_dates(plain, self._reading.dates)
            yield parse_times(plain)
        except Ambiguous as doubt:
            text = texts.filter(plain == doubt.text)[0]
            raise ValueError(f"{self._cell(name, cells, text)[0]} {doubt.problem}") from None

    @cached_property
    def _usual_mark(self) -> str | None:
        if self._reading.decimal is not None:
            return self._reading.decimal
        marks = decimal_marks(self._body.columns)
        if len(marks) == 1:
            return marks.pop()
        return "point" if self._separator in (",", None) else None

    @cached_property
    def _missing_labels(self) -> list[str]:
        return [*missing_among_labels(self._body.columns), *self._declared]

    @cached_property
    def _columns_with_na(self) -> int:
        return sum(
            (cells == "NA").any() for cells in self._body.columns if cells.dtype == pl.String
        )

    def _labels(self, column: pl.Series, *, as_typed: bool = False) -> Parsed:
        gaps = self._missing_labels
        if "NA" not in self._declared and na_is_a_code(column) and self._columns_with_na == 1:
            gaps = [word for word in gaps if word != "NA"]
        return read_labels(_without(column, gaps), as_typed=as_typed)

    def _without_codes(self, values: pl.Series) -> pl.Series:
        """A declared -999 also matches -999.0, and the number in a typed file."""
        if values.dtype.is_float() and math.isnan(values.sum()):
            values = values.fill_nan(None)
        if not self._declared:
            return values
        if values.dtype.is_numeric():
            codes = pl.Series(self._declared).cast(pl.Float64, strict=False).drop_nulls()
            codes = codes.filter(codes == codes.round()) if values.dtype.is_integer() else codes
            is_code = values.is_in(codes.cast(values.dtype, strict=False).drop_nulls().implode())
        elif values.dtype in (pl.Categorical, pl.Enum, pl.Date):
            is_code = values.cast(pl.String).is_in(self._declared)
        else:
            return values
        return pl.select(pl.when(~is_code).then(values)).to_series()

    def _cell(self, name: str, cells: pl.Series, text: str) -> tuple[str, int]:
        row = self._body.rows[(cells == text).arg_true()[0]]
        return f"row {row}, column {name!r}: {shorten(text, 60)!r}", row

    def _stray(self, name: str, cells: pl.Series, strays: pl.Series, kind: str) -> ValueError:
        cell, row = self._cell(name, cells, strays[0])
        count = cells.is_in(strays.implode()).sum()
        others = f" ({count:,} such cells)" if count > 1 else ""
        header = f", or --header-row {row} if it is the header" * (row == self._body.rows[0])
        return ValueError(
            f"{cell} does not fit a column of {kind}{others}. If it means a missing value, give "
            f"--missing {shlex.quote(shorten(strays[0], 60))}. If the column holds labels, give "
            f"--nominal {shlex.quote(name)}. If the row is not data, give --skip-rows {row}"
            f"{header}"
        )


def _without(column: pl.Series, words: list[str]) -> pl.Series:
    found = column.is_in(words)
    return pl.select(pl.when(~found).then(column)).to_series() if found.any() else column


def _kind_of(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "numbers"
    if dtype in (pl.Date, pl.Datetime):
        return "dates"
    if dtype.is_temporal():
        return "times"
    if dtype == pl.Enum:
        return "ordered labels"
    return "true/false" if dtype == pl.Boolean else "labels"
