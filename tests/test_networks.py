"""The links among many series, and their picture."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import regomi
from cases import dependence, series
from cases.series import echo
from checks import assert_rare
from regomi.series import network


@pytest.mark.parametrize("kind", ["linear", "curved"])
def test_a_network_is_recovered(kind):
    table, links = series.random_network(np.random.default_rng(0), kind, 4, 4_000)
    assert series.links_of(network(table, level=0.01)) == links


def test_a_link_has_its_size_its_names_and_no_stand_in_for_gaps():
    x, y = series.driven(np.random.default_rng(0), 6_000)
    x, y = dependence.with_gaps(np.random.default_rng(1), np.array([x, y]), 0.1)
    found = network(pd.DataFrame({"x": x, "y": y}), level=0.01, base=2)
    assert series.links_of(found) == {("x", "y", 1), ("y", "y", 1)}
    assert found["info"].is_monotonic_decreasing
    size = found["info"][found.source == "x"].item() * np.log(2)
    assert size == pytest.approx(series.TRANSFER, abs=0.03)


def test_a_link_within_a_step_is_one_row_and_makes_no_lagged_one():
    drive, noise = np.random.default_rng(0).normal(size=(2, 1_000))
    x = series.autoregressive(drive, 0.8)
    table = np.c_[series.autoregressive(0.6 * x + noise, 0.5), x]
    found = network(table, level=0.01)
    assert series.links_of(found) == {(1, 0, 0), (0, 0, 1), (1, 1, 1)}
    assert found["directed"].all()
    assert (1, 0, 1) in series.links_of(network(table, min_lag=1))


def test_a_common_effect_links_no_causes_and_directs_its_links():
    a, b, c, d, e = np.random.default_rng(0).normal(size=(5, 1_000))
    found = network(pd.DataFrame({"c": a + b + c, "a": a, "b": b, "d": d, "e": d + e}), level=0.01)
    assert len(found) == 3
    assert series.links_of(found[found.directed]) == {("a", "c", 0), ("b", "c", 0)}
    assert series.links_of(found[~found.directed]) == {("d", "e", 0)}


def test_trials_may_be_the_first_of_three_axes():
    table = np.array(echo(600, 2)).T
    trials, found = table.reshape(6, 100, 2), network(table, groups=np.arange(6).repeat(100))
    assert (0, 1, 2) in series.links_of(found)
    np.testing.assert_equal(network(trials), found)
    xarray = pytest.importorskip("xarray")
    epochs = xarray.DataArray(trials.swapaxes(1, 2), dims=("epoch", "channel", "time"))
    np.testing.assert_equal(network(epochs), found)


def test_smooth_series_follow_their_own_past_and_not_each_other():
    found = [
        network(np.array([series.smooth(rng, 300) for _ in range(3)]).T)
        for rng in (np.random.default_rng([0, trial]) for trial in range(8))
    ]
    assert_rare([any(links["source"] != links["target"]) for links in found])


def test_a_network_keeps_its_level_over_the_whole_table():
    found = [
        network(rng.normal(size=(150, 6)))["pvalue"]
        for rng in (np.random.default_rng([0, trial]) for trial in range(20))
    ]
    assert_rare(np.array([min(pvalues, default=1) for pvalues in found]) <= 0.05)


def test_short_random_walks_follow_their_own_past_and_not_each_other():
    found = [
        series.links_of(network(rng.normal(size=(300, 4)).cumsum(axis=0)))
        for rng in (np.random.default_rng([0, trial]) for trial in range(10))
    ]
    assert all((own, own, 1) in links for links in found for own in range(4))
    assert_rare([any(source != target for source, target, _ in links) for links in found])


def test_a_network_is_the_same_on_any_threads_or_executor():
    table, _ = series.random_network(np.random.default_rng(0), "linear", 4, 600)
    with ThreadPoolExecutor(2) as executor:
        np.testing.assert_equal(network(table, executor=executor), network(table, workers=1))


def test_the_network_plot_has_an_arrow_for_each_pair_and_keeps_names_as_text():
    links = {
        "source": ["$a$", "$a$", "b"],
        "target": ["b"] * 3,
        "lag": [3, 1, 1],
        "info": [0.1] * 3,
    }
    ax = regomi.plot.network(links, names=["$a$", "b", "c"], ax=Figure().subplots())
    assert len(ax.patches) == 1
    assert [text.get_text() for text in ax.texts][:4] == [r"\$a\$", "b", "c", "1, 3"]
    assert [node.get_mfc() == "white" for node in ax.lines] == [True, False, True]


def test_the_network_plot_dashes_a_link_without_a_direction():
    links = {"source": [0, 1], "target": [1, 2], "lag": [0, 0], "info": [0.1, 0.1]}
    ax = regomi.plot.network(links | {"directed": [True, False]}, ax=Figure().subplots())
    assert sorted(patch.get_linestyle() == "--" for patch in ax.patches) == [False, True]
