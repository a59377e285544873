"""What the report finds, and what it sets apart. `test_report_browser` looks at the page."""

import re
from html import unescape
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import expit
from scipy.stats import entropy

import regomi
from cases.leaks import PLANTED
from cases.real import penguins_file
from regomi._input.options import checked
from regomi._input.samples import read
from regomi._report.drivers import thinned
from regomi._report.findings import Findings
from regomi._show.variables import Variable


def text(page, section):
    """A section's words, with a line for each item, caption or row."""
    [body] = re.findall(rf'<section id="{section}".*?</section>', page.html, re.DOTALL) or [""]
    lines = re.split(r"<(?:li|figcaption|tr|p|div)\b[^>]*>", body.replace("<wbr>", ""))
    return [" ".join(unescape(re.sub(r"<[^>]*>", " ", line)).split()) for line in lines]


def test_what_only_restates_is_set_apart():
    rng = np.random.default_rng(0)
    celsius, noise = rng.normal(size=(2, 600))
    town = rng.integers(30, size=600)
    table = pd.DataFrame(
        {
            "row": np.arange(600),
            "key": [f"k{at}" for at in rng.permutation(600)],
            "celsius": celsius,
            "cold": -celsius,
            "rounded": celsius.round(1),
            "town": town.astype(str),
            "code": [f"t{99 - each}" for each in town],
            "region": (town % 4).astype(str),
            "one": 1,
            "none": np.nan,
            "bowl": celsius**2 + 0.3 * noise,
        }
    )
    page = regomi.report(table)
    assert set(text(page, "apart")[2:]) == {
        "row numbers the rows",
        "key has another label in each row",
        "cold is a copy of celsius",
        "code is a copy of town",
        "one has one value",
        "none is empty",
        "rounded follows from celsius",
        "region follows from town",
    }
    pairs = {line for line in text(page, "pairs") if re.fullmatch(r"\w+ and \w+", line)}
    assert pairs == {"celsius and bowl", "rounded and bowl"}


def listed(table, target):
    """The reason for each leak, by the names of its columns."""
    with mock.patch("regomi._report.findings.drivers"):
        found = Findings(table, target, None, None, None, checked({}), None)
    return {" ".join(sorted(leak.names)): leak.verb for leak in found.leaks}


def test_leaks_are_named_and_left_out_of_the_rest():
    rng = np.random.default_rng(0)
    a, b, idle, noise = rng.normal(size=(4, 600))
    price = np.exp(2 * a + b + noise)
    table = pd.DataFrame({"a": a, "b": b, "idle": idle, "price": price, "tax": np.log(price)})
    table["asked"] = np.where(rng.random(600) < 0.5, price, np.exp(idle))
    table["refund"] = np.where(price > 1, rng.random(600), np.nan)
    page = regomi.report(table.sort_values("price").assign(row=range(600)), "price")
    assert {line.split()[0] for line in text(page, "leaks")[2:6]} == {
        "tax",
        "asked",
        "refund",
        "row",
    }
    assert "Leaks aside, a by itself has the strongest link to price" in text(page, "opening")[1]


@pytest.mark.parametrize(("rows", "rate"), [(8_000, 0.005), (2_000, 0.05), (600, 0.5)])
@pytest.mark.parametrize("kind", PLANTED)
def test_a_leak_is_listed_at_any_rate_and_good_features_are_not(kind, rows, rate):
    rng = np.random.default_rng(0)
    is_class = rng.random(rows) < rate
    # Their AUCs are 0.76, 0.86 and 0.96.
    good = {f"good{shift}": rng.normal(size=rows) + shift * is_class for shift in (1, 1.5, 2.5)}
    leak = PLANTED[kind](is_class, rng)
    assert list(listed(pd.DataFrame(good | leak), is_class)) == [" ".join(sorted(leak))]


def test_a_leak_says_why():
    rng = np.random.default_rng(0)
    is_bad, row = np.arange(2_000) % 10 == 0, np.arange(2_000)
    table = pd.DataFrame({"fee": np.where(row % 20 == 0, 5 + row % 3, 0), "bad": is_bad})
    table["case"] = pd.Series(rng.integers(150, size=2_000).astype(str)).where(
        is_bad & (row < 1500)
    )
    ending = "of the rows with bad = True, and in none of the 1,800 others"
    assert listed(table, "bad") == {
        "fee": f"is 5 to 7 in 50% {ending}",
        "case": f"is known in 75% {ending}",
    }


def test_a_few_columns_that_fix_the_target_are_listed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(500, 8)), columns=list("abcdefgh"))
    table["p"], table["q"] = rng.choice(list("uvwx"), (2, 500))
    for target, names, why in [
        ((table.a + table.b - 2 * table.c).round(2), "a b c", "weighted sum"),
        (table.d / table.e**2, "d e", "product or ratio"),
        (table.f / table.g > 2, "f g", "threshold"),
        (table.p == table.q, "p q", "each combination"),
    ]:
        [(found, reason)] = listed(table, target).items()
        assert (found, why in reason) == (names, True)
    assert listed(table, table.a + table.b + 0.5 * rng.normal(size=500)) == {}


def test_thinning_keeps_rare_classes_and_their_weight():
    labels = np.repeat(["a", "b", "c"], [30_000, 3_000, 60])
    target = Variable("", read(labels, "").sources[0])
    rows, weights = thinned(target, checked({}))
    assert pd.Series(labels[rows]).value_counts().to_dict() == {"a": 2_470, "b": 2_470, "c": 60}
    assert pd.Series(weights).groupby(labels[rows]).sum().round().tolist() == [30_000, 3_000, 60]


@pytest.mark.parametrize("code", [lambda at: at, lambda at: 7 * at + 900, "p{}".format])
def test_identifiers_that_repeat_are_set_apart(code):
    rng = np.random.default_rng(0)
    person = np.arange(200).repeat(6)
    traits = rng.normal(size=(200, 3))[person]
    table = pd.DataFrame(traits + rng.normal(size=(1_200, 3)) * [0, 0.3, 0.3], columns=list("abc"))
    table["who"], table["count"] = list(map(code, person)), (40 * table.b + 9 * table.c).round()
    page = regomi.report(table)
    assert [line for line in text(page, "apart") if "identifier" in line] == [
        "who looks like an identifier: 200 values, in 1,200 rows"
    ]
    assert 'groups="who"' in text(page, "opening")[-1]
    assert not any("who" in line for part in ("pairs", "tree", "map") for line in text(page, part))


def test_odd_columns_are_set_apart_with_the_reason():
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    columns = {"a": a, "tags": [[1, 2]] * 40, "b": a + 0.3 * b, "more": [{"k": 1}] * 40}
    for kind in pd.DataFrame, pl.DataFrame, pa.table:
        page = regomi.report(kind(columns), "b")
        assert "tags and more could not be read" in text(page, "opening")[2]
        assert all("lists or dictionaries" in line for line in text(page, "apart")[2:4])
        with pytest.raises(TypeError, match="'tags' must hold single values"):
            regomi.report(kind(columns), "tags")
    page = regomi.report(pd.DataFrame({"a": a, "invoice": [*range(39), "C7"]}))
    assert "with labels such as 'C7'" in text(page, "apart")[2]


def test_the_opening_gives_the_size_and_direction_of_the_effect():
    plan = np.repeat(["monthly", "yearly"], 200)
    left = np.where(np.arange(400) % np.repeat([2, 20], 200) == 0, "yes", "no")
    opening = text(regomi.report(pd.DataFrame({"plan": plan, "left": left}), "left"), "opening")[1]
    assert "left = yes is 50% where plan is monthly , and 5% where it is yearly" in opening


def test_progress_covers_the_whole_job():
    table, calls = np.random.default_rng(0).normal(size=(200, 30)), []
    with mock.patch("regomi._report.findings.drivers", lambda *_: calls.append("model")):
        regomi.report(table, table[:, 0] > table[:, 1], progress=lambda *call: calls.append(call))
    at = calls.index("model")
    done, totals = zip(*calls[:at], *calls[at + 1 :], strict=True)
    assert list(done) == sorted(done)
    assert done[at - 1] < totals[0] / 2
    assert done.count(totals[0]) == len(set(totals)) == 1


def test_shares_and_interactions_leave_the_leaks_out():
    a, b, c, idle, noise = np.random.default_rng(0).normal(size=(5, 1_000))
    y = 2 * c + a * b + 0.5 * noise
    page = regomi.report(pd.DataFrame({"a": a, "b": b, "c": c, "idle": idle, "copy": 2 * y}), y)
    names = [line.split()[0] for line in text(page, "shares") if re.match(r"\w+ [\d.]+%", line)]
    assert (names[0], set(names) - {"idle"}) == ("c", {"a", "b", "c"})
    assert [line for line in text(page, "interactions") if re.fullmatch(r"\w+ and \w+", line)] in (
        ["a and b"],
        ["b and a"],
    )


def test_the_drivers_of_a_rare_class_survive_thinning():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60_000, 3)), columns=["a", "b", "idle"])
    chances = expit(-6 + table.a + table.b)
    page = regomi.report(table, (rng.random(60_000) < chances).rename("fraud"))
    lines = text(page, "shares")
    assert {line.split()[0] for line in lines[4:6]} == {"a", "b"}
    truth = entropy([chances.mean(), 1 - chances.mean()]) - entropy([chances, 1 - chances]).mean()
    # About 400 rows are of the class, which gives a relative standard error of 9%.
    assert float(re.search(r"tell ([\d.]+) nats", lines[1])[1]) == pytest.approx(truth, rel=0.27)


def test_the_tree_is_the_maximum_spanning_tree():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(1_000, 12))
    for at in range(1, 12):
        table[:, at] += table[:, rng.integers(at)]
    tree = minimum_spanning_tree(-np.nan_to_num(regomi.pairwise(table)))
    lines = [re.findall(r"column (\d+)", line) for line in text(regomi.report(table), "tree")]
    drawn = [frozenset(map(int, line)) for line in lines if len(line) == 2]
    assert len(drawn) == 11
    assert set(drawn) == set(map(frozenset, zip(*tree.nonzero(), strict=True)))


def test_every_kind_of_column_is_described_in_every_library():
    steps = np.arange(40)
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(steps, "D"),
            "wait": pd.to_timedelta(steps + steps % 3, "min"),
            "size": pd.Categorical.from_codes(steps // 20, ["small", "large"], ordered=True),
            "suit": ["b", None, "a", "b"] * 10,
            "huge": np.where(steps < 39, steps + steps % 2 * 3.0, np.inf),
            "flag": steps > 9,
        }
    )
    expected = {
        "day dates 40 2026-01-01 to 2026-02-09",
        "suit labels 2 10 b, a",
        "flag yes or no 2 False to True",
        "huge numbers 22 0 to inf",
    }
    for frame in table, pl.from_pandas(table), pa.Table.from_pandas(table):
        lines = text(regomi.report(frame, "wait"), "columns")
        assert expected <= set(lines)
        assert any(re.fullmatch(r"wait durations \d+ 0 s to 40 min", line) for line in lines)
    assert "size ordered labels 2 small to large" in lines


def test_tables_with_nothing_to_find():
    noise = np.random.default_rng(0).normal(size=(50, 3))
    for table in noise, csr_array(noise), np.ones((9, 2)), noise[:, [0, 0]]:
        assert "There are none" in text(regomi.report(table), "pairs")[1]
    assert "No column by" in text(regomi.report(np.ones((50, 2)), noise[:, 0]), "opening")[1]


def test_copies_groups_and_time_are_allowed_for():
    rng = np.random.default_rng(0)
    walks = pd.DataFrame(rng.normal(size=(300, 3)).cumsum(axis=0)).assign(step=range(300))
    assert "3 of 3 pairs" in regomi.report(walks).html
    assert "0 of 3 pairs" in regomi.report(walks, time="step").html
    people = np.repeat(rng.normal(size=(30, 3)), 10, axis=0) + 0.01 * rng.normal(size=(300, 3))
    assert "0 of 3 pairs" in regomi.report(people, groups=np.arange(300) // 10).html
    assert "300 rows repeat" in regomi.report(np.tile(people, (2, 1))).html


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.eye(4)], "5 rows"),
        ([np.arange(9)], "two columns"),
        ([np.eye(9), np.ones(9)], "the target has one value"),
        ([np.eye(9), np.eye(9)], "one column"),
        ([np.ones((9, 2_001))], "over the limit of 2000"),
    ],
)
def test_errors_name_their_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        regomi.report(*arguments)


def test_the_command(run):
    assert "Wrote report.html" in run("report", penguins_file(), "--target", "sex").err
    page = regomi.Page(Path("report.html").read_text("utf-8"))
    first = regomi.scores(pd.read_csv(penguins_file()), "sex").idxmax()
    assert text(page, "ranking")[3] == first
    assert "<h1>penguins.csv</h1>" in page.html
    assert str(penguins_file().parent) not in page.html
    assert run("report", penguins_file(), "--target", "sex", "-o", "-").out == page.html
    assert "is an input" in run("report", "report.html").err
