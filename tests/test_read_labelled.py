"""Stata, SPSS and SAS files: value labels, codes for missing values, and times."""

import datetime as dt
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from cases.files import stored, values

AGREE = {1: "Disagree", 2: "Neutral", 3: "Agree"}
WRITERS = ["dta", "sav", "por", "sas7bdat", "xport"]


@pytest.mark.parametrize("writer", WRITERS)
def test_numbers_and_text_with_gaps(load, writer):
    columns = {"X": [1.5, None, -3.0], "TOWN": ["Leeds", None, "York"]}
    assert values(load(stored(writer, columns))) == columns


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_what_pandas_writes_for_stata(load, version):
    sizes = pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered=True)
    days = [dt.datetime(1959, 12, 31), None, dt.datetime(2026, 2, 3)]
    frame = pd.DataFrame({"size": sizes, "day": days, "mass": np.float32([0.1, 2, 3])})
    table = load(
        lambda path: frame.to_stata(
            path, version=version, write_index=False, convert_dates={"day": "td"}
        )
    )
    assert values(table) == {"size": ["L", None, "S"], "day": days, "mass": frame["mass"].tolist()}
    assert table.columns["size"].dtype == pl.Enum(["S", "M", "L"])
    assert table.columns["mass"].dtype == pl.Float32


def test_a_packed_file(load, tmp_path):
    stored("sav", {"x": [1.0, 2.0]}, compress=True)(path := tmp_path / "table")
    assert values(load(gzip.compress(path.read_bytes()))) == {"x": [1, 2]}


def test_spss_says_which_labels_have_an_order_and_which_codes_are_missing(load):
    columns = {"trust": [3.0, 8, 1, 9], "region": [2.0, 1, 3, 2], "sex": ["f", "m", "u", "f"]}
    labels = {
        "trust": AGREE | {8: "Unsure"},
        "region": {1: "North", 2: "South", 3: "South"},
        "sex": {"f": "Female", "m": "Male"},
    }
    table = load(
        stored(
            "sav",
            columns,
            variable_value_labels=labels,
            missing_ranges={"trust": [{"lo": 8, "hi": 9}], "sex": ["u"]},
            variable_measure={"trust": "ordinal", "region": "nominal"},
        )
    )
    assert values(table) == {
        "trust": ["Agree", None, "Disagree", None],
        "region": ["South (2)", "North (1)", "South (3)", "South (2)"],
        "sex": ["Female", "Male", None, "Female"],
    }
    assert table.columns["trust"].drop_nulls().rank().to_list() == [2, 1]
    assert [line.split(":")[0] for line in table.report[1:]] == ["  ordered labels", "  labels"]


def test_statas_own_missing_values_are_gaps_though_they_have_labels(load):
    write = stored(
        "dta",
        {"trust": pd.Series([1, "a", 3], dtype=object)},
        variable_value_labels={"trust": AGREE | {"a": "Refused"}},
        missing_user_values={"trust": ["a"]},
    )
    assert values(load(write)) == {"trust": ["Disagree", None, "Agree"]}


@pytest.mark.parametrize("writer", ["dta", "sav"])
def test_codes_that_are_not_declared_missing_are_pointed_out(load, writer):
    columns = {"age": [34, 99, 51], "income": [99, 20, 45], "trust": [-9, 1, 3]}
    labels = {"age": {99: "keine Angabe"}, "trust": {-9: "Refused"} | AGREE}
    write = stored(writer, columns, variable_value_labels=labels)
    table = load(write)
    assert values(table) == columns | {"trust": ["Refused", "Disagree", "Agree"]}
    assert table.report[0].endswith("makes a gap): 'keine Angabe', 'Refused'")
    for missing in ["keine Angabe", "Refused"], ["keine Angabe", "-9"]:
        table = load(write, missing=missing)
        assert values(table) == columns | {
            "age": [34, None, 51],
            "trust": [None, "Disagree", "Agree"],
        }
        assert "kept as answers" not in table.report[0]


def test_a_catalog_has_the_labels_of_a_sas_file(load, tmp_path):
    """The catalog was written with ReadStat, and holds AGREE and the text codes $SEX."""
    packed = Path(__file__).parent / "cases" / "formats.sas7bcat.gz"
    (catalog := tmp_path / "formats").write_bytes(gzip.decompress(packed.read_bytes()))
    columns = {"trust": [3.0, 1.0], "sex": ["f", "m"]}
    write = stored("sas7bdat", columns, variable_format={"trust": "AGREE", "sex": "$SEX"})
    assert values(load(write)) == columns
    expected = {"trust": ["Agree", "Disagree"], "sex": ["Female", "Male"]}
    assert values(load(write, catalog=catalog)) == expected
    with pytest.raises(ValueError, match="this is a SAS catalog"):
        load(catalog.read_bytes())


DAY, NOON = dt.datetime(2021, 7, 1), dt.datetime(2021, 7, 1, 12, 30, 15)
SPAN = dt.timedelta(hours=30, seconds=5)
SINCE_1960, SINCE_1582 = dt.datetime(1960, 1, 1), dt.datetime(1582, 10, 14)


@pytest.mark.parametrize(
    ("writer", "forms", "number", "expected"),
    [
        ("dta", "%td %d %tdDD/NN/CCYY %-td", (DAY - SINCE_1960).days, DAY),
        ("dta", "%tc %tC %tcCCYY-NN-DD_HH:MM", 1000 * (NOON - SINCE_1960).total_seconds(), NOON),
        ("dta", "%tm", 12 * 61 + 6, DAY),
        ("dta", "%tq", 4 * 61 + 2, DAY),
        ("dta", "%th", 2 * 61 + 1, DAY),
        ("dta", "%ty %9.0g", 2021, 2021),
        ("sav", "DATE11 ADATE10 SDATE10 QYR8 MOYR8", (DAY - SINCE_1582).total_seconds(), DAY),
        ("sav", "DATETIME20", (NOON - SINCE_1582).total_seconds(), NOON),
        ("sav", "TIME8 DTIME11", SPAN.total_seconds(), SPAN),
        ("sav", "DOLLAR8 WKDAY3 MONTH3", 5, 5),
        ("sas7bdat", "DATE9 YYMMDD10 MONYY7 WORDDATE18 E8601DA10", (DAY - SINCE_1960).days, DAY),
        ("xport", "DATETIME20 E8601DT19", (NOON - SINCE_1960).total_seconds(), NOON),
        ("xport", "TIME8 HHMM5", SPAN.total_seconds(), SPAN),
        ("sas7bdat", "BEST12 DATEGRP TIMEPT", 5, 5),
    ],
)
def test_a_display_format_makes_a_number_a_time(load, writer, forms, number, expected):
    formats = {f"t{at}": form for at, form in enumerate(forms.split())}
    write = stored(
        writer, {name: [float(number), None] for name in formats}, variable_format=formats
    )
    assert values(load(write)) == {name: [expected, None] for name in formats}


def test_statas_weeks_are_even_and_52_to_a_year(load):
    weeks = load(stored("dta", {"t": range(52 * 61 + 1)}, variable_format={"t": "%tw"})).columns[
        "t"
    ]
    assert weeks.diff().drop_nulls().n_unique() == 1
    assert abs(weeks[-1] - dt.datetime(2021, 1, 1)) < dt.timedelta(2)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_that_is_cut_short_is_refused(load, tmp_path, writer):
    stored(writer, {"X": np.arange(3_000.0), "Y": np.arange(3_000.0)})(path := tmp_path / "table")
    with pytest.raises(ValueError, match="cut short"):
        load(path.read_bytes()[: path.stat().st_size // 2 + 3])


def test_a_survey_gives_the_numbers_of_its_clean_table(run):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 90, 400)
    trust = np.digitize(age + rng.normal(0, 15, 400), [45, 65]) + 1.0
    refused = rng.random(400) < 0.1
    frame = pd.DataFrame({"age": age, "trust": np.where(refused, 9, trust), "idle": 1})
    labels = {"trust": AGREE | {9: "Refused"}}
    pyreadstat.write_dta(frame, "survey.dta", variable_value_labels=labels)
    frame.assign(trust=np.where(refused, np.nan, trust)).to_csv("clean.csv", index=False)
    options = ["age", "trust", "--missing", "Refused", "--format", "json"]
    found, clean = (json.loads(run("info", f, *options).out) for f in ("survey.dta", "clean.csv"))
    assert found == clean
    assert (found[0]["n"], found[0]["shape"]) == (400 - refused.sum(), "rising")
