"""Sampling weights: an estimate is the population's, and the evidence is the sample's."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import regomi
from cases.surveys import CONDITIONS, DESIGNS, PAIRS, SETS, surveyed
from checks import assert_level, assert_mean, assert_rare
from regomi.sklearn import InformationSelector, MRMRSelector, mutual_info_regression
from strategies import bent, tables

FEWER = settings(max_examples=settings().max_examples // 3)
SEEDS = st.integers(0, 2**32)
LAWS = {**PAIRS, **SETS, **CONDITIONS}


def everything(table, weights):
    """The answers of every kind of estimator and test, or None if the rows are too few."""
    options = {"weights": weights, "nan_policy": "value"}
    a, b, c = table.T
    try:
        return np.r_[
            regomi.pairwise(table, **options)[np.triu_indices(3, 1)],
            regomi.total_correlation(table, **options),
            regomi.mutual_info(a, b, given=c, **options),
            regomi.mutual_info(table[:, :2], c, **options),
            regomi.causal.pvalue(a, b, **options),
            regomi.causal.pvalue(a, b, c, **options),
        ]
    except ValueError as error:
        assert "rows" in str(error)
        return None


def unequal(table, seed):
    return 10 ** np.random.default_rng(seed).random(len(table))


@FEWER
@given(tables(columns=(3, 3)), st.floats(1e-200, 1e200))
def test_equal_weights_change_no_bit(table, weight):
    assert_array_equal(everything(table, np.full(len(table), weight)), everything(table, None))


@FEWER
@given(tables(columns=(3, 3)), SEEDS, st.floats(1e-200, 1e200))
def test_only_the_ratios_matter_and_values_keep_their_bounds(table, seed, factor):
    weights = unequal(table, seed)
    if (found := everything(table, weights)) is not None:
        assert_allclose(everything(table, factor * weights), found, atol=1e-4)
        assert not (found < 0).any()
        assert not (found[-2:] > 1).any()
        assert not (found[:3] > np.log(len(table)) + 1e-9).any()


@FEWER
@given(tables(columns=(3, 3)), SEEDS)
def test_a_zero_drops_its_row(table, seed):
    weights = unequal(table, seed)
    weights[::3] = 0
    kept = weights > 0
    assert_array_equal(everything(table, weights), everything(table[kept], weights[kept]))


@FEWER
@given(tables(columns=(3, 3)), SEEDS)
def test_pairs_and_totals_keep_their_rank_invariance(table, seed):
    if (found := everything(table, weights := unequal(table, seed))) is not None:
        assert_array_equal(everything(bent(table, seed), weights)[:4], found[:4])


@pytest.mark.parametrize("name", LAWS)
def test_an_estimate_is_that_of_the_population(name):
    (draw, truth), rng, found = LAWS[name], np.random.default_rng(0), []
    for design in [*DESIGNS] * 2:
        (x, y, z), weights = surveyed(draw, design, 2000, rng)
        found.append(
            regomi.mutual_info(x, y, given=z if name in CONDITIONS else None, weights=weights)
        )
    assert_mean(found, truth, bias=0.02)


def test_totals_two_sets_and_entropies_are_those_of_the_population():
    def draw(n, rng):
        table = rng.normal(size=(n, 4)).cumsum(axis=1)
        return table[:, :2], table[:, 2:], table[:, 0]

    rng, found = np.random.default_rng(0), []
    for _ in range(6):
        (x, y, _), weights = surveyed(draw, "by both", 1000, rng)
        found.append([
            regomi.total_correlation(np.c_[x, y], weights=weights),
            regomi.mutual_info(x, y, weights=weights),
            regomi.entropy(np.c_[x[:, 0], y[:, 0]], weights=weights),
        ])  # fmt: skip
    truths = np.log(24) / 2, np.log(3) / 2, np.log(2 * np.pi * np.e) + np.log(2) / 2
    for values, truth in zip(np.transpose(found), truths, strict=True):
        assert_mean(values, truth, bias=0.02)


def test_labels_agree_with_their_weighted_table():
    rng, n = np.random.default_rng(0), 20_000
    x = rng.integers(4, size=n)
    y, weights = (x + rng.integers(2, size=n)) % 3, rng.lognormal(x)
    table = pd.crosstab(x, y, weights, aggfunc="sum").fillna(0).to_numpy()
    entropies = [stats.entropy(own) for own in (table.sum(0), table.sum(1), table.ravel())]
    found = regomi.mutual_info(x.astype(str), y.astype(str), weights=weights, clip=False)
    # Chance gives half the degrees of freedom over the effective rows.
    chance = 3 * (weights @ weights) / weights.sum() ** 2
    assert found == pytest.approx(entropies[0] + entropies[1] - entropies[2], abs=chance)
    assert regomi.entropy(x.astype(str), weights=weights) == pytest.approx(entropies[1])


def test_a_downsampled_class_that_is_weighted_back_gives_the_whole_table_s_ranking():
    rng, n = np.random.default_rng(0), 200_000
    table = rng.normal(size=(n, 5))
    label = rng.random(n) < special.expit(table @ [0.3, 1.2, 0.0, 0.9, 0.6] - 5.5)
    kept = label | (rng.random(n) < 0.01)
    weights = np.where(label, 1, 100)[kept]
    whole, found = (
        regomi.scores(table, label),
        regomi.scores(table[kept], label[kept], weights=weights),
    )
    assert np.argsort(found).tolist() == np.argsort(whole).tolist() == [2, 0, 4, 3, 1]
    assert found[1] == pytest.approx(whole[1], rel=0.2)
    assert set(regomi.select(table[kept], label[kept], weights=weights).features) == {0, 1, 3, 4}


@pytest.mark.parametrize("n_resamples", [0, 99])
@pytest.mark.parametrize("name", ["independent", "a straight cause, and no link"])
def test_a_link_that_only_the_sampling_made_keeps_the_level(name, n_resamples):
    def found(rng):
        (x, y, z), weights = surveyed(LAWS[name][0], "by both", 400, rng, spread=30)
        held = z if name in CONDITIONS else None
        return regomi.causal.pvalue(x, y, held, weights=weights, n_resamples=n_resamples, workers=1)

    assert_level([found(rng) for rng in map(np.random.default_rng, range(600))])


def test_selection_takes_nothing_that_only_the_sampling_linked():
    def found(rng):
        (x, y, z), weights = surveyed(PAIRS["independent"][0], "by both", 300, rng)
        return bool(regomi.select(np.c_[x, z, rng.random(len(x))], y, weights=weights).features)

    assert_rare([found(rng) for rng in map(np.random.default_rng, range(150))])


def test_every_way_to_pass_a_table_gives_the_same():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.3, size=(600, 3)).cumsum(axis=1) * rng.random((600, 1)).round(1)
    weights = rng.integers(4, size=600)
    frame = pd.DataFrame(counts, columns=list("abc")).assign(w=weights)
    expected = regomi.scores(counts[:, :2], counts[:, 2], weights=weights)
    assert_array_equal(regomi.scores(frame, "c", weights="w"), expected)
    assert_array_equal(
        regomi.scores(sparse.csc_array(counts[:, :2]), frame.c, weights=frame.w), expected
    )
    assert_array_equal(
        regomi.scores(frame, "c", weights="w", executor=ThreadPoolExecutor(1)), expected
    )
    rows = regomi.associations(frame, "c", weights="w").sort_values("x")
    assert_array_equal(rows["info"], expected)
    assert set(rows["n"]) == {np.count_nonzero(weights)}


def test_copies_of_weighted_rows_change_nothing():
    rng = np.random.default_rng(0)
    table, weights = rng.normal(size=(400, 3)).cumsum(axis=1), 1 + 9 * rng.random(400)
    twice = everything(np.tile(table, (2, 1)), np.tile(weights, 2))
    assert_allclose(twice, everything(table, weights), atol=1e-4)


@pytest.mark.parametrize(
    ("value", "fault"), [(-1, "negative"), (np.inf, "infinite"), (None, "missing")]
)
def test_a_bad_weight_is_named(value, fault):
    with pytest.raises(ValueError, match=f"row 7, from 0, is {fault}"):
        regomi.mutual_info(range(20), range(20), weights=[1.0] * 7 + [value] + [2.0] * 12)


def test_what_takes_no_weights_says_so():
    x, y, weights = np.random.default_rng(0).random((3, 100))
    for options in {"method": "paper"}, {"graph": "tsp"}, {"graph": "kmst", "keep": 0.9}:
        with pytest.raises(ValueError, match="weights need"):
            regomi.mutual_info(x, y, weights=weights, **options)
    with pytest.raises(TypeError, match="labels"):
        regomi.mutual_info(x, y, weights=["a", "b"] * 50)
    with pytest.raises(ValueError, match="all are zero"):
        regomi.entropy(x, weights=0 * weights)


@pytest.fixture(scope="module")
def survey():
    """Only the sampling links `made` with `y`, and `true` has a correlation of 0.45 with it."""

    def draw(n, rng):
        made, true, noise = rng.normal(size=(3, n))
        return made, true + 2 * noise, true

    (made, y, true), weights = surveyed(draw, "by both", 800, np.random.default_rng(0))
    return pd.DataFrame({"made": made, "true": true, "y": y, "w": weights})


def test_scikit_learn_routes_the_weights(survey):
    table, y = survey[["made", "true"]], survey.y
    assert mutual_info_regression(table, y).argmax() == 0
    assert mutual_info_regression(table, y, sample_weight=survey.w).argmax() == 1
    assert MRMRSelector(1).fit(table, y, sample_weight=survey.w).order_.tolist() == [1]
    with sklearn.config_context(enable_metadata_routing=True):
        steps = InformationSelector(level=0.001), LinearRegression()
        pipeline = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
        assert pipeline.fit(table, y, sample_weight=survey.w)[0].order_.tolist() == [1]


def test_shares_and_the_report_are_those_of_the_population(survey):
    shares = regomi.importance(survey, "y", weights="w").set_index("feature")["share"]
    noise = 4 / np.sqrt(800)
    assert shares["true"] == pytest.approx(np.log(1.25) / 2, abs=0.45 * noise)
    assert abs(shares["made"]) < noise**2
    page = regomi.report(survey, "y", weights="w").html
    assert "The rows are weighted" in page
    assert page.index("true") < page.index("made")


def test_the_commands_take_a_column_of_weights(survey, run):
    survey.to_csv("survey.csv", index=False)
    found = run("rank", "survey.csv", "--target", "y", "--weights", "w", "--format", "json")
    rows = json.loads(found.out)
    assert [row["x"] for row in rows] == ["true", "made"]
    assert rows[0]["info"] == pytest.approx(
        regomi.mutual_info(survey.true, survey.y, weights=survey.w)
    )
    assert "weighted by w" in found.err
    for command in "select", "importance", "interactions", "report":
        assert run(command, "survey.csv", "--target", "y", "--weights", "w").status == 0
    for command in ["pairs"], ["entropy"], ["info", "made", "y"]:
        assert run(command[0], "survey.csv", *command[1:], "--weights", "w").status == 0
    assert "takes no --weights" in run("network", "survey.csv", "--weights", "w").err


def test_two_samples_of_one_population_differ_only_without_their_weights(run):
    def drawn(rng, shift=0.0):
        (x, y, z), weights = surveyed(PAIRS["Gaussian, 0.3"][0], "by x", 300, rng, spread=30)
        plain = np.transpose(PAIRS["Gaussian, 0.3"][0](300, rng))
        tables = np.c_[x, y + shift, z, 7 * weights], np.c_[plain, np.ones(300)]
        return [pd.DataFrame(table, columns=list("xyzw")) for table in tables]

    pairs = [drawn(rng) for rng in map(np.random.default_rng, range(60))]
    assert_rare([regomi.compare(a, b, weights="w").pvalue <= 0.05 for a, b in pairs])
    assert regomi.compare(*(own[list("xyz")] for own in pairs[0])).pvalue < 1e-6
    a, b = drawn(np.random.default_rng(0), shift=1.0)
    found = regomi.compare(a, b, weights="w")
    assert found.selected[0] == found.columns["column"][0] == "y"
    a.to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)
    assert "them apart: 'y'" in run("compare", "a.csv", "b.csv", "--weights", "w").out
