"""Decides what a column of text holds: numbers, dates, true and false, or labels."""

import shlex
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from regomi._show.text import shorten
from regomi.cli._arguments import Reading
from regomi.cli.read import missing
from regomi.cli.read.dates import parse_dates, parse_times
from regomi.cli.read.grid import Ambiguous, Body, Parsed, as_text
from regomi.cli.read.labels import rarely_repeat, read_labels
from regomi.cli.read.names import find_columns
from regomi.cli.read.numbers import decimal_marks, parse_numbers, plain_numbers

_KINDS: dict[object, str] = {
    pl.Date: "dates",
    pl.Datetime: "dates",
    pl.Time: "times",
    pl.Duration: "times",
    pl.Enum: "ordered labels",
    pl.Boolean: "true/false",
}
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
# Enough to tell a date from a number or a word, without reading the column.
_LIKE_A_DATE = r"(?i)\d[-/:年년]|\d\.\d+\.|(q\d|[a-z]{3}).{0,8}\d\d|\d ?[mqw]\d"
_INDEX = "the row index"


class ColumnReader:
    """Reads the columns of one file, whose other columns settle what one alone leaves open."""

    def __init__(self, body: Body, reading: Reading, source: str) -> None:
        self.body, self.source = body, source
        self.cells = dict(zip(body.names, body.columns, strict=True))
        self.nominal = set(find_columns(reading.nominal, body.names))
        self._reading = reading
        self._declared = [word.strip() for word in reading.missing]
        self._gaps = [*missing.ALWAYS_MISSING.union(missing.MISSING_AMONG_NUMBERS, self._declared)]

    def read(self, name: str) -> Parsed:
        parsed = self._read(name, self.cells[name], nominal=name in self.nominal)
        values = missing.without_codes(parsed.values, self._declared)
        if name in self.nominal:
            return Parsed(as_text(values), "labels", parsed.notes)
        return parsed._replace(values=values)

    def ordering_dates(self, known: dict[str, pl.Series]) -> pl.Series | None:
        """The ordered dates with the most distinct values, whether they were chosen or not."""
        found = []
        index = [(_INDEX, column) for column in self.body.index]
        for name, values in [*(self.cells | known).items(), *index]:
            is_unread = name not in known and values.dtype == pl.String
            if is_unread and values.head(3).str.contains(_LIKE_A_DATE).any():
                try:
                    values = self._read(name, values, nominal=False).values
                except ValueError as error:
                    if name == _INDEX and isinstance(error, Ambiguous):
                        raise
            is_time = kind_of(values) == "dates" or (name == _INDEX and values.dtype.is_temporal())
            if is_time and _is_ordered(values.drop_nulls()):
                found.append(values.alias(name))
        return max(found, key=pl.Series.n_unique, default=None)

    def _read(self, name: str, column: pl.Series, *, nominal: bool) -> Parsed:
        if column.dtype != pl.String:
            return Parsed(column, kind_of(column))
        if nominal:
            return self._labels(column, as_typed=True)
        if plain := plain_numbers(column, self._gaps):
            return plain
        cells = column.replace(self._gaps, None)
        if not cells.count():
            return self._labels(column)
        counted = cells.drop_nulls().alias("text").to_frame().group_by("text", maintain_order=True)
        texts, counts = counted.len().get_columns()
        nearly = []
        for parsed in self._readings(name, cells, texts):
            fits = parsed.values.is_not_null()
            if fits.all():
                return parsed._replace(values=cells.replace_strict(texts, parsed.values))
            most_rows = 2 * counts.filter(fits).sum() >= counts.sum()
            share = fits.sum() / len(texts)
            if most_rows or share > 0.5 or (share > 0.25 and fits.sum() >= _MANY_VALUES):
                nearly.append((texts.filter(~fits), parsed.kind))
        if nearly:
            raise self._stray(name, cells, *nearly[0])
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
            yield parse_times(plain, self._reading.times)
        except Ambiguous as doubt:
            text = texts.filter(plain == doubt.args[0])[0]
            raise Ambiguous(f"{self._cell(name, cells, text)[0]} {doubt.args[1]}") from None

    @cached_property
    def _usual_mark(self) -> str | None:
        if self._reading.decimal is not None:
            return self._reading.decimal
        marks = decimal_marks(self.body.columns)
        if len(marks) == 1:
            return marks.pop()
        return "point" if self.body.separator in (",", None) else None

    @cached_property
    def _missing_labels(self) -> list[str]:
        return [*missing.missing_among_labels(self.body.columns).union(self._declared)]

    @cached_property
    def _columns_with_na(self) -> int:
        return sum((cells == "NA").any() for cells in self.body.columns if cells.dtype == pl.String)

    def _labels(self, column: pl.Series, *, as_typed: bool = False) -> Parsed:
        gaps = self._missing_labels
        if missing.na_is_a_code(column) and self._columns_with_na == 1:
            gaps = [word for word in gaps if word != "NA" or word in self._declared]
        return read_labels(column.replace(gaps, None), as_typed=as_typed)

    def _cell(self, name: str, cells: pl.Series, text: str) -> tuple[str, int]:
        row = self.body.rows[(cells == text).arg_true()[0]]
        return f"{self.source}: row {row}, column {name!r}: {shorten(text, 60)!r}", row

    def _stray(self, name: str, cells: pl.Series, strays: pl.Series, kind: str) -> ValueError:
        cell, row = self._cell(name, cells, strays[0])
        count = cells.is_in(strays.implode()).sum()
        others = f" ({count:,} such cells)" if count > 1 else ""
        header = f", or --header-row {row} if it is the header" * (row == self.body.rows[0])
        return ValueError(
            f"{cell} does not fit a column of {kind}{others}. If it means a missing value, give "
            f"--missing {shlex.quote(shorten(strays[0], 60))}. If the column holds labels, give "
            f"--nominal {shlex.quote(name)}. If the row is not data, give --skip-rows {row}"
            f"{header}"
        )


def kind_of(values: pl.Series) -> str:
    return "numbers" if values.dtype.is_numeric() else _KINDS.get(type(values.dtype), "labels")


def _is_ordered(dates: pl.Series) -> bool:
    return dates.n_unique() > 1 and (dates.is_sorted() or dates.is_sorted(descending=True))
