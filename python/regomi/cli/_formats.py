"""Rows of results as a table to read, as JSON and as CSV. Column names stay text in each."""

import csv
import json
import re
from collections.abc import Sequence
from typing import Any, TextIO

import polars as pl
from rich.cells import cell_len

from regomi._show.text import printable, shorten

_NARROWEST_NAME = 12
_GAP = "  "
# Where a spreadsheet would start a formula, also one that splits cells at semicolons.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-+=@\uff0b\uff0d\uff1d\uff20])')


def write_json(rows: pl.DataFrame, stream: TextIO) -> None:
    stream.write("[")
    for index, row in enumerate(rows.iter_rows(named=True)):
        stream.write(f"{',' if index else ''}\n  {json.dumps(row)}")
    stream.write("\n]\n")


def write_csv(rows: pl.DataFrame, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(rows.columns)
    for row in rows.iter_rows():
        writer.writerow(
            _FORMULA.sub(r"\1'", printable(v)) if isinstance(v, str) else v for v in row
        )


def write_table(rows: pl.DataFrame, footer: Sequence[str], stream: TextIO, room: int) -> None:
    """Where the lines would be longer than `room`, the longest names lose their middles."""
    columns = [[column.name, *(_shown(column.name, v) for v in column)] for column in rows]
    widths = [max(map(cell_len, cells)) for cells in columns]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > room and max(widths) > _NARROWEST_NAME:
        widths[widths.index(max(widths))] -= 1
    lines = [list(line) for line in zip(*columns, strict=True)]
    lines.insert(
        1, ["-" * width * bool(name) for name, width in zip(lines[0], widths, strict=True)]
    )
    for line in lines:
        cells = map(_aligned, line, widths, (dtype == pl.String for dtype in rows.dtypes))
        print(_GAP.join(cells).rstrip(), file=stream)
    if footer:
        print("", *map(printable, footer), sep="\n", file=stream)


def _aligned(text: str, width: int, left: bool) -> str:
    # Some characters are two cells wide.
    shorter = (shorten(text, length) for length in range(width, 0, -1))
    text = next((cut for cut in shorter if cell_len(cut) <= width), "")
    gap = " " * (width - cell_len(text))
    return text + gap if left else gap + text


def _shown(heading: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return printable(value)
    if heading == "p" and value < 0.001:
        return "<0.001"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
