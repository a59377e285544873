"""`compare`: the Jensen-Shannon divergence of two tables, and its test."""

import html
import json
import pickle
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import regomi
from cases.rows import COPIES, panel


def shifted_divergence(shift):
    grid = np.linspace(-10, 15, 5_000)
    return jensenshannon(stats.norm.pdf(grid), stats.norm.pdf(grid, shift)) ** 2


@pytest.mark.parametrize("sizes", [(4_000, 4_000), (3_000, 30_000), (5_000, 3_000)])
def test_it_is_the_divergence_of_tables_of_one_size(sizes):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(n, 3)) for n in sizes)
    found = regomi.compare(a, b + np.array([0, 1.2, 0.9]))
    assert found.info == pytest.approx(shifted_divergence(1.5), abs=0.02)
    assert found.columns["column"].tolist() == [1, 2, 0]
    truth = [shifted_divergence(shift) for shift in (1.2, 0.9, 0)]
    assert found.columns["info"] == pytest.approx(truth, abs=0.02)
    assert (sorted(found.selected), found.pvalue < 1e-9) == ([1, 2], True)


def test_the_ends_of_the_scale():
    a = np.random.default_rng(0).random((500, 2))
    same, apart = regomi.compare(a, a), regomi.compare(a, a + 2, base=2)
    assert (same.info, same.score, same.pvalue, same.selected) == (0, 0, 1, [])
    assert (apart.info, apart.score) == pytest.approx((1, 1), abs=0.02)
    assert apart.unit == "bits"


def test_a_changed_correlation_shows_in_no_column_but_in_the_whole():
    a, b = np.random.default_rng(0).normal(size=(2, 2_000, 20))
    b[:, 11] = 0.5 * b[:, 3] + np.sqrt(0.75) * b[:, 11]
    found = regomi.compare(a, b)
    assert found.pvalue < 1e-6 < found.columns["pvalue"].min()
    assert sorted(found.selected) == [3, 11]


def test_a_change_in_the_share_of_gaps():
    rng = np.random.default_rng(0)
    a, b = (np.where(rng.random(5_000) < p, np.nan, rng.normal(size=5_000)) for p in (0.1, 0.4))
    truth = jensenshannon([0.1, 0.9], [0.4, 0.6]) ** 2
    assert regomi.compare(a, b).info == pytest.approx(truth, abs=0.01)
    assert regomi.compare(a, b, nan_policy="omit").info < 0.005
    with pytest.raises(ValueError, match="missing"):
        regomi.compare(a, b, nan_policy="raise")


def copied(rng):
    a, b = (rng.normal(size=(150, 3))[COPIES["joined with 1 to 12 copies"](rng, 150)] for _ in "ab")
    return regomi.compare(a, b)


def panels(rng):
    (*a, first), (*b, second) = panel(rng, people=60), panel(rng, people=60)
    return regomi.compare(np.transpose(a), np.transpose(b), groups=(first, second + 60))


@pytest.mark.parametrize("trial", [copied, panels])
def test_copies_and_groups_are_no_evidence(trial):
    alarms = sum(trial(np.random.default_rng(seed)).pvalue <= 0.05 for seed in range(30))
    assert alarms <= stats.binom.ppf(0.999, 30, 0.05)


KINDS = {
    "pandas": lambda frame: frame,
    "categories": lambda frame: frame.astype({"suit": "category"}),
    "ordered": lambda frame: frame.assign(suit=pd.Categorical(frame.suit, ordered=True)),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("first", KINDS)
@pytest.mark.parametrize("second", ["ordered", "polars"])
def test_columns_match_by_name_and_labels_by_value(first, second):
    a = pd.DataFrame({"suit": ["a", "b", "c", None] * 500, "size": np.arange(2_000)})
    b = pd.DataFrame({"size": np.arange(2_000.0), "suit": ["d", "c", "b", None] * 500})
    rows = regomi.compare(KINDS[first](a), KINDS[second](b), base=2).columns
    assert np.asarray(rows["column"]).tolist() == ["suit", "size"]
    assert np.asarray(rows["info"]) == pytest.approx([0.25, 0], abs=0.01)


def test_large_integers_and_dates_are_not_rounded():
    steps = np.arange(200)
    for start in 2**62, np.datetime64("2026-01-01", "ns"):
        assert regomi.compare(start + steps, start + steps + 200).score > 0.98


@pytest.mark.parametrize(
    ("b", "keywords", "message"),
    [
        ({"x": range(9), "z": range(9)}, {}, "a has 'y' in excess"),
        ({"x": range(9), "y": list("abcdefghi")}, {}, "'y' holds numbers in a, but labels in b"),
        ({"x": range(3), "y": range(3)}, {}, "5 rows, and b has 3"),
        ({"x": range(9), "y": range(9)}, {"groups": np.arange(9)}, "or a pair"),
        ({"x": range(9), "y": range(9)}, {"groups": (range(9), range(8))}, "its groups have 8"),
    ],
)
def test_errors_name_their_cause(b, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        regomi.compare(pd.DataFrame({"x": range(9), "y": range(9)}), pd.DataFrame(b), **keywords)


def test_the_command(run):
    a, b = (
        pd.DataFrame(np.random.default_rng(seed).normal(size=(300, 2)), columns=["^x.*$", "y"])
        for seed in (0, 1)
    )
    a, b = a.round(6).assign(id=np.arange(300) // 2), b.round(6).assign(id=np.arange(300) // 2)
    b["y"] += 1
    a.assign(extra=1).to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)
    result = run("compare", "a.csv", "b.csv", "--groups", "id", "--format", "json")
    whole, first, second = json.loads(result.out)
    found = regomi.compare(a, b, groups="id")
    assert (whole["column"], whole["info"], whole["pvalue"]) == (None, found.info, found.pvalue)
    assert (first["column"], first["selected"], second["selected"]) == ("y", True, False)
    assert "Only in a.csv, and left out: 'extra'" in result.err
    assert "tell them apart: 'y'" in run("compare", "a.csv", "b.csv", "--plot", "p.png").out
    assert Path("p.png").stat().st_size
    assert "told from noise" in run("compare", "b.csv", "b.csv").out
    assert "is an input" in run("compare", "a.csv", "b.csv", "-o", "b.csv").err


def test_the_command_with_a_target_and_a_page(run):
    for name, table in zip("ab", with_target(0, slope=-1), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    result = run("compare", "a.csv", "b.csv", "--target", "y", "-o", "drift.html")
    assert "y, given them" in result.out
    assert "The way 'y' follows them has changed" in result.out
    assert "follows them has changed" in Path("drift.html").read_text("utf-8")
    rows = json.loads(run("compare", "a.csv", "b.csv", "--target", "y", "--format", "json").out)
    assert [row["column"] for row in rows[:3]] == [None, "y", "u"]
    assert rows[2]["gain"] == pytest.approx(shifted_divergence(1), abs=0.04)
    assert "no folder" in run("compare", "a.csv", "b.csv", "-o", "nowhere/drift.html").err


TENTHS = np.random.default_rng(0).integers(1, 60, 1_000)
THIRDS = TENTHS / 3
STORED = {
    "float32": (TENTHS / 10, np.float32(TENTHS / 10)),
    "float16": (THIRDS, np.float16(THIRDS)),
    "float32, widened again": (THIRDS, np.float32(THIRDS).astype(float)),
    "float32, written out": (THIRDS, np.float32(THIRDS).astype(str).astype(float)),
    "computed in float32": (TENTHS / 10, np.float32(TENTHS) * np.float32(0.1)),
    "large integers in float32": (TENTHS * 10**9 + 1, np.float32(TENTHS * 10**9 + 1)),
    "15 digits": (THIRDS, [float(f"{value:.15g}") for value in THIRDS]),
    "decimals": (TENTHS / 10, [Decimal(int(k)) / 10 for k in TENTHS]),
    "decimals and float32": (np.float32(TENTHS / 10), [Decimal(int(k)) / 10 for k in TENTHS]),
    "text": (np.float32(TENTHS / 10), [f"{k / 10}" for k in TENTHS]),
    "a running sum": (TENTHS / 10, np.full(60, 0.1).cumsum()[TENTHS - 1]),
    "terms that cancel": ((TENTHS % 3) / 10, (TENTHS % 3) / 10 + 0.1 + 0.2 - 0.3),
}
CHANGED = {
    "a shift of 1e-11": (TENTHS / 10, TENTHS / 10 + 1e-11),
    "the same of whole numbers": (TENTHS, TENTHS + 1e-11),
    "the same of quarters": (TENTHS / 4, TENTHS / 4 + 1e-11),
    "a shift of float32": (TENTHS / 10, np.float32(TENTHS / 10 + 1e-4)),
    "rounding to six places": (THIRDS, THIRDS.round(6)),
    "tiny values beside large": tuple(np.where(TENTHS < 20, p, THIRDS) for p in (1e-30, 1e-20)),
    "neighbours in float32": (np.float32(TENTHS % 2 + 8e6), np.float32(TENTHS % 2 + 8e6 + 1)),
}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("how", STORED)
def test_storage_is_no_drift(how, kind):
    a, b = (kind({"x": values}) for values in STORED[how])
    found = regomi.compare(a, b)
    assert (found.info, found.pvalue, regomi.compare(b, a).pvalue) == pytest.approx((0, 1, 1), 1e-3)


@pytest.mark.parametrize("how", CHANGED)
def test_a_real_change_shows_however_small(how):
    found = regomi.compare(*CHANGED[how])
    assert (found.pvalue < 1e-9, found.selected) == (True, [0])


def test_a_change_in_rounding_among_other_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 1_000, 5))
    b[:, 3] = b[:, 3].round(2)
    found = regomi.compare(a, b)
    assert (found.pvalue < 1e-9, found.selected) == (True, [3])
    assert "distinct values" in found.html


def test_a_shift_that_is_spread_over_many_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 400, 200))
    found = regomi.compare(a, b + 0.08)
    assert found.pvalue < 0.005 < found.columns["adjusted"].min()


def test_a_thin_shift_counts_beside_a_column_that_stands_out():
    a, b = np.random.default_rng(0).normal(size=(2, 1_500, 101))
    found = regomi.compare(a, b + np.r_[0.6, [0.1] * 100])
    assert found.info == pytest.approx(shifted_divergence(np.hypot(0.6, 1)), abs=0.035)


def test_a_small_new_cluster_that_no_column_shows():
    a, b = np.random.default_rng(0).normal(size=(2, 1_000, 10))
    b[:40] = 0.7 + 0.1 * b[:40]
    b[40:80] = -0.7 + 0.1 * b[40:80]
    assert regomi.compare(a, b).pvalue < 1e-4


def test_ties_between_labels_and_neighbours_favour_neither_table():
    def trial(rng):
        a, b = (pd.DataFrame(rng.integers([150, 2], size=(150, 2))).astype({0: str}) for _ in "ab")
        return regomi.compare(a, b).pvalue <= 0.05

    alarms = sum(trial(np.random.default_rng(seed)) for seed in range(40))
    assert alarms <= stats.binom.ppf(0.999, 40, 0.05)


def test_the_culprit_has_the_gain_and_its_echo_has_none():
    a, b = np.random.default_rng(0).normal(size=(2, 9_000, 4))
    b += [1.5, 0, 0.5, 0]
    for table in a, b:
        table[:, 1] += table[:, 0]
    found = regomi.compare(a, b)
    first, both = shifted_divergence(1.5), shifted_divergence(np.hypot(1.5, 0.5))
    assert found.selected == [0, 2]
    assert found.gains == pytest.approx([first, both - first], abs=0.015)
    assert found.gains.sum() == pytest.approx(found.info, abs=0.01)


def with_target(seed, slope=1, rows=(1_000, 1_000)):
    """u moves by one deviation, and v's slope goes from 1 to `slope`."""
    rng = np.random.default_rng(seed)
    for size, shift, own in zip(rows, (0, 1), (1, slope), strict=True):
        u, v, noise = rng.normal(size=(3, size))
        yield pd.DataFrame({"u": u + shift, "v": v, "y": u + shift + own * v + noise})


def test_features_that_move_leave_the_relation_alone():
    found = [regomi.compare(*with_target(seed, rows=(300, 300)), target="y") for seed in range(20)]
    assert max(each.pvalue for each in found) < 1e-9
    assert sum(each.relation.pvalue <= 0.05 for each in found) <= stats.binom.ppf(0.999, 20, 0.05)
    assert np.mean([each.relation.info for each in found]) < 0.005
    assert sorted(found[0].columns["column"]) == ["u", "v"]


@pytest.mark.parametrize("rows", [(2_000, 2_000), (1_500, 3_000)])
def test_a_changed_slope_has_its_information(rows):
    u, v, noise = np.random.default_rng(1).normal(size=(3, 200_000))
    # In the first table: the log-odds of the second, from the features and with the target too.
    before = u - 0.5
    after = before + (noise**2 - (noise + v) ** 2) / 2
    # The change is its own mirror image, so the second table's losses are the first's.
    truth = np.mean(np.logaddexp(0, before) - np.logaddexp(0, after))
    a, b = with_target(0, slope=0, rows=rows)
    b.loc[:99, "y"] = np.nan
    found = regomi.compare(a[["u", "v"]], b[["u", "v"]], target=(a.y, b.y))
    assert found.relation.pvalue < 1e-9
    assert found.relation.info == pytest.approx(truth, abs=0.025)


def test_a_table_without_the_target_is_named():
    a, b = with_target(0)
    with pytest.raises(ValueError, match="5 rows with the target, and b has 0"):
        regomi.compare(a, b.assign(y=np.nan), target="y")


def test_the_page_has_the_changes_and_keeps_names_as_text(tmp_path):
    names = ["<b id=planted>", "{{ 7 * 7 }}", "w" * 300, "idle"]
    tables = np.random.default_rng(0).normal(size=(2, 1_000, 4))
    a, b = (pd.DataFrame(values, columns=names) for values in tables)
    b[names[2]] = 0.8 * b[names[1]] + 0.6 * b[names[2]]
    a[names[0]], b[names[0]] = (np.where(t[names[0]] > 0, "</svg><u>", "p") for t in (a, b - 1))
    found = pickle.loads(pickle.dumps(regomi.compare(a, b)))
    found.save(path := tmp_path / "drift.html")
    page = path.read_text("utf-8")
    changed, joint = (
        re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]
        for name in ("changed", "joint")
    )
    assert "&lt;b id=planted&gt;" in changed
    assert "&lt;/svg&gt;&lt;u&gt;" in changed
    assert "{{ 7 * 7 }}" in joint
    assert "idle" not in changed + joint
    assert "<b id=planted>" not in page == found.html
    assert html.escape(page) in found._repr_html_()
    assert "no more than chance" in regomi.compare(tables[0], tables[0]).html
