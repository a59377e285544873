"""Finds the table in a grid: its header, and the rows and columns that are not data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read.grid import HEAD_ROWS, Grid
from regomi.cli.read.missing import ALWAYS_MISSING, MISSING_AMONG_NUMBERS
from regomi.cli.read.names import tidy

Row = Sequence[str | None]

_VALUE = re.compile(r"[-+\u2212($€£¥\s]*[.,]?\d[-+\d\s.,:/'%)$€£¥eETZ]*")
_RULE = r"^[-=+:]{3,}$"
TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean):?")


@dataclass(frozen=True)
class Body:
    """A table's columns under their names, which may repeat, and the file's number for each row."""

    names: list[str]
    columns: list[pl.Series]
    rows: pl.Series
    notes: list[str]


def find_body(grid: Grid, reading: Reading) -> Body:
    frame = grid.cells.with_row_index("row", offset=1)
    kept = frame.select(
        pl.any_horizontal(pl.exclude("row").is_not_null())
        & ~pl.col("row").cast(pl.Int64).is_in(reading.skip_rows)
    ).to_series()
    frame = frame if kept.all() else frame.filter(kept)
    if frame.is_empty():
        raise ValueError("the file is empty")
    notes = list(grid.notes)

    header_row = reading.header_row
    if header_row is None:
        header_row = _find_header(frame.head(HEAD_ROWS), reading)
        if header_row != frame["row"][0]:
            notes.append(f"header on row {header_row}")
    header: Row = [None] * (frame.width - 1)
    if header_row != 0:
        if not (frame["row"].cast(pl.Int64) == header_row).any():
            raise ValueError(f"--header-row {header_row}: that row is empty or not in the file")
        header = frame.row(by_predicate=pl.col("row") == header_row)[1:]
    frame = frame.slice(int((frame["row"] <= header_row).sum()))
    if (repeats := _not_data(frame, header)).any():
        notes.append(f"{_some(frame['row'].filter(repeats))} left out as a header or a rule")
        frame = frame.filter(~repeats)
    if frame.is_empty():
        raise ValueError("there is a header, but no rows of data")
    if count := _footnotes(frame, header, grid.row_widths):
        notes.append(f"{_some(frame['row'].tail(count))} left out as a footnote")
        frame = frame.head(-count)
    if _ends_in_totals(frame):
        notes.append(f"totals on row {frame['row'][-1]} left out")
        frame = frame.head(-1)

    rows, *columns = frame.get_columns()
    if grid.separator == "," and reading.separator is None:
        _check_separator(header, columns)
    if grid.row_widths is not None and header_row != 0:
        notes += _check_widths(header, columns, rows, grid.row_widths.gather(rows - 1))
    named = [
        (tidy(name or f"column {index}"), column)
        for index, (name, column) in enumerate(zip(header, columns, strict=True), start=1)
        if name or column.count()
    ]
    return Body([name for name, _ in named], [column for _, column in named], rows, notes)


def _find_header(head: pl.DataFrame, reading: Reading) -> int:
    """Titles are narrower than the table, and a header has words above the columns of numbers."""
    row_numbers = head["row"].to_list()
    rows: Sequence[Row] = head.drop("row").rows()
    missing = {None, *ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, *reading.missing}
    lower = rows[len(rows) // 2 :][-15:]

    def is_value(cell: str | None) -> bool:
        return cell is not None and _VALUE.fullmatch(cell) is not None

    numeric = [
        index
        for index, cells in enumerate(zip(*lower, strict=True))
        if 2 * sum(map(is_value, cells)) > sum(cell not in missing for cell in cells)
    ]

    def words(row: Row) -> int:
        return sum(row[index] is not None and not is_value(row[index]) for index in numeric)

    def width(row: Row) -> int:
        # The first name may be blank, as above the index that pandas and R write.
        return sum(cell is not None for cell in row[1:])

    usual = sorted(map(width, lower))[len(lower) // 2]
    full = next(index for index, row in enumerate(rows) if width(row) >= usual)
    best = max(range(full + 1), key=lambda index: (words(rows[index]), width(rows[index])))
    if 2 * width(rows[best]) < usual:
        best = full
    header = rows[best]
    values = [header[index] or "" for index in numeric if is_value(header[index])]
    has_names = any(
        header[index] not in missing for index in numeric if not is_value(header[index])
    )
    if values and not has_names and not _counts_up(values):
        row = row_numbers[best]
        raise ValueError(
            f"row {row} looks like data ({values[0]!r}), not like column names. Give "
            f"--header-row {row} if it is the header, or --header-row 0 if there is none"
        )
    return int(row_numbers[best])


def _counts_up(names: list[str]) -> bool:
    """Numbers like 0, 1, 2 or 2019, 2020 are names."""
    return (
        len(names) > 1
        and all(name.isdecimal() for name in names)
        and all(int(b) - int(a) == 1 for a, b in pairwise(names))
    )


def _not_data(frame: pl.DataFrame, header: Row) -> pl.Series:
    """The header again, as files joined end to end have it, and a line of dashes under it."""
    named = [(pl.col(c), name) for c, name in zip(frame.columns[1:], header, strict=True) if name]
    if len(named) < 2:
        return pl.repeat(False, frame.height, eager=True)
    is_header = pl.all_horizontal(cell.eq_missing(name) for cell, name in named)
    found = frame.select(is_header).to_series()
    # Numbers that name the columns may well be a row of data too.
    if all(_VALUE.fullmatch(name) for _, name in named):
        found = pl.repeat(False, frame.height, eager=True)
    first = [cell for cell in frame.row(0)[1:] if cell is not None] if frame.height else []
    if first and all(re.match(_RULE, cell) for cell in first):
        found[0] = True
    return found


def _footnotes(frame: pl.DataFrame, header: Row, widths: pl.Series | None) -> int:
    """How many last rows are lone texts, set off by an empty row or written without separators."""
    if sum(name is not None for name in header) < 2:
        return 0
    rows = frame.tail(HEAD_ROWS).rows()
    count = 0
    for back, ((number, *cells), (above, *_)) in enumerate(pairwise(reversed(rows)), start=1):
        texts = [cell for cell in cells if cell is not None]
        if len(texts) > 1 or _VALUE.fullmatch(texts[0]):
            break
        if number > above + 1 or (widths is not None and widths[number - 1] == 1):
            count = back
    return count


def _some(rows: pl.Series) -> str:
    return f"row {rows[0]}" + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")


def _ends_in_totals(frame: pl.DataFrame) -> bool:
    last = zip(frame.get_columns()[1:], frame.row(-1)[1:], strict=True)
    column, word = next((column, cell) for column, cell in last if cell is not None)
    return frame.height > 1 and bool(TOTAL.fullmatch(word)) and (column == word).sum() == 1


def _check_separator(header: Row, columns: list[pl.Series]) -> None:
    """With decimal commas and names like "mass, kg", commas split the rows evenly too."""
    for name, column in zip(header, columns, strict=True):
        for mark, typed in ((";", "';'"), ("\t", "tab")):
            if mark in (name or "") and column.str.contains(mark).all():
                raise ValueError(
                    f"the cells of {name!r} all hold {mark!r}. If that is what separates them, "
                    f"give --separator {typed}, and if not, --separator ,"
                )


def _check_widths(
    header: Row, columns: list[pl.Series], rows: pl.Series, widths: pl.Series
) -> list[str]:
    """In a text file, a separator too many or too few moves cells into the wrong columns."""
    width = max(index for index, name in enumerate(header, start=1) if name is not None)
    for column in columns[width:]:
        if column.count():
            at = column.is_not_null().arg_true()[0]
            raise ValueError(
                f"row {rows[at]} has a cell, {column[at]!r}, beyond the {width} named columns. "
                f"Name that column, put quotes around cells that hold the separator, or give "
                f"--skip-rows {rows[at]}"
            )
    short = rows.filter(widths < width)
    return [f"{_some(short)} short of cells, which count as missing"] if len(short) else []
