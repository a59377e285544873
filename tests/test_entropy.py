"""Entropy against closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import regomi
from cases import pairs as truths
from cases.pairs import equicorrelation

ORDERS = [0.5, 0.8, 1]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("dim", [1, 2, 5, 10])
def test_shannon_entropy_of_gaussian_and_uniform_data(rng, dim):
    covariance = 9 * equicorrelation(dim, 0.5)
    bells = np.array([truths.gaussian(rng, 4000, covariance) for _ in range(10)])
    assert abs(regomi.entropy(bells).mean() - truths.gaussian_entropy(covariance)) < 0.05
    assert abs(regomi.entropy(3 * rng.random((10, 4000, dim))).mean() - dim * np.log(3)) < 0.05


@pytest.mark.parametrize("graph", ["knn", "mst", "tsp"])
def test_renyi_entropy_on_every_graph(rng, graph):
    covariance = np.array([[7.0, 2], [2, 1]])
    bells = np.array([truths.gaussian(rng, 4000, covariance) for _ in range(8)])
    known = [truths.gaussian_entropy(covariance, alpha) for alpha in ORDERS]
    assert_allclose(regomi.entropy(bells, alpha=ORDERS, graph=graph).mean(0), known, atol=0.05)


@pytest.mark.parametrize("method", ["paper", "histogram"])
def test_the_other_methods_find_the_volume_of_a_box(rng, method):
    box = rng.random((50_000, 2)) * [2, 3]
    assert_allclose(regomi.entropy(box, alpha=ORDERS, method=method), np.log(6), atol=0.08)


def test_a_heavy_tail(rng):
    found = regomi.entropy(rng.standard_cauchy((10, 4000, 2))).mean()
    assert found == pytest.approx(2 * stats.cauchy.entropy(), abs=0.05)


@pytest.mark.parametrize("step", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("dim", [1, 2])
def test_rounded_measurements_have_the_entropy_of_what_was_measured(rng, step, dim):
    rounded = (rng.normal(size=(20_000, dim)) / step).round() * step
    assert regomi.entropy(rounded) == pytest.approx(dim * stats.norm.entropy(), abs=0.05)


@pytest.mark.parametrize("scale", [1e-150, 1e-9, 7, 1e150])
@pytest.mark.parametrize("method", ["calibrated", "paper", "histogram"])
def test_scaling_shifts_it_by_d_log_s(rng, scale, method):
    data = truths.gaussian(rng, 500, equicorrelation(3, 0.5))
    plain, scaled = (regomi.entropy(s * data, alpha=ORDERS, method=method) for s in (1, scale))
    assert_allclose(scaled - plain, 3 * np.log(scale), atol=1e-6)


def test_labels_give_discrete_entropy():
    labels = list("aaaabbcd")
    shares = np.array([4, 2, 1, 1]) / 8
    expected = [2 * np.log(np.sqrt(shares).sum()), stats.entropy(shares)]
    for column in labels, pd.Categorical(labels), pd.Categorical(labels, ordered=True):
        assert_allclose(regomi.entropy(column, alpha=[0.5, 1]), expected)
    table = pd.DataFrame({"label": labels, "flag": [True, False] * 4})
    assert regomi.entropy(table, base=2) == pytest.approx(stats.entropy([2, 2, 1, 1, 1, 1], base=2))


def test_gaps_follow_the_policy(rng):
    data = rng.normal(size=(100, 2))
    gappy = np.vstack([data, [np.nan, 1]])
    assert regomi.entropy(gappy) == regomi.entropy(data)
    assert np.isnan(regomi.entropy(gappy, nan_policy="propagate"))
    with pytest.raises(ValueError, match="missing"):
        regomi.entropy(gappy, nan_policy="raise")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: np.append(x, np.inf), "infinite"),
        (lambda x: np.c_[x, np.ones(len(x))], "column 1 of data is constant"),
        (lambda x: np.maximum(x, 0), "atom"),
        (lambda x: np.c_[x, 2 * x + 1], "no density"),
        (lambda x: np.c_[x, np.exp(x)], "no density"),
        (lambda x: pd.DataFrame({"x": x, "sign": x > 0}), "'sign' holds labels"),
        (lambda x: np.arange(len(x)).astype("M8[D]"), "unit of your choice"),
    ],
)
def test_data_without_a_density_are_refused(rng, make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        regomi.entropy(make(rng.normal(size=500)))


@pytest.mark.parametrize("dim", [3, 6, 10])
def test_a_turned_cube_reads_as_the_cube_does(dim):
    rng, n = np.random.default_rng(dim), 4000
    turn = np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    # Each of its axes is found to within an angle of about sqrt(dim / n), which blurs two walls.
    assert regomi.entropy(rng.random((n, dim)) @ turn) == pytest.approx(0, abs=dim**1.5 / n**0.5)
