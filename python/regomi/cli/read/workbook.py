"""From a workbook to a grid of text cells."""

import datetime as dt
import re
import zipfile
from typing import Any, BinaryIO
from xml.etree import ElementTree

import polars as pl
import python_calamine as calamine

from regomi.cli._arguments import Reading
from regomi.cli.read.grid import Grid, stripped
from regomi.cli.read.limits import BLOCK, Limits
from regomi.cli.read.names import nearest
from regomi.cli.read.source import DAMAGE, failure_named

# The tag of a cell that is not empty, up to its column's letters and its row's number.
_WRITTEN = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]+)(\d{1,12})[^<>]*+(?<!/)>""")
_INDEX = "xl/workbook.xml"
_DAY_ZERO = dt.datetime(1899, 12, 31)


def from_workbook(stream: BinaryIO, reading: Reading) -> Grid:
    errors = (calamine.CalamineError, ElementTree.ParseError, LookupError, OverflowError, *DAMAGE)
    with failure_named("a workbook", *errors):
        book = calamine.load_workbook(stream)
        about = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if not (names := [sheet.name for sheet in about]):
            raise ValueError("it has no sheets")
        shown = [s.name for s in about if s.visible == calamine.SheetVisibleEnum.Visible] or names
        candidates = shown if reading.sheet is None else [_sheet_name(reading.sheet, book)]
        members = zipfile.ZipFile(stream).namelist() if zipfile.is_zipfile(stream) else []
        extents = _extents(zipfile.ZipFile(stream), candidates) if _INDEX in members else {}

        def written(name: str) -> int:
            if name in extents:
                return extents[name][2]
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            return sum(len(row) - row.count("") for row in rows)

        # The first sheet is often a cover page or notes.
        name = max(candidates, key=written) if candidates[1:] else candidates[0]
        if name in extents:
            Limits(reading.raise_limits).spread(*extents[name])
        has_merges = "mimetype" not in members  # calamine reads none from ODS
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        if not sheet.width:
            raise ValueError(f"sheet {name!r} is empty")
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        _fill_merged(rows, sheet.merged_cell_ranges if has_merges else [])

    first = sheet.start[1] if sheet.start else 0
    columns = list(zip(*rows, strict=True))[first:]
    cells = pl.DataFrame({f"c{index}": _texts(column) for index, column in enumerate(columns)})
    note = f"sheet {sheet.name!r}"
    if reading.sheet is None and (others := [name for name in names if name != sheet.name]):
        note += f" (--sheet picks {', '.join(map(repr, others))})"
    return Grid(stripped(cells), [note])


def _sheet_name(wanted: str, book: Any) -> str:
    names: list[str] = book.sheet_names
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no sheet {wanted!r}. {nearest(wanted, names)}")


def _extents(archive: zipfile.ZipFile, names: list[str]) -> dict[str, tuple[int, int, int, str]]:
    """calamine holds every cell up to the last row and column, and tells their number too late."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    parts = {
        sheet.attrib["name"]: "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
        for sheet in ElementTree.fromstring(archive.read(_INDEX)).findall(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }
    extents = {name: _extent(archive.open(parts[name]), name) for name in parts.keys() & names}
    return {name: extent for name, extent in extents.items() if extent[2]}


def _extent(part: Any, name: str) -> tuple[int, int, int, str]:
    """An xlsx sheet's rows, columns and written cells, and words for where it ends."""
    written, height, last, rest = 0, 0, b"A", b""
    while block := part.read(BLOCK):
        whole, _, rest = (rest[-BLOCK:] + block).rpartition(b"><")
        if cells := _WRITTEN.findall(whole + b">"):
            written += len(cells)
            height = max(height, *(int(row) for row in {row for _, row in cells}))
            last = max({last, *(letters for letters, _ in cells)}, key=lambda x: (len(x), x))
        rest = b"<" + rest
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[:8])))
    cause = f"sheet {name!r} has stray cells out to column {last[:8].decode()} and row {height}"
    return height, width, written, cause


def _fill_merged(rows: list[list[Any]], merges: list[Any]) -> None:
    """A merged cell holds for each of its rows, and in a row with numbers for each column too."""
    for (top, left), (bottom, right) in merges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        for row in rows[top : bottom + 1]:
            # A row with nothing of its own only makes the one above it taller.
            if any(cell != "" for cell in row):
                is_data = any(not isinstance(cell, str) for cell in row[:left] + row[right + 1 :])
                span = slice(left, right + 1 if is_data else left + 1)
                row[span] = [value] * len(row[span])


def _texts(cells: tuple[Any, ...]) -> pl.Series:
    if dt.time in set(map(type, cells)):
        cells = tuple(map(_as_duration, cells))
    texts = [str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in cells]
    return pl.Series(texts, dtype=pl.String)


def _as_duration(cell: Any) -> Any:
    """Among times of day, 30 hours come as a morning in January 1900."""
    if isinstance(cell, dt.date) and cell.year == 1900:
        # Excel counts a 29 February in that year.
        return dt.datetime.fromisoformat(str(cell)) - _DAY_ZERO + dt.timedelta(cell.month > 2)
    return cell
