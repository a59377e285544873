"""However a table is laid out, it is read as that table or refused: never as another."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from cases.files import values, workbook
from regomi.cli._arguments import Reading
from regomi.cli.read import read_table

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)).round(2), columns=list("abc"))
LABELS = pd.DataFrame({"hue": ["red", "blue", "red"] * 10, "size": ["big", "small"] * 15})
CLEAN = NUMBERS.to_csv(index=False)


def columns(frame):
    return frame.to_dict("list")


@pytest.mark.parametrize("count", [1, 99, 100, 5_000])
@pytest.mark.parametrize("line", ["", "# note", "# units: cm; kg; s", "A title", "#x", ";;"])
def test_any_number_of_lines_may_stand_above_the_header(load, line, count):
    content = f"{line}\n" * count + NUMBERS.to_csv(index=False, sep=";")
    assert values(load(content)) == columns(NUMBERS)


@pytest.mark.parametrize("name", ["#", "#id", "# visits", "# of rooms"])
@pytest.mark.parametrize("above", ["", "# note\n", "# w, x, y, z\n"])
@pytest.mark.parametrize("cell", ["#{}x", "x{}"])
def test_names_and_cells_may_start_with_a_hash(load, above, name, cell):
    frame = NUMBERS.copy()
    frame.insert(0, name, [cell.format(row) for row in range(30)])
    assert values(load(above + frame.to_csv(index=False))) == columns(frame)


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("above", ["", "made by a simulation\n"])
def test_numpys_header(load, separator, above):
    def saved(header):
        return lambda path: np.savetxt(path, NUMBERS, delimiter=separator, header=header)

    given = {"separator": "space"} if separator == " " else {}
    assert values(load(saved(above + separator.join("abc")), **given)) == columns(NUMBERS)
    unnamed = values(load(saved(above.strip()), header_row=0, **given))
    assert list(unnamed.values()) == list(columns(NUMBERS).values())


@pytest.mark.parametrize(
    "index",
    [range(30), range(60, 0, -2), [*range(15)] * 2, [f"car {n}" for n in range(30)]],
)
@pytest.mark.parametrize("label", [None, False, "Unnamed: 0"])
def test_a_saved_row_index_is_left_out(load, index, label):
    content = NUMBERS.set_axis(index).to_csv(index_label=label)
    table = load(content)
    assert values(table) == columns(NUMBERS)
    assert "row index left out" in table.report[0]
    assert next(iter(values(load(content, keep_index=True)).values())) == list(index)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_feather"])
@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020", periods=30, freq="h", tz="UTC"),
        *[pd.period_range("2020", periods=30, freq=step) for step in "QMWD"],
        pd.to_timedelta(range(30), "min"),
        pd.date_range("2020", periods=30, freq="min").time,
    ],
)
def test_an_unnamed_index_of_times_orders_the_rows(tmp_path, writer, index):
    getattr(NUMBERS.set_axis(index), writer)(path := tmp_path / "table")
    table = read_table(path, Reading(), lambda names: names[:1], dated=True)
    assert list(table.columns) == ["a"]
    assert table.dates.rank().to_list() == list(range(1, 31))


def test_an_index_of_dates_with_two_readings_is_asked_about(tmp_path):
    months = pd.date_range("2020", periods=30, freq="MS")
    NUMBERS.set_axis(months.strftime("%m/%d/%Y")).to_csv(path := tmp_path / "table")
    with pytest.raises(ValueError, match="--dates mdy"):
        read_table(path, Reading(), dated=True)
    assert read_table(path, Reading(dates="mdy"), dated=True).dates.to_list() == list(months.date)


@pytest.mark.parametrize("index", [None, "unnamed", "named"])
@pytest.mark.parametrize("writer", ["to_csv", "to_excel"])
def test_a_header_of_two_rows(load, index, writer):
    pairs = [("Close", "A"), ("Close", "B"), ("Volume", "A")]
    frame = NUMBERS.set_axis(pd.MultiIndex.from_tuples(pairs), axis=1)
    expected = {" ".join(pair): frame[pair].tolist() for pair in pairs}
    if index == "named":
        frame, expected = frame.rename_axis("id"), {"id": list(range(30))} | expected
    options = {"index": bool(index)} if writer == "to_csv" else {"engine": "xlsxwriter"}
    getattr(frame, writer)(buffer := io.BytesIO(), **options)
    table = load(buffer.getvalue())
    assert values(table) == expected
    assert "header of two rows" in table.report[0]


@pytest.mark.parametrize("above", ["", "A title\n"])
@pytest.mark.parametrize("first", ["1,2,3\n", "NA,NA,NA\n", "oops,2,3\n"])
def test_a_title_or_a_row_of_data_does_not_mend_a_repeated_name(load, above, first):
    with pytest.raises(ValueError, match="repeated: 'a'"):
        load(f"{above}a,b,a\n{first}" + NUMBERS.to_csv(index=False, header=False))


@pytest.mark.parametrize("first", [NUMBERS["a"] / 7, LABELS["hue"]])
def test_a_first_column_of_data_needs_no_name(load, first):
    frame = NUMBERS.set_axis(first.tolist())
    assert values(load(frame.to_csv())) == {"column 1": first.tolist()} | columns(NUMBERS)
    with pytest.raises(ValueError, match="beyond the 3 named columns"):
        load(frame.to_csv(index_label=False))


@pytest.mark.parametrize("frame", [LABELS, LABELS.assign(size=LABELS["hue"] + "dish")])
def test_labels_with_no_header_are_asked_about_and_lose_no_row(load, frame):
    content = frame.to_csv(index=False, header=False)
    with pytest.raises(ValueError, match="row 1 looks like data"):
        load(content)
    assert list(values(load(content, header_row=0)).values()) == list(columns(frame).values())
    assert list(values(load(content, header_row=1)).values()) == list(columns(frame[1:]).values())
    twice = frame.to_csv(index=False) * 2
    assert values(load(twice)) == columns(pd.concat([frame, frame]))


@pytest.mark.parametrize("above", ["Prices, by town\n", "# hue, size\n", "Title\n#x,y,z\n"])
def test_a_title_as_wide_as_a_table_of_labels_is_asked_about(load, above):
    row, content = above.count("\n") + 1, above + LABELS.to_csv(index=False)
    with pytest.raises(ValueError, match=f"row {row - 1} or {row} may hold the names"):
        load(content)
    assert values(load(content, header_row=row)) == columns(LABELS)


def test_a_comment_is_not_the_header_because_the_header_comes_again(load):
    rows = "red,big\nred,small\nblue,big\nred,big\n"
    with pytest.raises(ValueError, match="--header-row 2"):
        load("#x,y\n" + f"hue,size\n{rows}" * 2)
    assert list(values(load("#hue,size\n" + rows + "red,tiny\n" * 3))) == ["#hue", "size"]


def test_numbers_for_names_are_asked_about_where_they_could_be_a_row(load):
    frame = pd.DataFrame(np.random.default_rng(0).integers(4, size=(30, 3)), columns=list("012"))
    assert values(load(frame.to_csv())) == columns(frame)
    with pytest.raises(ValueError, match="row 1 looks like data"):
        load(frame.to_csv(index=False))
    assert values(load(frame.to_csv(index=False), header_row=1)) == columns(frame)


@pytest.mark.parametrize("rows", [(3, 4), (3, 25), (0, 29)])
@pytest.mark.parametrize("marks", [('"big', 'pipe 5"'), ('"', '"')])
@pytest.mark.parametrize("place", [0, 2, 3])
def test_stray_quotes_swallow_no_rows(load, rows, marks, place):
    frame, notes = NUMBERS.copy(), ["fine"] * 30
    notes[rows[0]], notes[rows[1]] = marks
    frame.insert(place, "note", notes)
    content = frame.to_csv(index=False, quoting=csv.QUOTE_NONE, quotechar="'")
    with pytest.raises(ValueError, match=f"row {rows[0] + 2} makes .* --quotes plain"):
        load(content)
    assert values(load(content, quotes="plain")) == columns(frame)


def test_stray_quotes_in_different_columns_beside_a_gap(load):
    content = 'a,b,c\n1,x,y\n2,"big,\n3,x,pipe"\n4,x,y\n'
    with pytest.raises(ValueError, match="--quotes plain"):
        load(content)
    assert values(load(content, quotes="plain"))["a"] == [1, 2, 3, 4]


def test_cells_of_several_lines_are_cells(load):
    frame = pd.DataFrame({"n": range(6), "address": ["Main Street\nSpringfield, IL"] * 6})
    assert values(load(frame.to_csv(index=False))) == columns(frame)
    frame["n"] = list("uvwxyz")
    assert values(load(frame.to_csv(index=False), quotes="enclosing")) == columns(frame)


NAMES = ["id", "mass, kg", "größe", "#", "# of kids", "#tag", "a b", "x;y", "p|q", 'in "', "v2"]
WORDS = ["red", "dark blue", "Köln", "#big", "a, b", "c;d", 'say "hi"', 'pipe"', '"big', "up\ndown"]
ABOVE = ["", "# note", "# units: cm, kg", "# a, b, c", "#x;y;z", "Results", "Prices, by town"]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    height = draw(st.sampled_from([12, 40, 130]))
    table = {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True)):
        kind = draw(st.sampled_from(["floats", "integers", "labels"]))
        if kind == "labels":
            words = draw(st.lists(st.sampled_from(WORDS), min_size=2, max_size=3, unique=True))
            cells = rng.permutation(np.resize(words, height)).tolist()
        elif kind == "integers":
            cells = rng.integers(-9, draw(st.sampled_from([9, 10**6])), height).tolist()
        else:
            cells = rng.normal(0, 50, height).round(2).tolist()
        gaps = rng.random(height) < draw(st.sampled_from([0, 0, 0.2])) * bool(table)
        table[name] = [None if gap else cell for gap, cell in zip(gaps, cells, strict=True)]
    return table


@st.composite
def files(draw):
    """A table, and a file that holds it."""
    table = draw(tables())
    rows = [list(table), *map(list, zip(*table.values(), strict=True))]
    index = draw(st.sampled_from([None, None, "pandas", "R"]))
    if index:
        rows = [[""] * (index == "pandas") + rows[0], *([n, *r] for n, r in enumerate(rows[1:]))]
    if draw(st.booleans()):
        rows.insert(len(rows) // 2, rows[0] if index != "R" else [])
    above = draw(st.lists(st.sampled_from(ABOVE), max_size=2)) * draw(st.sampled_from([1, 1, 60]))
    below = draw(st.sampled_from([[], ["", "Source: a survey"]]))
    if index != "R" and draw(st.integers(0, 4)) == 0:
        grid = [[line] for line in above] + rows + [[line] for line in below]
        return table, workbook(lambda _, s: [s.write_row(n, 0, row) for n, row in enumerate(grid)])

    separator, end = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n"]))
    gap, mark = (
        draw(st.sampled_from(["", "NA"])),
        draw(st.sampled_from(".," if separator != "," else ".")),
    )
    rows = [
        [
            gap if c is None else str(c).replace(".", mark) if isinstance(c, float) else c
            for c in row
        ]
        for row in rows
    ]
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]))
    text = io.StringIO()
    text.writelines(line + end for line in above)
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(rows)
    text.writelines(line + end for line in below)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return table, text.getvalue().encode(encoding)


@given(files())
def test_a_table_comes_back_or_is_refused(load, case):
    table, content = case
    try:
        found = values(load(content))
    except ValueError as error:
        event("refused", str(error).split(": ")[1][:12])
    else:
        assert found == table


@given(tables(), st.sampled_from(",;\t|"))
def test_a_clean_file_comes_back_or_names_an_option_that_reads_it(load, table, separator):
    frame = pd.DataFrame(table, dtype=object).set_axis(list("abcde")[: len(table)], axis=1)
    content = frame.to_csv(index=False, sep=separator)
    try:
        found = load(content)
    except ValueError as error:
        remedies = {"separator": separator, "quotes": "enclosing"}
        assert any(f"--{option}" in str(error) for option in remedies)
        event("refused")
        found = load(content, **remedies)
    assert values(found) == columns(frame)


@given(tables(), st.sampled_from(",;\t|"))
def test_a_file_with_no_header_or_no_quoting_loses_no_row(load, table, separator):
    words = {"a, b", "c;d", "up\ndown", 'say "hi"'}
    rows = [
        ["other" if c in words else c for c in row] for row in zip(*table.values(), strict=True)
    ]
    lines = [separator.join("" if cell is None else str(cell) for cell in row) for row in rows]
    for header in [], [separator.join("abcde"[: len(table)])]:
        try:
            found = load("\n".join(header + lines)).columns
        except ValueError:
            event("refused")
        else:
            assert [len(column) for column in found.values()] == [len(rows)] * len(table)


def test_row_names_beside_decimal_commas_and_a_name_with_a_comma(load):
    rows = [f"{row};{('red', 'blue')[row % 2]};{row},5" for row in range(12)]
    expected = {"kind, main": ["red", "blue"] * 6, "size": [row + 0.5 for row in range(12)]}
    assert values(load("\n".join(["kind, main;size", *rows]))) == expected
