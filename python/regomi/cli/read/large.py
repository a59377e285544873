"""A few columns of a large text file, without the cost of the others.

An excerpt from both ends gives the names, so a mistyped one is refused at once. If every line then
proves to be a plain row, only the chosen cells are kept. Any other file is read whole.
"""

import os
import re
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read import text
from regomi.cli.read.columns import ColumnReader
from regomi.cli.read.grid import INDEX_NOTE, Body, Choose, stripped
from regomi.cli.read.layout import find_body
from regomi.cli.read.limits import Limits
from regomi.cli.read.missing import MISSING_AMONG_NUMBERS
from regomi.cli.read.numbers import plain_numbers

LARGE = 2**24
BLOCK = 2**23
# The readers of headers and of decimal marks look at up to 1,000 rows.
_HEAD_LINES, _TAIL_LINES = 1_100, 100
_EXCERPT_BYTES = 2**23
# What these mean among labels depends on the other columns.
_DOUBTFUL = [*MISSING_AMONG_NUMBERS]
_EMPTY_ROW = re.compile(rb'\n[\s",;|]*\n')


def narrowed(stream: BinaryIO, reading: Reading, choose: Choose, *, dated: bool) -> Body | None:
    """Columns that were not chosen hold only the excerpt's rows."""
    if not (body := _excerpt(stream, reading)):
        return None
    chosen = set(choose(body.names))
    cells = dict(zip(body.names, body.columns, strict=True))
    width = len(body.index) + len(body.names)
    if not 0 < 2 * len(chosen) <= width or len(cells) < len(body.names):
        return None
    if dated and ColumnReader(body, reading, "").ordering_dates({}) is not None:
        return None
    places = {name: at for at, name in enumerate(cells, len(body.index)) if name in chosen}
    if (table := _cells(stream, str(body.separator), width, list(places.values()))) is None:
        return None
    Limits(reading.raise_limits).shape(table.height, width)
    for name, column in zip(places, table, strict=True):
        is_doubtful = not plain_numbers(cells[name], _DOUBTFUL) and column.is_in(_DOUBTFUL).any()
        # The header may come again, and Arrow takes a quote after a space for part of the cell.
        if is_doubtful or (column == column[0]).sum() > 1 or column.str.starts_with('"').any():
            return None
        cells[name] = column.slice(1)
    rows = pl.int_range(2, table.height + 1, eager=True)
    return replace(body, columns=list(cells.values()), rows=rows)


def _excerpt(stream: BinaryIO, reading: Reading) -> Body | None:
    """The first and last rows, if they are a header and data."""
    size = stream.seek(0, os.SEEK_END)
    if size < LARGE or reading.skip_rows or reading.encoding or reading.quotes:
        return None
    stream.seek(max(size - _EXCERPT_BYTES // 8, 0))
    last = stream.read().splitlines(keepends=True)[1:][-_TAIL_LINES:]
    stream.seek(0)
    first = stream.read(_EXCERPT_BYTES).splitlines(keepends=True)[:-1][:_HEAD_LINES]
    try:
        grid = text.from_text(text.decode(b"".join(first + last), "utf_8")[0], reading)
        body = find_body(grid, reading)
    except ValueError:
        return None
    is_whole = len(body.index + body.columns) == grid.cells.width and all(grid.cells.row(0)[1:])
    is_plain = set(body.notes) <= {*grid.notes, INDEX_NOTE} and grid.separator != " "
    has_all = _HEAD_LINES <= len(body.rows) == len(first) + len(last) - 1
    return body if last and is_whole and is_plain and has_all else None


def _cells(stream: BinaryIO, separator: str, width: int, places: list[int]) -> pl.DataFrame | None:
    """The cells at these places, if each line is a row of `width` cells in UTF-8."""
    import pyarrow as pa
    from pyarrow import csv

    names = [f"c{at}" for at in range(width)]
    kept = {names[at]: pa.string() for at in places}
    options = (
        csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * BLOCK),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(column_types=kept, include_columns=list(kept)),
    )
    parts = []
    stream.seek(0)
    while block := stream.read(BLOCK) + stream.readline(BLOCK):
        try:
            parts.append(stripped(pl.DataFrame(csv.read_csv(pa.py_buffer(block), *options))))
        except pa.ArrowInvalid:
            return None
        # A line of empty cells is no row, and only the other cells could tell.
        has_gaps = parts[-1].select(pl.all_horizontal(pl.all().is_null()).any()).item()
        is_whole = parts[-1].height == block.count(b"\n", 0, -1) + 1
        if not is_whole or (has_gaps and _EMPTY_ROW.search(b"\n" + block)):
            return None
    return pl.concat(parts)
