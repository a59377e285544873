"""Reads a table as people save it: bytes, then a grid of cells, its body, and typed columns."""

import gzip
import io
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from regomi._options import integer
from regomi.cli._arguments import Reading
from regomi.cli.read import grid
from regomi.cli.read.columns import ColumnReader, as_cells
from regomi.cli.read.layout import Body, find_body
from regomi.cli.read.names import find_columns, listing, tidy
from regomi.cli.read.summary import describe_columns

STDIN = Path("-")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Table:
    """Typed columns by name, and the lines that tell the user how they were read."""

    columns: dict[str, pl.Series]
    report: list[str]


def read_table(
    path: Path,
    reading: Reading,
    choose: Callable[[list[str]], Sequence[str]] = lambda names: names,
) -> Table:
    """Reads the columns that `choose` picks from the file's names. The others can't be at fault."""
    if path == STDIN and sys.stdin.isatty():
        raise ValueError("give a file to read, before the options, or pipe one in")
    integer("--header-row", reading.header_row or 0, at_least=0)
    for row in reading.skip_rows:
        integer("--skip-rows", row, at_least=1)
    source = "standard input" if path == STDIN else str(path)
    try:
        body, separator = _body(_contents(path), reading)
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
    report = [f"{source}: {'; '.join([size, *body.notes])}"]
    report += [f"  {line}" for line in describe_columns(parsed)]
    return Table({name: column.values.alias(name) for name, column in parsed.items()}, report)


def _contents(path: Path) -> bytes:
    """The file's bytes, unpacked if it is a gzip file or a zip archive of one file."""
    data = sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    try:
        if data.startswith(b"\x1f\x8b"):
            return gzip.decompress(data)
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) == 1:
                return archive.read(names[0])
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"the file is damaged or cut short: {error}") from None
    return data


def _body(data: bytes, reading: Reading) -> tuple[Body, str | None]:
    """Goes by the contents, since standard input has no name and names can be wrong."""
    if data.startswith((b"PK\x03\x04", _OLD_WORKBOOK)):
        return find_body(grid.from_workbook(data, reading), reading), None
    if reading.sheet is not None:
        raise ValueError("--sheet is for workbooks, and this is not one")
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return _parquet(data, reading), None
    cells = grid.from_text(data, reading)
    return find_body(cells, reading), cells.separator


def _parquet(data: bytes, reading: Reading) -> Body:
    try:
        frame = pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"can't read it as Parquet: {str(error).splitlines()[0]}") from None
    # pandas saves periods and intervals as extension types, around plain values.
    frame = frame.with_columns(
        c.alias("").ext.storage().alias(c.name) for c in frame if isinstance(c.dtype, pl.Extension)
    )
    rows = pl.int_range(1, frame.height + 1, eager=True)
    kept = ~rows.is_in(reading.skip_rows)
    if not kept.any():
        raise ValueError("there are no rows of data")
    unusable = [c.name for c in frame if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Null)]
    usable = [c for c in frame if c.name not in unusable]
    # polars reads a name like ^a.*$ as a pattern.
    columns = [as_cells(c.alias("cells").filter(kept)) for c in usable]
    notes = [f"left out, as they hold no plain values: {listing(unusable)}"] if unusable else []
    return Body([tidy(column.name) for column in usable], columns, rows.filter(kept), notes)
