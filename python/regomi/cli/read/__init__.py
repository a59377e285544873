"""Reads a table as people save it: bytes, then a grid of cells, its body, and typed columns."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read import large, text
from regomi.cli.read.columns import ColumnReader
from regomi.cli.read.grid import Body, Choose, Parsed
from regomi.cli.read.layout import find_body
from regomi.cli.read.limits import Limits
from regomi.cli.read.names import listing
from regomi.cli.read.source import STDIN, opened
from regomi.cli.read.typed import from_json_lines, typed_body

_JSON_LINES = re.compile(r'\s*+\{\s*+"[^\n]*\}[ \t]*\n\s*+\{')
_LISTED = 30


class Table(NamedTuple):
    """Typed columns by name, and the lines that tell the user how they were read."""

    columns: dict[str, pl.Series]
    """The series don't bear these names, since polars takes one like ^x$ for a pattern."""
    report: list[str]
    dates: pl.Series | None = None
    """The column of dates in whose order the rows are, if that was asked for."""


def read_table(path: Path, reading: Reading, choose: Choose = list, dated: bool = False) -> Table:
    """Reads the columns that `choose` picks from the file's names. The others can't be at fault."""
    reader, chosen = open_table(path, reading, choose, dated=dated)
    table = described(reader, {name: reader.read(name) for name in chosen})
    return table._replace(dates=reader.ordering_dates(table.columns)) if dated else table


def open_table(
    path: Path, reading: Reading, choose: Choose, *, dated: bool
) -> tuple[ColumnReader, list[str]]:
    """A reader of the file's columns, and the chosen names. `choose` may be called twice."""
    source = "standard input" if path == STDIN else str(path)
    try:
        body = _body(path, reading, choose, dated=dated)
        chosen, uses = list(dict.fromkeys(choose(body.names))), Counter(body.names)
        if repeated := listing([name for name in chosen if uses[name] > 1]):
            raise ValueError(
                f"a name is repeated: {repeated}. Give each column its own, in one row"
            )
        return ColumnReader(body, reading, source), chosen
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def described(reader: ColumnReader, parsed: dict[str, Parsed]) -> Table:
    """The report has a line for the file, for each kind of column, and for each doubt."""
    kinds: dict[str, list[str]] = defaultdict(list)
    for name, (values, kind, *_) in parsed.items():
        details = []
        if kind == "labels":
            details.append(f"{values.drop_nulls().n_unique():,} distinct")
        elif values.to_physical().min() == values.to_physical().max():
            details.append("constant")
        if values.null_count():
            details.append(f"{values.null_count():,} missing")
        entry = f"{name} ({', '.join(details)})" if details and values.count() else name
        kinds[kind if values.count() else "empty"].append(entry)
    size = f"{len(reader.body.rows):,} rows, {len(reader.body.names):,} columns"
    lines = [f"{reader.source}: {'; '.join([size, *reader.body.notes])}"]
    lines += [f"  {kind}: {listing(entries, _LISTED, str)}" for kind, entries in kinds.items()]
    lines += [f"  note: {name} {note}" for name in parsed for note in parsed[name].notes][:_LISTED]
    return Table({name: column.values for name, column in parsed.items()}, lines)


def _body(path: Path, reading: Reading, choose: Choose, *, dated: bool) -> Body:
    """Each format's library is loaded only for that format."""
    limits = Limits(reading.raise_limits)
    with opened(path, limits) as (kind, stream):
        if kind == "a workbook":
            from regomi.cli.read.workbook import from_workbook

            return find_body(from_workbook(stream, reading), reading)
        if reading.sheet is not None:
            raise ValueError("--sheet is for workbooks, and this is not one")
        if kind.endswith(("Parquet", "Feather")):
            from regomi.cli.read.arrow import from_arrow

            return typed_body(from_arrow(stream, kind, limits), reading, choose, dated=dated)
        if kind != "text":
            from regomi.cli.read.labelled import from_labelled

            return from_labelled(stream, kind, reading, choose, dated=dated)
        if body := large.narrowed(stream, reading, choose, dated=dated):
            return body
        stream.seek(0)
        limits.text(stream)
        content, notes = text.decode(stream.read(), reading.encoding)
    if _JSON_LINES.match(content):
        return typed_body(from_json_lines(content, limits), reading, choose, dated=dated)
    grid = text.from_text(content, reading)
    del content
    try:
        return find_body(replace(grid, notes=notes + grid.notes), reading)
    except ValueError as error:
        if not grid.notes or reading.separator:
            raise
        raise ValueError(f"{error}. If it is not {grid.notes[0]}, give --separator") from None
