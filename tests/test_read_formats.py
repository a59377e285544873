"""Parquet, Feather, JSON Lines, packed files and workbooks; other formats; and the limits."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import math
import pickle
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from cases.files import values, workbook
from regomi.cli import read
from regomi.cli._arguments import Reading

COLUMNS = {"x": [1.5, None, 3.25], "n": [7, 2**60 + 1, 9], "town": ["Köln", "Évry", None]}
FRAME = pl.DataFrame(COLUMNS)
CSV = FRAME.write_csv().encode()
PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("writer", ["parquet", "ipc", "ndjson"])
def test_typed_files(load, writer):
    assert values(load(getattr(FRAME, f"write_{writer}"))) == COLUMNS


@pytest.mark.parametrize("packer", PACKERS)
def test_packed_files_are_read_whole_or_not_at_all(load, packer):
    pack = PACKERS[packer]
    assert values(load(pack(CSV))) == values(load(pack(CSV[:20]) + pack(CSV[20:]))) == COLUMNS
    assert values(load(pack(FRAME.write_ndjson().encode()))) == COLUMNS
    with pytest.raises(ValueError, match="cut short"):
        load(pack(CSV)[:-7])


def test_a_folder_of_parquet_files_has_all_their_rows_and_columns(tmp_path):
    for year, frame in (2025, FRAME.drop("town")), (2026, FRAME):
        frame.write_parquet(tmp_path / f"year={year}" / "part.parquet", mkdir=True)
    (tmp_path / "_SUCCESS").touch()
    assert values(read.read_table(tmp_path, Reading())) == {
        "x": COLUMNS["x"] * 2,
        "n": COLUMNS["n"] * 2,
        "town": [None] * 3 + COLUMNS["town"],
        "year": [2025] * 3 + [2026] * 3,
    }
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta"):
        read.read_table(tmp_path, Reading())


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
def test_what_pandas_saves_keeps_its_meaning(load, writer):
    stamps = pd.to_datetime(["2026-01-01T10:00+05:30"] * 3)
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L", "XL"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "when": stamps}, index=[5, 3, 9])
    table = load(getattr(frame, writer))
    assert values(table) == {"size": ["L", "S", "M"], "when": [dt.datetime(2026, 1, 1, 4, 30)] * 3}
    assert table.columns["size"].dtype == pl.Enum(sizes.categories.tolist())
    assert "row index left out" in table.report[0]
    assert values(load(getattr(frame.rename_axis("id"), writer)))["id"] == [5, 3, 9]


def test_arrow_types_that_polars_lacks(load):
    digits = pa.array([Decimal("1.25"), Decimal("-3.50")], pa.decimal256(50, 2))
    halves = pa.array(np.array([1.5, 2], np.float16))
    table = pa.table([digits, halves], names=["digits", "^half.*$"])
    found = values(load(lambda path: pq.write_table(table, path)))
    assert found == {"digits": [1.25, -3.5], "^half.*$": [1.5, 2]}


def test_parquet_keeps_its_types_and_checks_its_text(load):
    def parquet(**columns):
        buffer = io.BytesIO()
        pl.DataFrame(columns).write_parquet(buffer)
        return buffer.getvalue()

    size = pl.Series(["S", "L", "S"], dtype=pl.Enum(["S", "L"]))
    content = parquet(n=[1, -999, 3], text=[" 1.5", "NA", "2"], size=size, nested=[[1], [2], []])
    table = load(content, missing=["-999"])
    assert values(table) == {"n": [1, None, 3], "text": [1.5, None, 2], "size": ["S", "L", "S"]}
    assert table.columns["size"].dtype == size.dtype
    with pytest.raises(ValueError, match="row 3, column 'x': 'oops'"):
        load(parquet(x=["1", "2", "oops"]))


@pytest.mark.parametrize("step", "YQMD")
def test_periods_from_pandas_are_their_first_days(load, step):
    periods = pd.Series(pd.PeriodIndex(["2026-03-05", None, "1969-11-20"], freq=step))
    first, gap, last = values(load(periods.to_frame("t").to_parquet()))["t"]
    assert (first, gap, last) == (periods[0].start_time, None, periods[2].start_time)


@pytest.mark.parametrize("in_folder", [False, True])
def test_sparks_timestamps_keep_their_year(tmp_path, in_folder):
    stamps = [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1), dt.datetime(2026, 1, 2, 3, 4, 5, 6)]
    pq.write_table(pa.table({"t": stamps}), tmp_path / "t", use_deprecated_int96_timestamps=True)
    table = read.read_table(tmp_path if in_folder else tmp_path / "t", Reading())
    assert values(table) == {"t": stamps}


def test_json_lines_as_python_writes_them(load):
    columns = {
        "x": [0.1, math.nan, -math.inf, math.inf],
        "NaN": ['a "NaN" \\', "To Infinity", math.nan, "N-I"],
        "ok": [True, math.nan, False, True],
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    expected = {name: [None if c is math.nan else c for c in columns[name]] for name in columns}
    assert values(load("\n".join(map(json.dumps, rows)))) == expected


def test_a_repeated_name_in_a_typed_file_is_named_as_the_cause(load):
    with pytest.raises(ValueError, match="a name is repeated"):
        load(lambda path: pq.write_table(pa.table([[1], [2]], names=["a", "a"]), path))


@pytest.mark.parametrize("cell", ["Z2000", "XA500000"])
def test_a_stray_cell_on_another_sheet_does_not_make_it_the_table(load, cell):
    def write(book, notes):
        notes.write("A1", "Notes")
        notes.write(cell, "!")
        book.add_worksheet().write_column("A1", ["x", 1, 2, 3])

    assert values(load(workbook(write))) == {"x": [1, 2, 3]}


def test_merged_cells_hold_for_all_that_they_cover(load):
    def write(book, sheet):
        sheet.merge_range("A1:D1", "A title")
        sheet.merge_range("A2:A3", "site")
        sheet.merge_range("B2:D2", "readings")
        sheet.write_row("B3", ["a", "b", "c"])
        sheet.merge_range("A4:A6", "north")
        sheet.merge_range("A7:A9", "south")
        for row in range(3, 8):
            sheet.write_row(row, 1, [row, 10 * row, row / 2])
        sheet.merge_range("C8:D8", 5)

    assert values(load(workbook(write))) == {
        "site": ["north"] * 3 + ["south"] * 2,
        "a": [3, 4, 5, 6, 7],
        "b": [30, 40, 50, 60, 5],
        "c": [1.5, 2, 2.5, 3, 5],
    }


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm"])
def test_long_durations_stay_durations(load, form):
    days = [0.25, 1.5, 70.75, 0]

    def write(book, sheet):
        sheet.write("A1", "spent")
        sheet.write_column("A2", days, book.add_format({"num_format": form}))

    assert values(load(workbook(write))) == {"spent": list(map(dt.timedelta, days))}


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def two_files(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in "ab":
            archive.writestr(name, CSV)


PANDAS = pd.DataFrame({"x": [1.5, 2.5]})


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"**COMPRESSED** **COMPRESSED**" + bytes(200), "CPORT"),
        (b"% made by hand\n\n@RELATION t\n@attribute x numeric\n@data\n1\n2\n", "ARFF"),
        (saved(lambda buffer: np.save(buffer, PANDAS)), "NumPy"),
        (saved(lambda buffer: np.savez(buffer, PANDAS)), "NumPy"),
        (saved(lambda buffer: np.savez(buffer, PANDAS, PANDAS)), "NumPy"),
        (gzip.compress(pickle.dumps(PANDAS)), "pickle"),
        (saved(two_files), "holds 2 files"),
        (gzip.compress(bz2.compress(CSV)), "packed twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(load, content, name):
    with pytest.raises(ValueError, match=name) as error:
        load(content)
    assert "--encoding" not in str(error.value)


def far_cell(cell):
    return workbook(lambda _, sheet: (sheet.write_column("A1", ["x", 1, 2]), sheet.write(cell, 5)))


OVER = {
    "100,000 columns": lambda: ",".join(["1.5"] * 100_001),
    "bytes in a line": lambda: "a,b\n" + "x" * 2**25,
    "bytes when unpacked": lambda: gzip.compress(b"1,2\n" * 2**22) * 20,
    "column XFD and row 1048576": lambda: far_cell("XFD1048576"),
    "column CA and row 1000000": lambda: far_cell("CA1000000"),
    "row 3 has 5,001 cells": lambda: "a,b\n1,2\n" + "," * 5_000 + "\n" + "1,2\n" * 5_000,
    "different keys": lambda: "".join(f'{{"key {n}": 1}}\n' for n in range(4_000)),
}


@pytest.mark.parametrize("limit", OVER)
def test_a_file_over_a_limit_is_refused(load, limit):
    with pytest.raises(ValueError, match=f"over the limit of .*{limit}.*--raise-limits 10"):
        load(OVER[limit]())


@pytest.mark.parametrize("writer", ["parquet", "ipc", "ndjson", "csv", "excel"])
def test_the_limits_can_be_raised(load, monkeypatch, writer):
    monkeypatch.setattr(read.limits, "_CELLS", 8)
    write = {"excel": lambda path: FRAME.write_excel(xlsxwriter.Workbook(path)).close()}
    content = write.get(writer, getattr(FRAME, f"write_{writer}"))
    with pytest.raises(ValueError, match="limit of 8 cells"):
        load(content)
    assert values(load(content, raise_limits=2))["x"] == COLUMNS["x"]
