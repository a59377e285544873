"""A file as people save it gives the clean file's columns, or a message that names the cause."""

import datetime as dt
import gzip
import io
import math
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from cases.files import values

CLEAN = "größe,price,town\n1.5,1200,Köln\n2.25,950,Évry\n,30500,Köln\n4,7,\n"
WEIGHTS = [f"{n} {unit}" for n in range(1, 6) for unit in ("kg", "g")]
COLUMNS = {
    "größe": [1.5, 2.25, None, 4],
    "price": [1200, 950, 30500, 7],
    "town": ["Köln", "Évry", "Köln", None],
}


def one_column(cells, separator=";"):
    return f"id{separator}x\n" + "".join(f'{i}{separator}"{c}"\n' for i, c in enumerate(cells))


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("1200", "£1200").encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Prices, by town\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "export details": "Exported,2026-01-05\nBy,Ann\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "padded cells": CLEAN.replace(",", "\xa0 ,  "),
    "padded quotes": CLEAN.replace("1200", ' "1,200" '),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "nul padding": CLEAN.replace("Évry", "Évry\0"),
    "short row": CLEAN.replace("7,\n", "7\n"),
    "footnotes": CLEAN + ",,\nSource: a survey,,\nAll prices in euros,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "end-of-file mark": CLEAN + "\x1a",
    "header again": CLEAN.replace(",30500", "größe,price,town\n,30500"),
    "rule and row count": CLEAN.replace(",", " | ").replace("town", "town\n---+---") + "(4 rows)",
    "numbers kept as text": CLEAN.replace("1200", '="1200"').replace("950", "'950"),
    "another case": CLEAN.replace("30500,Köln", "30500,KÖLN."),
    "totals": CLEAN + "Total,32657,\n",
    "accents apart": CLEAN.replace("ö", "o\u0308", 2),
    "points for thousands": "größe;price;town\n1,5;1.200;Köln\n2,25;950;Évry\n;30.500;Köln\n4;7;",
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
} | {
    f"missing as {word}": CLEAN.replace("\n,", f"\n{word},").replace(",\n", f",{word}\n")
    for word in ["NA", "N/A", "n/a", "NaN", "null", "NULL", "None", "-", "?", ".", "#N/A", "\\N"]
}


@pytest.mark.parametrize("how", SAVED)
def test_saved_files_give_the_clean_columns(load, how):
    assert values(load(SAVED[how])) == COLUMNS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "-1,000,000"], [1234.5, 12, -1e6]),
        (["1.234,5", "12", "-1.000.000"], [1234.5, 12, -1e6]),
        (["1 234,5", "1\u202f000", "0,125"], [1234.5, 1000, 0.125]),
        (["1'234.5", "1\u2019000"], [1234.5, 1000]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["12.5%", "7 %", "0", "-1e1%"], [0.125, 0.07, 0, -0.1]),
        (["$1,200.50", "-$3", "$-4", "($5.25)", "$ (6)", "7"], [1200.5, -3, -4, -5.25, -6, 7]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        ([" $ 1,200.50 ", " $ -   ", "$-", " $   (6.00)"], [1200.5, 0, 0, -6]),
        (["1.200,50 €", " -   € "], [1200.5, 0]),
        ([" 1,200.50 ", " -   ", "-"], [1200.5, 0, None]),
        (["USD 5", "USD 12.5"], [5, 12.5]),
        (["5 kg", "12.5kg"], [5, 12.5]),
        (["\u22123.5", "+2", "4-", "\uff11\uff12"], [-3.5, 2, -4, 12]),
        (["1E-3", "inf", "-Infinity", ".5", "5."], [0.001, math.inf, -math.inf, 0.5, 5]),
        (["1,5E-3", "Inf", "2"], [0.0015, math.inf, 2]),
        ([str(2**53 + 1), str(2**53)], [2**53 + 1, 2**53]),
        ([str(10**20 + 1), str(10**20)], [Decimal(10**20 + 1), Decimal(10**20)]),
        (["TRUE", "false", "Yes", "no"], [True, False, True, False]),
        (["Y", "n"], [True, False]),
        (["N", "T", "Y"], ["N", "T", "Y"]),
        (["none", "attached", "-"], ["none", "attached", "-"]),
        (["12A", "14C", "3A", "7A", "9F"], ["12A", "14C", "3A", "7A", "9F"]),
        (["N14228", "9E", "AA", "B6"], ["N14228", "9E", "AA", "B6"]),
        (["St. Ann's", "st.  ann\u2019s", "\uff33t. Ann's"], ["St. Ann's"] * 3),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AABB", "AaBb", "aabb"], ["AABB", "AaBb", "aabb"]),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"]),
        (["Europe", "NA"], ["Europe", None]),
        (["Dec-25", "Jan-26"], [dt.date(2025, 12, 1), dt.date(2026, 1, 1)]),
        (["31/12/69", "31/12/68"], [dt.date(1969, 12, 31), dt.date(2068, 12, 31)]),
        (["2026年1月5日"], [dt.date(2026, 1, 5)]),
        (["Mon Jan  5 10:00:00 2026"], [dt.datetime(2026, 1, 5, 10)]),
        (["JAN2026", "dec2025"], [dt.date(2026, 1, 1), dt.date(2025, 12, 1)]),
        (["2026m1", "2025M12"], [dt.date(2026, 1, 1), dt.date(2025, 12, 1)]),
        (["2026q1", "2026Q2", "2026 Q3", "Q4 2026"], [dt.date(2026, m, 1) for m in (1, 4, 7, 10)]),
        (["2026-W05", "2026w9"], [dt.date.fromisocalendar(2026, week, 1) for week in (5, 9)]),
        (["58:20", "1:02:10", "9:05"], [dt.timedelta(seconds=s) for s in (3500, 3730, 545)]),
        (["1:23.5", "58:20,25"], [dt.timedelta(seconds=s) for s in (83.5, 3500.25)]),
        (["1 day", "2 days", "3 days"], [dt.timedelta(days) for days in (1, 2, 3)]),
        (["18-24", "25-34", "35-44"], ["18-24", "25-34", "35-44"]),
        (["1.2.10", "1.3.0", "2.0.1"], ["1.2.10", "1.3.0", "2.0.1"]),
        (
            ["9:05", "12:30 am", "1:00 PM", "26:00:30"],
            [dt.timedelta(minutes=m) for m in (545, 30, 780, 1560.5)],
        ),
    ],
)
def test_cells(load, cells, expected):
    assert values(load(one_column(cells)))["x"] == expected


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y"],
        *["%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y", "%d%b%y"],
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M:%S", " %I:%M %p", "T%H:%M:%S.%fZ", ":%H:%M:%S"])
def test_dates(load, form, clock):
    stamps = [dt.datetime(2025, 2, 1, 0, 5), dt.datetime(2026, 1, 31, 17, 30)]
    stamps.append(dt.datetime(2025, 12, 9, 12, 0))
    table = load(one_column([stamp.strftime(form + clock) for stamp in stamps]))
    assert values(table)["x"] == (stamps if clock else [stamp.date() for stamp in stamps])


@pytest.mark.parametrize("year", ["0001", "2026", "9999"])
@pytest.mark.parametrize("zone", ["", "Z", " +05:30"])
def test_stamps_with_seven_decimals_keep_their_order_in_any_year(load, year, zone):
    cells = [f"{year}-12-31 23:59:59.999999{digit}{zone}" for digit in (9, 3, 7)]
    assert load(one_column(cells)).columns["x"].rank().to_list() == [3, 1, 2]
    whole = [f"{year}-12-31T10:00:00.25", "2001-01-01 00:00:00"]
    assert values(load(one_column(whole)))["x"] == list(map(dt.datetime.fromisoformat, whole))


@given(
    st.lists(st.timedeltas(dt.timedelta(-9_999), dt.timedelta(9_999)), min_size=1, max_size=5),
    st.sampled_from([str, lambda t: str(pd.Timedelta(t)), lambda t: pd.Timedelta(t).isoformat()]),
)
def test_durations_as_python_and_pandas_write_them(load, spans, spell):
    assert values(load(one_column(map(spell, spans))))["x"] == spans


def test_zones_and_months(load):
    cells = ["2026-03-29T01:30:00+01:00", "2026-03-28 19:00-0530", "2026-03-29"]
    expected = [dt.datetime(2026, 3, 29, 0, minute) for minute in (30, 30, 0)]
    assert values(load(one_column(cells)))["x"] == expected
    months = [dt.date(2025, 12, 1), dt.date(2026, 1, 1)]
    for cells in (["2025-12", "2026-01"], ["Dec 2025", "January 2026"], ["12/2025", "1/2026"]):
        assert values(load(one_column(cells)))["x"] == months


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_any_amount_in_any_style(load, amounts, marks, form):
    cells = [form.format(f"{a:,.2f}".translate(str.maketrans(",.", marks))) for a in amounts]
    assert values(load(one_column(cells)))["x"] == [float(amount) for amount in amounts]


@given(st.text('ab1 ,;.\t"\n\r-/:%$', max_size=40) | st.binary(max_size=20))
def test_any_file_is_read_or_refused(load, content):
    try:
        table = load(content)
    except ValueError as error:
        assert "\n" not in str(error)
    else:
        assert len({len(column) for column in table.columns.values()}) == 1


@pytest.mark.parametrize(
    ("content", "message", "remedy", "expected"),
    [
        (
            "Title\n\n" + one_column([*range(300), "pending"]),
            "row 304, column 'x': 'pending' .* --missing pending.* --nominal x",
            {"missing": ["pending"]},
            [*range(300), None],
        ),
        (
            one_column(["<LOD"] * 20 + [1, 2, 3, 4, 5]),
            r"row 2, column 'x': '<LOD' .*20 such cells",
            {"missing": ["<LOD"]},
            [None] * 20 + [1, 2, 3, 4, 5],
        ),
        (
            one_column(["refused"] * 6 + [1, 2]),
            "row 2, column 'x': 'refused'",
            {"missing": ["refused"]},
            [None] * 6 + [1, 2],
        ),
        (
            one_column(WEIGHTS),
            "row 2, column 'x': '1 kg' looks like an amount",
            {"nominal": ["x"]},
            WEIGHTS,
        ),
        (one_column([1, 2, "3+"]), r"'3\+'", {"nominal": ["x"]}, ["1", "2", "3+"]),
        (one_column([1, 2, "3 kg"]), "'3 kg'", {"skip_rows": [4]}, [1, 2]),
        (one_column(["$1", "$2", "€3"]), "'€3'", {"skip_rows": [4]}, [1, 2]),
        (one_column(["1.5", "2.5", "3,5"]), "'3,5'", {"skip_rows": [4]}, [1.5, 2.5]),
        (one_column(["5%", "6%", "7"]), "'7'", {"skip_rows": [4]}, [0.05, 0.06]),
        (
            one_column(["2026-01-05", "2026-02-30"]),
            "'2026-02-30' does not fit a column of dates",
            {"missing": ["2026-02-30"]},
            [dt.date(2026, 1, 5), None],
        ),
        (
            one_column(["01/02/2026", "03/04/2026"]),
            "row 2, column 'x': '01/02/2026' may be day first or month first",
            {"dates": "mdy"},
            [dt.date(2026, 1, 2), dt.date(2026, 3, 4)],
        ),
        (
            one_column(["26-01-15", "26-01-16"]),
            "day first or year first",
            {"dates": "ymd"},
            [dt.date(2026, 1, 15), dt.date(2026, 1, 16)],
        ),
        *[
            (
                one_column(["12:30", "1:02:10"]),
                "row 2, column 'x': '12:30' may start with hours or minutes",
                {"times": lead},
                [dt.timedelta(**{lead: 12.5}), dt.timedelta(seconds=3730)],
            )
            for lead in ("hours", "minutes")
        ],
        (one_column(["1.200", "950"]), "'1.200' .*--decimal", {"decimal": "comma"}, [1200, 950]),
        (one_column(["1,200", "950"]), "'1,200' .*--decimal", {"decimal": "comma"}, [1.2, 950]),
        ("x,y\nkg,cm\n1,2\n3,4\n5,6\n", "row 2, .*--skip-rows 2", {"skip_rows": [2]}, [1, 3, 5]),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9", "row 3 has a cell, '5'", {"skip_rows": [3]}, [1, 6, 8]),
        (
            "x,7\n1,2\n3,4\n".replace("x", "9"),
            "row 1 looks like data",
            {"header_row": 0},
            [9, 1, 3],
        ),
    ],
)
def test_doubts_name_the_cause_and_a_remedy_that_works(load, content, message, remedy, expected):
    with pytest.raises(ValueError, match=message):
        load(content)
    columns = values(load(content, **remedy))
    assert columns.get("x", columns.get("column 1")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n,,\n", "empty"),
        ("a,b\n", "no rows of data"),
        ("a,b,a \n1,2,3\n", "repeated: 'a'"),
        (bytes(range(256)), "not Parquet, a workbook, or text"),
        ('[{"a": 1, "b": 2},\n{"a": 2, "b": 3}]', "JSON"),
        ('// exported\n{"a": 1, "b": 2}\n{"a": 2, "b": 3}', "JSON"),
        (one_column([*range(5), *"abcdefg"]), "row 7, column 'x': 'a'"),
        (one_column([f"{day}. März 2026" for day in range(1, 11)]), "looks like .* a date"),
        (b"PAR1\x15broken", "Parquet"),
        (b"PK\x03\x04broken", "damaged"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    ],
)
def test_refusals(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",a,b\n0,x,u\n1,y,v\n", {"a": ["x", "y"], "b": ["u", "v"]}),
        ("a,,b\n1,2,3\n4,5,6\n", {"a": [1, 4], "column 2": [2, 5], "b": [3, 6]}),
        ("land,2019,2020\nx,5,3\ny,4,9\n", {"land": ["x", "y"], "2019": [5, 4], "2020": [3, 9]}),
        (
            'a,b\n5" pipe,1\n"x,\ny",2\n6" rod,3\n',
            {"a": ['5" pipe', "x,\ny", '6" rod'], "b": [1, 2, 3]},
        ),
        ('a,b\n"1,200",1\n950,2\n', {"a": [1200, 950], "b": [1, 2]}),
        ("^a.*$,*,row\n1,2,3\n", {"^a.*$": [1], "*": [2], "row": [3]}),
        ("x\n1.5\n2\n", {"x": [1.5, 2]}),
    ],
)
def test_layouts(load, content, expected):
    assert values(load(content)) == expected


def test_a_declared_code_matches_the_number(load):
    table = load("a,b\n-999,1.5\n3,-999.0\n", missing=["-999"])
    assert values(table) == {"a": [None, 3], "b": [1.5, None]}


def test_two_separators_that_fit_are_asked_about(load):
    content = "m, kg;h, cm\n1,5;2,5\n3,5;4,5\n"
    with pytest.raises(ValueError, match="--separator ';'"):
        load(content)
    assert values(load(content, separator=";")) == {"m, kg": [1.5, 3.5], "h, cm": [2.5, 4.5]}


@pytest.mark.parametrize("width", [3, 40, 400])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_long_lines_of_decimal_commas_keep_their_separator(load, width, separator):
    frame = pd.DataFrame(np.random.default_rng(0).random((120, width)).round(6)).add_prefix("c")
    table = load(frame.to_csv(index=False, sep=separator, decimal=","))
    assert values(table) == frame.to_dict("list")


def test_columns_aligned_with_spaces(load):
    table = load('  a   b\n 10   "x  y"\n  2   z \n', separator="space")
    assert values(table) == {"a": [10, 2], "b": ["x  y", "z"]}


def test_nominal_labels_stay_as_typed(load):
    assert values(load(one_column(["Polish", "polish"]), nominal=["x"]))["x"] == [
        "Polish",
        "polish",
    ]


def test_another_encoding(load):
    table = load("вес,рост\n1,2\n".encode("cp1251"), encoding="cp1251")
    assert values(table) == {"вес": [1], "рост": [2]}


def test_the_report_says_how_each_column_was_read(load):
    report = load("Prices\n" + SAVED["points for thousands"]).report
    assert report[0].endswith("4 rows, 3 columns; separated by semicolons; header on row 2")
    assert report[1:] == [
        "  numbers (decimal comma): größe (1 missing)",
        "  numbers (thousands separators): price",
        "  labels: town (2 distinct, 1 missing)",
    ]
    assert "'Male' and 'male'" in load(one_column(["Male", "male", "f"])).report[-1]


def test_workbook(load):
    buffer = io.BytesIO()
    days = [dt.datetime(2026, 2, 1), dt.datetime(2026, 1, 2, 12)]
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Cover").write("A1", "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "A title")
        sheet.write_row("B4", ["tiny", "day", "ok", "mass"])
        sheet.write_row("B5", [1.25e-12, days[0], True, 1.234])
        sheet.write_row("B6", [3e-13, days[1], False, 950])
        sheet = book.add_worksheet("Stray")
        sheet.write_column("A3", ["x", *range(2000), "oops"])
        sheet.hide()
    content = buffer.getvalue()
    expected = {"tiny": [1.25e-12, 3e-13], "day": days, "ok": [True, False], "mass": [1.234, 950]}
    assert values(load(content)) == values(load(content, sheet="2")) == expected
    with pytest.raises(ValueError, match="row 2004, column 'x': 'oops'"):
        load(content, sheet="Stray")
    with pytest.raises(ValueError, match="Did you mean 'Data'"):
        load(content, sheet="data")
