"""Finds the table in a grid: the rows and columns that are data, under their names."""

import re
from itertools import pairwise

import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read.grid import INDEX_NOTE, Body, Grid, is_value
from regomi.cli.read.header import Row, Top
from regomi.cli.read.names import tidy

_RULE = r"^[-=+:]{3,}$"
TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean):?")


def find_body(grid: Grid, reading: Reading) -> Body:
    frame = grid.cells.with_row_index("row", offset=1)
    filled = grid.cells.select(pl.all().is_not_null()).to_numpy().max(axis=1)
    kept = pl.Series(filled) & ~frame["row"].cast(pl.Int64).is_in(reading.skip_rows)
    frame = frame if kept.all() else frame.filter(kept)
    if frame.is_empty():
        raise ValueError("the file is empty")
    notes, top = list(grid.notes), Top(frame, reading.missing)

    header_row = reading.header_row
    if header_row is None and (header_row := top.header()) != frame["row"][0]:
        notes.append(f"header on row {header_row}")
    if header_row == 0:
        header: Row = [None] * (frame.width - 1)
        if comments := top.first_data():
            notes.append(f"{_some(frame['row'].head(comments))} left out as a comment")
            frame = frame.slice(comments)
    elif (frame["row"].cast(pl.Int64) == header_row).any():
        at = int((frame["row"] < header_row).sum())
        header, end = frame.row(at)[1:], at + 1
        if reading.header_row is None and (joined := top.two_rows(at)):
            header, end = joined
            notes.append("names joined from a header of two rows")
        frame = frame.slice(end)
    else:
        raise ValueError(f"--header-row {header_row}: that row is empty or not in the file")
    if (repeats := _not_data(frame, header, top)).any():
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
    if grid.row_widths is not None and header_row:
        widths = grid.row_widths.gather(rows - 1)
        header = _aligned(header, columns, widths - grid.row_widths[header_row - 1])
        notes += _check_widths(header, columns, rows, widths)
    named = list(enumerate(zip(header, columns, strict=True), start=1))
    named = [(at, (name, column)) for at, (name, column) in named if name or column.count()]
    index = []
    while header_row and len(named) > 1 and not reading.keep_index and _is_index(*named[0][1]):
        index.append(named.pop(0)[1][1])
    notes += [INDEX_NOTE] * bool(index)
    names = [tidy(name or f"column {at}") for at, (name, _) in named]
    return Body(names, [column for _, (_, column) in named], rows, notes, index, grid.separator)


def _aligned(header: Row, columns: list[pl.Series], longer: pl.Series) -> Row:
    """NumPy writes "# " before the names, and R writes none above its row names."""
    first, *rest = header
    if first == "#" and (longer == -1).all():
        return [*rest, None]
    if first and first.startswith("# ") and columns[0].str.contains(r"\.\d{18}e|^nan$").all():
        return [first[2:], *rest]
    last = max(at for at, name in enumerate(header) if name)
    if last and (longer == 1).all() and 2 * columns[last + 1].count() > len(longer):
        return [None, *header[:-1]] if _is_index(None, columns[0]) else header
    return header


def _is_index(name: str | None, cells: pl.Series) -> bool:
    """A column with no name that numbers the rows, or names each of them."""
    if not re.fullmatch(r"(Unnamed: 0(\.\d)?)?", name or "") or cells.null_count():
        return False
    whole = cells.cast(pl.Int64, strict=False)
    is_measured = whole.null_count() and cells.str.contains(r"^[-+]?\d*[.,]?\d+(e.\d+)?$").all()
    counts_up = 10 * (whole.diff() == 1).sum() > 9 * len(cells)
    return counts_up or (cells.n_unique() == len(cells) and not is_measured)


def _not_data(frame: pl.DataFrame, header: Row, top: Top) -> pl.Series:
    """The header again, as files joined end to end have it, and a line of dashes under it."""
    found = pl.repeat(sum(map(bool, header)) > 1, frame.height, eager=True)
    for cells, name in zip(frame.get_columns()[1:], header, strict=True):
        if name and found.any():
            found &= cells.eq_missing(name)
    if found.any() and top.is_data(header):
        found &= False
    first = [cell for cell in frame.row(0)[1:] if cell is not None] if frame.height else []
    if any(header[1:]) and first and all(re.match(_RULE, cell) for cell in first):
        found[0] = True
    return found


def _footnotes(frame: pl.DataFrame, header: Row, widths: pl.Series | None) -> int:
    """How many last rows are lone texts, set off by an empty row or written without separators."""
    if sum(name is not None for name in header) < 2:
        return 0
    rows = frame.tail(100).rows()
    count = 0
    for back, ((number, *cells), (above, *_)) in enumerate(pairwise(reversed(rows)), start=1):
        texts = [cell for cell in cells if cell is not None]
        if len(texts) > 1 or is_value(texts[0]):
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
