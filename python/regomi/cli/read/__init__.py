"""Reads a table as people save it: bytes, then a grid of cells, its body, and typed columns."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from regomi._input.options import integer
from regomi.cli._arguments import Reading
from regomi.cli.read import large, text, typed
from regomi.cli.read.columns import ColumnReader
from regomi.cli.read.layout import Body, find_body
from regomi.cli.read.limits import Limits
from regomi.cli.read.names import find_columns, listing
from regomi.cli.read.order import ordering_dates
from regomi.cli.read.source import STDIN, opened
from regomi.cli.read.summary import describe_columns

_JSON_LINES = re.compile(r'\s*+\{\s*+"[^\n]*\}[ \t]*\n\s*+\{')


@dataclass(frozen=True)
class Table:
    """Typed columns by name, and the lines that tell the user how they were read."""

    columns: dict[str, pl.Series]
    report: list[str]
    dates: pl.Series | None = None
    """The column of dates in whose order the rows are, if that was asked for."""


def read_table(
    path: Path,
    reading: Reading,
    choose: Callable[[list[str]], Sequence[str]] = lambda names: names,
    *,
    dated: bool = False,
) -> Table:
    """Reads the columns that `choose` picks from the file's names. The others can't be at fault.

    `choose` may be called twice.
    """
    if path == STDIN and sys.stdin.isatty():
        raise ValueError("give a file to read, before the options, or pipe one in")
    integer("--header-row", reading.header_row or 0, at_least=0)
    integer("--raise-limits", reading.raise_limits, at_least=1)
    for row in reading.skip_rows:
        integer("--skip-rows", row, at_least=1)
    source = "standard input" if path == STDIN else str(path)
    try:
        body, separator, notes = _body(path, reading, choose, dated=dated)
        chosen = choose(body.names)
        nominal = set(find_columns(reading.nominal, body.names))
        uses = Counter(body.names)
        if repeated := [name for name in dict.fromkeys(chosen) if uses[name] > 1]:
            raise ValueError(
                f"a column name is repeated: {listing(repeated)}. Give each column its own name"
            )
        reader = ColumnReader(body, reading, separator)
        cells = dict(zip(body.names, body.columns, strict=True))
        parsed = {name: reader.read(name, cells[name], nominal=name in nominal) for name in chosen}
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    size = f"{len(body.rows):,} rows, {len(body.names):,} columns"
    report = [f"{source}: {'; '.join([size, *notes, *body.notes])}"]
    report += [f"  {line}" for line in describe_columns(parsed)]
    columns = {name: column.values.alias(name) for name, column in parsed.items()}
    return Table(columns, report, ordering_dates(cells, columns, reader) if dated else None)


def _body(
    path: Path, reading: Reading, choose: Callable[[list[str]], Sequence[str]], *, dated: bool
) -> tuple[Body, str | None, list[str]]:
    """The table, what separates its cells, and notes on its bytes."""
    if path != STDIN and path.is_dir():
        return typed.from_folder(path, reading, choose, dated=dated), None, []
    limits = Limits(reading.raise_limits)
    with opened(path, limits) as (kind, stream):
        if kind == "workbook":
            from regomi.cli.read.workbook import from_workbook

            return find_body(from_workbook(stream, reading), reading), None, []
        if reading.sheet is not None:
            raise ValueError("--sheet is for workbooks, and this is not one")
        if kind != "text":
            return typed.from_arrow(stream, kind, reading, choose, dated=dated), None, []
        if found := large.narrowed(stream, reading, choose, dated=dated):
            return *found, []
        stream.seek(0)
        limits.text(stream)
        content, notes = text.decode(stream.read(), reading.encoding)
    if _JSON_LINES.match(content):
        return typed.from_json_lines(content, reading), None, notes
    grid = text.from_text(content, reading)
    del content
    try:
        return find_body(grid, reading), grid.separator, notes
    except ValueError as error:
        if not grid.notes or reading.separator:
            raise
        raise ValueError(f"{error}. If it is not {grid.notes[0]}, give --separator") from None
