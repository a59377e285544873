"""`shape` and `plain_score`, on pairs whose kind is planted."""

import json

import numpy as np
import pandas as pd
import pytest

import regomi
from cases.dependence import gaussian
from cases.real import penguins_file
from cases.shapes import PLANTED


def row(x, y, **keywords):
    return regomi.associations(pd.DataFrame({"x": x}), y, **keywords).iloc[0]


@pytest.mark.parametrize("kind", PLANTED)
def test_planted_kinds_are_named_either_way_round(kind):
    shape, draw = PLANTED[kind]
    pairs = [draw(np.random.default_rng(seed), 2_000) for seed in range(10)]
    pairs += [pair[::-1] for pair in pairs if shape != "gaps"]
    found = [row(*pair) for pair in pairs]
    assert np.mean([each["shape"] == shape for each in found]) >= 0.9
    for each in found:
        has_plain = each["shape"] in ("gaps", "equal values", "recurring values")
        assert np.isnan(each.plain_score) != has_plain


def test_plain_scores_are_the_correlation_underneath():
    rng = np.random.default_rng(0)
    x, y = gaussian(rng, 20_000, 0.4)
    equal = row(x, np.where(rng.random(len(x)) < 0.5, x, y))
    is_gap = rng.random(len(x)) < 0.5
    gaps = row(np.where(is_gap, np.nan, x), y + 9 * is_gap)
    # The few rows that share a value of x nearly agree in y.
    value = rng.integers(8_000, size=len(x))
    recurring = row(x[value], y[value] + 0.002 * rng.normal(size=len(x)))
    assert [equal.plain_score, gaps.plain_score] == pytest.approx([0.4, 0.4], abs=0.03)
    assert recurring["shape"] == "recurring values"
    # A table of 20 by 20 bins reads high by Miller's bias for the number of distinct values.
    binned = -np.log(1 - 0.4**2) / 2 + 19**2 / 2 * (1 / 8_000)
    assert recurring.plain_score == pytest.approx(np.sqrt(1 - np.exp(-2 * binned)), abs=0.04)


def test_recurring_values_need_not_fix_a_label():
    """Each time of day serves 8 of 100 airports."""
    rng = np.random.default_rng(0)
    time, airports = rng.integers(500, size=20_000), rng.integers(100, size=(500, 8))
    found = row(time, airports[time, rng.integers(8, size=20_000)].astype(str))
    assert found["shape"] == "recurring values"


def test_noise_has_no_shape_and_a_copy_has_no_plain_score():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    found = regomi.associations(np.c_[x, x, noise])
    assert found["shape"].tolist() == ["equal values", "", ""]
    assert np.isnan(found["plain_score"]).all()


def test_copies_of_rows_are_not_recurring_values():
    x = np.random.default_rng(0).uniform(size=1_000)
    y = np.sin(100 * x) + 0.2 * np.random.default_rng(1).normal(size=1_000)
    assert row(np.tile(x, 3), np.tile(y, 3))["shape"] == "curved"


@pytest.mark.parametrize(("low", "shape"), [(-0.6, "curved"), (-0.2, "rising")])
def test_a_parabola_rises_if_little_of_it_falls(low, shape):
    x = np.random.default_rng(0).uniform(low, 1, 2_000)
    assert row(x, x**2 + 0.1 * np.random.default_rng(1).normal(size=2_000))["shape"] == shape


def test_dates_can_be_equal():
    rng = np.random.default_rng(0)
    due, late = rng.integers(3_000, size=(2, 1_000))
    start = np.datetime64("2020-01-01")
    paid = (start + due + late * (rng.random(1_000) < 0.3)).astype("M8[s]")
    assert row(start + due, paid)["shape"] == "equal values"


@pytest.mark.parametrize("levels", [None, 4])
def test_a_condition_turns_a_trend_round(levels):
    rng = np.random.default_rng(0)
    z = rng.normal(size=1_000) if levels is None else rng.integers(levels, size=1_000)
    x, y = gaussian(rng, 1_000, -0.6) + 3 * z
    assert (row(x, y)["shape"], row(x, y, given=z)["shape"]) == ("rising", "falling")


def test_the_commands_show_shapes(run):
    columns = "flipper_length_mm", "bill_depth_mm"
    assert "falling" in run("info", penguins_file(), *columns).out
    within = run("info", penguins_file(), *columns, "--given", "species", "--format", "json")
    assert json.loads(within.out)[0]["shape"] == "rising"
    x, y = PLANTED["equal in some rows"][1](np.random.default_rng(0), 500)
    pd.DataFrame({"a": x, "b": y}).to_csv("t.csv", index=False)
    assert f"equal values ({row(x, y).plain_score:.2f})" in run("pairs", "t.csv").out
