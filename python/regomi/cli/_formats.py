"""Rows of results as a table to read, as JSON and as CSV. Column names stay text in each."""

import csv
import json
import re
from collections.abc import Sequence
from typing import Any, TextIO

import polars as pl
from rich.cells import cell_len

from regomi._text import printable, shorten

_NAME_WIDTH = 60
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


def write_table(rows: pl.DataFrame, footer: Sequence[str], stream: TextIO) -> None:
    columns = []
    for column in rows:
        is_text = column.dtype == pl.String
        cells = [column.name, *(_shown(column.name, value) for value in column)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        gaps = (" " * (width - cell_len(cell)) for cell in cells)
        columns.append([c + g if is_text else g + c for c, g in zip(cells, gaps, strict=True)])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip(), file=stream)
    if footer:
        print("", *map(printable, footer), sep="\n", file=stream)


def _shown(heading: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return shorten(printable(value), _NAME_WIDTH)
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.2g}" if heading.startswith("p ") else f"{value:.3f}"
