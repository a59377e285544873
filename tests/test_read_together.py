"""`regomi compare` reads two files as one: the same rows, saved in two ways, don't differ."""

import datetime as dt
import json
from pathlib import Path

import pandas as pd
import pytest

from cases.files import stored

SIZES = {1: "small", 2: "medium", 3: "large"}


def text(*cells):
    return lambda path: pd.DataFrame({"c": cells * 30, "n": 1}).to_csv(path, index=False, sep=";")


def parquet(*cells, dtype=None):
    return pd.DataFrame({"c": pd.Series(cells * 30, dtype=dtype), "n": 1}).to_parquet


def stata(*codes, labels=SIZES):
    return stored("dta", {"c": codes * 30, "n": 1}, variable_value_labels={"c": labels})


@pytest.fixture(params=[("a", "b"), ("b", "a")], ids="".join)
def compare(run, request):
    """The column's score, or the message of a refusal."""

    def compare(a, b, *options):
        a(Path("a"))
        b(Path("b"))
        result = run("compare", *request.param, "--format", "json", "--workers", 1, *options)
        if result.status:
            return result.err
        return next(row["score"] for row in json.loads(result.out) if row["column"] == "c")

    return compare


ORDERED = pd.CategoricalDtype(list(SIZES.values()), ordered=True)
SAME = {
    "case": (text("Male", "Female"), text("male", "FEMALE")),
    "case in categories": (text("Male", "Female"), parquet("male", "female", dtype="category")),
    "words for true": (text("yes", "no"), text("T", "F")),
    "true as 1": (parquet(True, False), text(1, 0)),
    "decimal marks": (text("1,5", "2,25"), text("1.5", "2.25")),
    "a mark that one file settles": (text("1.200", "950"), text("1.200,0", "950")),
    "a mark that one file assumes": (text("1.200", "3.400"), text("1.200,0", "3.400")),
    "a currency left out": (text("$5", "$7"), parquet(5, 7)),
    "dates that one file settles": (
        text(*["01/02/2026"] * 59, "02/02/2026"),
        text(*["01/02/2026"] * 59, "13/02/2026"),
    ),
    "orders of dates": (text("31/01/2026", "01/02/2026"), text("1/31/2026", "2/1/2026")),
    "dates as stamps": (
        text("2026-01-31", "2026-02-01"),
        parquet("2026-01-31", "2026-02-01", dtype="datetime64[ns]"),
    ),
    "times of day": (text("9:05", "5:30 pm"), parquet(dt.time(9, 5), dt.time(17, 30))),
    "minutes that one file settles": (text(*["58:20"] * 60), text(*["58:20"] * 59, "1:02:10")),
    "ordered labels as text": (parquet("small", "large", dtype=ORDERED), text("small", "large")),
    "value labels as text": (stata(1, 3), text("Small", "Large")),
    "value labels as codes": (stata(1, 3), text(1, 3)),
    "labels under other codes": (stata(1, 3), stata(0, 2, labels={0: "small", 2: "large"})),
    "a code with no label": (stata(*[1] * 60), stata(*[1] * 59, 4)),
}
SAME_CODES = {
    "codes made floats": (text("1", "2", ""), text("1.0", "2.0", "")),
    "codes as numbers": (text("1", "2", ""), parquet(1, 2, None)),
    "leading zeros": (text("007", "120"), parquet(7, 120)),
    "value labels as codes": (stata(1, 3), text("1.0", "3.0")),
}


@pytest.mark.parametrize("how", SAME)
def test_storage_is_no_difference(compare, how):
    """Where one row in 60 differs, the score is 0.125. A misread gives over 0.7."""
    assert compare(*SAME[how]) < 0.2


@pytest.mark.parametrize("how", SAME_CODES)
def test_nor_is_the_spelling_of_codes(compare, how):
    assert compare(*SAME_CODES[how], "--nominal", "c") == 0


@pytest.mark.parametrize(
    ("a", "b", "options"),
    [
        (parquet(10, 20), parquet(30, 40), ["--nominal", "c"]),
        (text("1.1", "2.1"), text("1.10", "2.10"), ["--nominal", "c"]),
        (stata(1, 2), stata(1, 2, labels={1: "red", 2: "blue"}), []),
        (parquet(dt.timedelta(1), dt.timedelta(2)), text("", ""), []),
    ],
)
def test_columns_with_no_value_in_common_differ_wholly(compare, a, b, options):
    assert compare(a, b, *options) > 0.95


def test_a_new_answer_makes_labels_of_yes_and_no(compare):
    as_labels = compare(text("p", "q", "p", "q"), text("p", "q", "r", "r"))
    assert compare(text("yes", "no", "yes", "no"), text("yes", "no", "maybe", "maybe")) == as_labels
    assert as_labels > 0.5


@pytest.mark.parametrize(
    ("a", "b", "parts"),
    [
        (text("5 kg", "7 kg"), text("5 lb", "7 lb"), ["is in kg in a", "is in lb in b"]),
        (text("$5", "$7"), text("5 €", "7 €"), ["is in $ in a", "is in € in b"]),
        (text("5%", "7%"), parquet(5, 7), ["is in % in a", "has no unit in b"]),
        (text(1, 2), text("male", "female"), ["numbers in a", "labels in b"]),
        (text("2026-01-31"), parquet(46053), ["dates in a", "numbers in b"]),
        (text(1, 2), text(*range(20), "oops"), ["b: row 22, column 'c': 'oops'"]),
    ],
)
def test_a_refusal_names_both_sides(compare, a, b, parts):
    message = compare(a, b)
    assert all(part in message for part in parts), message


def test_a_column_that_one_file_lacks_is_not_judged(compare):
    def extra(path):
        pd.DataFrame({"c": [1, 2] * 30, "own": [*range(59), "oops"]}).to_csv(path, index=False)

    assert compare(extra, text(1, 2)) == 0
