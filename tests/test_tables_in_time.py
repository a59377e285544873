"""Tables whose rows have an order in time: associations, selection, shares and the report."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regomi
from cases import series
from cases.series import echo
from checks import assert_rare
from regomi._input.options import checked
from regomi._report.findings import Findings
from regomi.series import network


@pytest.fixture(scope="module")
def walks():
    """Unrelated random walks, and a noisy reading of the first."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2020", periods=1_000, name="day")
    table = pd.DataFrame(rng.normal(size=(1_000, 8)).cumsum(axis=0), days, list("abcdefgh"))
    return table.assign(echo=table.a + 3 * rng.normal(size=1_000))


def test_associations_allow_for_memory(walks):
    found, plain = regomi.associations(walks), regomi.associations(walks, time=False)
    is_real = (found.x == "a") & (found.y == "echo")
    assert found.pvalue[is_real].item() < 0.001 < found.pvalue[~is_real].min()
    assert plain.pvalue.median() < 1e-10
    assert "through time" not in set(found["shape"])
    assert found["info"].tolist() == plain["info"].tolist()
    assert found.adjusted.to_numpy() == pytest.approx(stats.false_discovery_control(found.pvalue))


def test_a_time_column_orders_the_rows_and_leaves_the_table(walks):
    shuffled = walks[[*"abcde", "echo"]].reset_index().sample(frac=1, random_state=0)
    found = regomi.associations(shuffled, "a", time="day", given="b").set_index("x").pvalue
    assert set(found.index) == {*"cde", "echo"}
    assert found["echo"] < 0.001 < found.drop("echo").min()


@pytest.mark.parametrize(
    "written",
    [
        lambda days: days.date,
        lambda days: days.to_period("D"),
        lambda days: days.tz_localize("Europe/Berlin"),
        lambda days: pd.Index(days, dtype="timestamp[us][pyarrow]"),
        lambda days: pd.Index(days.date, dtype="date32[pyarrow]"),
    ],
)
def test_times_of_any_kind_are_read_alike_as_an_index_and_as_a_column(walks, written):
    table = walks[["a", "b", "echo"]][:300].drop(walks.index[5:300:9])
    indexed = table.set_axis(written(table.index))
    beside = indexed.reset_index(names="day")
    for call in regomi.associations, network:
        expected = call(table)
        pd.testing.assert_frame_equal(call(indexed), expected)
        pd.testing.assert_frame_equal(call(beside, time="day"), expected)


def test_select_leaves_out_unrelated_walks_and_keeps_a_real_one(walks):
    table = walks.drop(columns="echo")
    assert regomi.select(table, "h").features == []
    assert regomi.select(table[:300], "h", time=False).features
    assert regomi.select(table, table.a + table.h - walks.echo + table.b).features in (
        ["h", "b"],
        ["b", "h"],
    )
    shuffled = table.reset_index().sample(frac=1, random_state=0)
    assert regomi.select(shuffled, "h", time="day").features == []
    with pytest.raises(ValueError, match="time=False"):
        regomi.select(table, "h", weights=np.arange(1_000))


@pytest.mark.parametrize("link", [lambda x: x[0] * x[1] > 0, lambda x: x[0] * x[1] + x[2]])
def test_select_finds_two_slow_features_that_act_only_together(link):
    rng = np.random.default_rng(0)
    x = stats.zscore([series.smooth(rng, 1_000, 10) for _ in range(8)], axis=1)
    y = link(x) + 0.3 * rng.normal(size=1_000)
    assert {0, 1} <= set(regomi.select(x.T, y, time=range(1_000)).features) <= {0, 1, 2}


def test_unrelated_walks_have_no_share_and_no_interactions(walks):
    table = walks[["a", "b", "c", "echo"]][:400]
    shares = regomi.importance(table, "echo", unique=False).set_index("feature")["share"]
    assert shares["a"] > 0 == shares["b"] == shares["c"]
    assert not regomi.interactions(table, "echo")["info"].any()


def test_select_keeps_its_level_on_slow_series():
    kinds = ["AR(1), 0.99", "smooth", "random walk", "smooth, as labels"] * 10
    drawn = zip(
        (series.SERIES[kind] for kind in kinds),
        (np.random.default_rng([0, trial]) for trial in range(40)),
        strict=True,
    )
    tables = [pd.DataFrame({name: draw(rng, 500) for name in "abcdef"}) for draw, rng in drawn]
    assert_rare([bool(regomi.select(table, "a", time=range(500)).features) for table in tables])


@pytest.mark.parametrize("course", [lambda t: t / 300, lambda t: np.sin(t * np.pi / 12)])
def test_a_shared_course_is_a_link_through_time(course):
    steps, (a, b) = np.arange(1_000), np.random.default_rng(0).normal(size=(2, 1_000))
    table = pd.DataFrame({"x": course(steps) + a, "y": course(steps) + b})
    assert regomi.associations(table, time=steps)["shape"].item() == "through time"
    assert regomi.select(table, "y", time=steps).features == ["x"]
    assert regomi.associations(table.assign(y=table.y + a), time=steps)["shape"].item() == "rising"


def test_time_changes_nothing_for_rows_without_memory():
    table = np.random.default_rng(0).normal(size=(1_000, 4)).cumsum(axis=1)
    np.testing.assert_equal(
        regomi.associations(table, time=range(1_000)), regomi.associations(table)
    )


@pytest.mark.parametrize("command", [["pairs"], ["rank", "--target", "h"]])
def test_a_file_in_the_order_of_its_dates_is_a_time_series(run, walks, command):
    walks.to_csv("walks.csv")

    def least(*options):
        chosen = ["--columns", *"abcdefgh", "--format", "json", *options]
        return min(row["pvalue"] for row in json.loads(run(*command, "walks.csv", *chosen).out))

    assert least("--no-time") < 0.001 < least() == least("--time", "day")


def test_the_select_command_reads_the_dates(run, walks):
    walks[:300].to_csv("walks.csv")
    command = ["select", "walks.csv", "--target", "h", "--columns", *"abcd", "--format", "json"]
    assert json.loads(run(*command).out) == []
    assert json.loads(run(*command, "--no-time").out)


def test_shares_allow_for_time_in_a_report_and_a_command(run, walks):
    table = walks[["a", "b", "c", "echo"]][:300]
    table.to_csv("walks.csv")
    found = json.loads(run("importance", "walks.csv", "--target", "echo", "--format", "json").out)
    assert [row["feature"] for row in found if row["share"] > 0] == ["a"]
    options = checked({})
    shares = Findings(table, "b", None, None, None, options, None).drivers.shares
    assert not any(each.share for each in shares)


def test_the_network_command_reads_the_dates_and_draws(run, tmp_path):
    x, y = echo(600, 2)
    table = pd.DataFrame({"day": pd.bdate_range("2020", periods=600), "x": x, "y": y})
    table.drop(range(0, 600, 7)).to_csv("days.csv", index=False)
    result = run("network", "days.csv", "--level", 0.01, "--format", "json", "--plot", "links.png")
    assert [(row["source"], row["target"], row["lag"]) for row in json.loads(result.out)] == [
        ("x", "y", 2)
    ]
    assert "in the order of day" in result.err
    assert (tmp_path / "links.png").stat().st_size
