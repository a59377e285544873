"""Two files read as one: a column gets the same type, labels and unit in both."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read.columns import ColumnReader, kind_of
from regomi.cli.read.grid import Body, Parsed, as_text
from regomi.cli.read.labels import read_labels
from regomi.cli.read.numbers import is_currency

# pandas writes 7 as 7.0 once its column has a gap, and a spreadsheet writes 007 as 7.
_WHOLE = r"^(-?)0*([0-9]+)(?:[.,]0+)?$"
_LABELS = {"labels", "ordered labels"}


class Together:
    """Each file may spell numbers and dates in its own way. What one leaves open, both settle."""

    def __init__(self, readers: Sequence[ColumnReader], names: list[str], reading: Reading) -> None:
        self._readers, self._names, self._reading = readers, names, reading

    def read(self, name: str) -> list[Parsed]:
        try:
            alone = [reader.read(name) for reader in self._readers]
        except ValueError as error:
            try:
                return self._as_one(name)
            except ValueError:
                raise error from None
        if filled := [each for each in alone if each.values.count()]:
            if len(filled) == 2:
                return self._matched(name, alone)
            blank = filled[0].values.clear
            return [p if p is filled[0] else p._replace(values=blank(len(p.values))) for p in alone]
        return alone

    def _matched(self, name: str, alone: list[Parsed]) -> list[Parsed]:
        alone = self._by_codes(name, alone)
        kinds = {kind_of(each.values) for each in alone}
        if name in self._readers[0].nominal:
            return _same_codes(alone)
        if kinds == {"numbers"}:
            self._check_units(name, alone)
        if len(kinds) == 1 and not kinds & _LABELS:
            if alone[0].kind != alone[1].kind and self._are_text(name):
                # One file may have shown what 1.200 or 12:30 means, while the other could not.
                with suppress(ValueError):
                    if kind_of((both := self._as_one(name))[0].values) in kinds:
                        return both
            return _same_clock(alone)
        if any(each.values.dtype in (pl.Enum, pl.Categorical) for each in alone):
            both = _same_categories(alone)
        else:
            try:
                both = self._as_one(name)
            except ValueError:
                raise self._mismatch(name, alone) from None
        a, b = (each.values for each in both)
        if not kinds <= _LABELS and a.dtype == pl.String and not _meet(a, b):
            raise self._mismatch(name, alone)
        return both

    def _by_codes(self, name: str, alone: list[Parsed]) -> list[Parsed]:
        """Value labels give way to their codes where the other file has only those."""
        codes = [reader.body.codes.get(name) for reader in self._readers]
        for at, other in (0, 1), (1, 0):
            own, theirs = codes[at], alone[other].values
            if own is None or codes[other] is not None:
                continue
            if theirs.dtype.is_numeric() or _meet(as_text(own), _whole(as_text(theirs))):
                own = own.cast(pl.Categorical) if own.dtype == pl.String else own
                alone[at] = Parsed(own, kind_of(own))
        return alone

    def _are_text(self, name: str) -> bool:
        return all(reader.cells[name].dtype == pl.String for reader in self._readers)

    def _as_one(self, name: str) -> list[Parsed]:
        return _split(self._both.read(name), len(self._readers[0].body.rows))

    @cached_property
    def _both(self) -> ColumnReader:
        """A reader of the first file's rows and then the second's, as text."""
        columns = [pl.concat(as_text(r.cells[n]) for r in self._readers) for n in self._names]
        rows = pl.int_range(len(columns[0]), eager=True)
        separators = {reader.body.separator for reader in self._readers}
        separator = None if separators <= {",", None} else ";"
        body = Body(self._names, columns, rows, [], separator=separator)
        return ColumnReader(body, replace(self._reading, nominal=[]), "")

    def _check_units(self, name: str, alone: list[Parsed]) -> None:
        """A currency's sign may be left out, as it may within a file."""
        named = {each.unit for each in alone} - {""}
        if alone[0].unit != alone[1].unit and not (len(named) == 1 and is_currency(*named)):
            a, b = (
                f"{f'is in {each.unit}' if each.unit else 'has no unit'} in {reader.source}"
                for each, reader in zip(alone, self._readers, strict=True)
            )
            raise ValueError(
                f"column {name!r} {a}, but {b}. Write both in one unit, or give "
                f"--exclude {shlex.quote(name)}"
            )

    def _mismatch(self, name: str, alone: list[Parsed]) -> ValueError:
        a, b = (
            f"{each.kind} in {reader.source}, such as {as_text(each.values).drop_nulls()[0][:60]!r}"
            for each, reader in zip(alone, self._readers, strict=True)
        )
        return ValueError(
            f"column {name!r} holds {a}, but {b}. Give --nominal {shlex.quote(name)} to read both "
            f"as labels, or --exclude {shlex.quote(name)}"
        )


def _meet(a: pl.Series, b: pl.Series) -> bool:
    return a.is_in(b.implode()).any()


def _whole(texts: pl.Series) -> pl.Series:
    return texts.str.replace(_WHOLE, "$1$2")


def _split(both: Parsed, rows: int) -> list[Parsed]:
    first = both._replace(values=both.values[:rows], notes=())
    return [first, both._replace(values=both.values[rows:])]


def _same_codes(alone: list[Parsed]) -> list[Parsed]:
    """Codes stay as typed, but for whole numbers whose spelling tells none apart."""
    texts = [as_text(each.values) for each in alone]
    whole = list(map(_whole, texts))
    if all(
        old.str.contains(_WHOLE).all() and old.n_unique() == new.n_unique()
        for old, new in zip(texts, whole, strict=True)
    ):
        texts = whole
    return [Parsed(own, "labels", each.notes) for own, each in zip(texts, alone, strict=True)]


def _same_categories(alone: list[Parsed]) -> list[Parsed]:
    """Labels keep an order that holds all of them, unless the other file's order is another."""
    texts = pl.concat(as_text(each.values) for each in alone)
    orders = [p.values.dtype.categories for p in alone if isinstance(p.values.dtype, pl.Enum)]
    longest = max(orders, key=len, default=texts.clear())
    agree = all(longest.filter(longest.is_in(own.implode())).equals(own) for own in orders)
    if agree and texts.is_in(longest.implode()).all():
        both = Parsed(texts.cast(pl.Enum(longest)), "ordered labels")
    else:
        both = read_labels(texts, as_typed=False)
    return _split(both, len(alone[0].values))


def _same_clock(alone: list[Parsed]) -> list[Parsed]:
    """Dates in one unit. The coarser is taken, since nanoseconds don't reach the year 9999."""
    a, b = (each.values.dtype for each in alone)
    if a == b or not a.is_temporal():
        return alone
    unit = pl.Datetime("us") if kind_of(alone[0].values) == "dates" else pl.Duration("us")
    return [each._replace(values=each.values.cast(unit)) for each in alone]
