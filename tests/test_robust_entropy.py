import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from scipy.stats import chi2

from regomi import plot, robust_entropy


def gaussian(n, dim=2, seed=0):
    return np.random.default_rng(seed).normal(size=(n, dim))


def annulus(n, rng):
    directions = rng.normal(size=(n, 2))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return 0.5 + directions * rng.normal(0.3, 0.02, size=(n, 1))


def densest_gaussian(dim, alpha, keep):
    """The entropy of a standard Gaussian on its densest share, by summing over thin shells."""
    squared = chi2.ppf(keep * (np.arange(100_000) + 0.5) / 100_000, dim)
    log_density = -(squared + dim * np.log(2 * np.pi)) / 2 - np.log(keep)
    if alpha == 1:
        return -log_density.mean()
    return np.log(np.exp((alpha - 1) * log_density).mean()) / (1 - alpha)


@pytest.mark.parametrize("keep", [0.7, 0.9])
@pytest.mark.parametrize(("dim", "bar"), [(1, 0.05), (2, 0.05), (3, 0.05), (5, 0.1)])
def test_a_gaussian_gives_the_entropy_of_its_densest_share(dim, bar, keep):
    orders = [0.5, 0.8, 1]
    result = robust_entropy(gaussian(20_000, dim), alpha=orders, keep=keep)
    expected = [densest_gaussian(dim, alpha, keep) for alpha in orders]
    np.testing.assert_allclose(result.entropy, expected, atol=bar)


def test_ten_dimensions_with_outliers():
    data = gaussian(3000, 10)
    data[:300] = np.random.default_rng(1).uniform(-10, 10, size=(300, 10))
    result = robust_entropy(data, alpha=1)
    assert result.entropy == pytest.approx(5 * np.log(2 * np.pi * np.e), abs=0.2)
    assert np.mean(result.inliers == (np.arange(3000) >= 300)) > 0.98


@pytest.mark.parametrize("n", [5000, 50_000])
def test_a_uniform_square_gives_the_log_of_its_area_at_every_order(n):
    data = np.random.default_rng(0).uniform(0, 3, size=(n, 2))
    result = robust_entropy(data, alpha=[0.2, 0.5, 1], keep=1)
    np.testing.assert_allclose(result.entropy, np.log(9), atol=0.05)


def test_wild_points_barely_move_the_estimate():
    data = gaussian(20_000)
    scattered, piled = data.copy(), data.copy()
    scattered[:20] *= 1e12
    piled[:500] = -9999
    clean = robust_entropy(data, keep=0.9).entropy
    assert robust_entropy(scattered, keep=0.9).entropy == pytest.approx(clean, abs=0.03)
    assert robust_entropy(piled, keep=0.9).entropy == pytest.approx(clean, abs=0.15)
    assert robust_entropy(scattered, keep=1).entropy > clean + 10
    for dirty, wild in ((scattered, 20), (piled, 500)):
        np.testing.assert_array_equal(robust_entropy(dirty).inliers, np.arange(20_000) >= wild)


@pytest.mark.parametrize("noise", [0, 0.02, 0.05, 0.15, 0.3])
def test_the_breakpoint_finds_an_annulus_in_noise(noise):
    rng = np.random.default_rng(0)
    data, n_noise = annulus(5000, rng), int(5000 * noise)
    clean = robust_entropy(data, keep=1).entropy
    data[:n_noise] = rng.random((n_noise, 2))
    result = robust_entropy(data)
    assert result.entropy == pytest.approx(clean, abs=0.2)
    assert result.inliers[n_noise:].mean() > 0.97
    assert not result.inliers[abs(np.linalg.norm(data - 0.5, axis=1) - 0.3) > 0.12].any()


CLEAN = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "student": lambda rng, shape: rng.standard_t(3, size=shape),
    "two clusters": lambda rng, shape: (
        rng.normal(size=shape) + 8 * (rng.random((shape[0], 1)) < 0.3)
    ),
}


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("shape", [(200, 2), (3000, 1), (3000, 2), (3000, 4)])
def test_clean_data_is_kept(name, shape):
    assert robust_entropy(CLEAN[name](np.random.default_rng(0), shape)).keep > 0.97


@pytest.mark.parametrize(("dim", "place"), [(2, 0.5), (2, 1.5), (10, 0.3), (10, 1), (10, 1.1)])
@pytest.mark.parametrize("size", [100, 600])
def test_a_tight_clump_does_not_make_the_rest_look_like_noise(dim, place, size):
    data = gaussian(3000, dim)
    data[:size] = place + 1e-6 * data[:size]
    assert robust_entropy(data).keep > 0.97


@given(
    seed=st.integers(0, 2**32),
    dim=st.integers(1, 3),
    n_keep=st.integers(201, 398),
    share=st.floats(0, 1),
    exponent=st.floats(1, 140),
    how=st.sampled_from(["scattered", "one place", "one tight cluster", "one column"]),
)
def test_moving_fewer_points_than_are_dropped_leaves_it_bounded(
    seed, dim, n_keep, share, exponent, how
):
    rng = np.random.default_rng(seed)
    data, moved = rng.random((400, dim)), 1 + int(share * (398 - n_keep))
    far = 10 * 10**exponent
    if how == "scattered":
        data[:moved] = rng.choice([-1, 1], (moved, dim)) * 100 * far ** rng.random((moved, dim))
    elif how == "one column":
        data[:moved, 0] = far
    else:
        data[:moved] = data[:moved] * 1e-3 * (how == "one tight cluster") - far
    result = robust_entropy(data, keep=n_keep / 400)
    assert result.inliers.sum() == n_keep
    assert not result.inliers[:moved].any()
    # What is kept is a half or more of the unit cube.
    assert np.log(0.5) - 0.6 < result.entropy < 0.6


@pytest.mark.parametrize("scales", [(1e-150, 1e-150), (1e150, 1e150), (1e-150, 1e140), (3, 1e6)])
def test_units_shift_the_entropy_by_their_log(scales):
    data = gaussian(2000)
    data[:100] *= 50
    plain, scaled = robust_entropy(data), robust_entropy(data * scales)
    assert scaled.entropy == pytest.approx(plain.entropy + np.log(scales).sum(), abs=1e-8)
    np.testing.assert_array_equal(scaled.inliers, plain.inliers)


def test_a_thin_cloud_sheds_points_that_are_wild_in_no_single_column():
    data = gaussian(5000) @ [[1, 1], [0, 1e-3]]
    data[:500] = gaussian(500, seed=1)
    result = robust_entropy(data, alpha=1)
    assert result.entropy == pytest.approx(np.log(2 * np.pi * np.e * 1e-3), abs=0.1)
    assert result.inliers[:500].sum() < 10


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("step", [0.5, 0.1, 0.001])
def test_rounded_data_gives_the_entropy_of_what_was_measured(step, dim):
    data = np.round(gaussian(10_000, dim) / step) * step
    data[:300] = -9999
    result = robust_entropy(data, alpha=1)
    assert result.entropy == pytest.approx(dim / 2 * np.log(2 * np.pi * np.e), abs=0.07)


def test_repeated_rows_count_once():
    data = gaussian(3000)
    twice = robust_entropy(np.vstack([data, data]), alpha=1, keep=1)
    assert twice.entropy == pytest.approx(robust_entropy(data, alpha=1, keep=1).entropy, abs=0.01)


def test_orders_share_one_tree_and_pass_smoothly_into_shannon():
    data, orders = gaussian(1000), [0.3, 1 - 1e-5, 1 - 1e-9, 1]
    together = robust_entropy(data, alpha=orders, keep=0.9).entropy
    assert together.tolist() == [robust_entropy(data, alpha=a, keep=0.9).entropy for a in orders]
    np.testing.assert_allclose(together[1:], together[-1], atol=1e-4)


def test_the_result_describes_one_tree():
    data = gaussian(1000)
    data[:100] *= 30
    result = robust_entropy(data)
    assert isinstance(result.entropy, float)
    assert result.keep == result.inliers.mean()
    assert len(result.edges) == result.inliers.sum() - 1
    assert result.curve.shape == (1000,)
    assert (np.diff(result.curve) > 0).all()
    again = robust_entropy(data, keep=result.keep, base=2)
    assert again.entropy == pytest.approx(result.entropy / np.log(2))
    np.testing.assert_array_equal(again.edges, result.edges)
    lengths = np.linalg.norm(data[again.edges[:, 0]] - data[again.edges[:, 1]], axis=1)
    assert again.curve[-1] == pytest.approx(lengths.sum(), rel=0.01)


def test_workers_change_nothing():
    data = gaussian(30_000).round(2)
    one, three = (robust_entropy(data, workers=workers) for workers in (1, 3))
    assert one.entropy == three.entropy
    np.testing.assert_array_equal(one.curve, three.curve)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: data,
        np.ma.masked_invalid,
        lambda data: pd.DataFrame(data).astype("Float64"),
        lambda data: pl.DataFrame(data, nan_to_null=True),
        lambda data: np.where(np.isnan(data), None, data).tolist(),
    ],
)
def test_missing_rows_are_left_out_and_keep_their_numbers(wrap):
    data = gaussian(500)
    data[::10, 1] = np.nan
    rows = np.flatnonzero(np.arange(500) % 10)
    result, complete = robust_entropy(wrap(data), keep=0.8), robust_entropy(data[rows], keep=0.8)
    assert (result.entropy, result.keep) == (complete.entropy, 0.8)
    np.testing.assert_array_equal(result.edges, rows[complete.edges])
    np.testing.assert_array_equal(np.flatnonzero(result.inliers), rows[complete.inliers])
    with pytest.raises(ValueError, match="missing"):
        robust_entropy(wrap(data), nan_policy="raise")
    unknown = robust_entropy(wrap(data), nan_policy="propagate")
    assert np.isnan(unknown.entropy)
    assert not unknown.inliers.any()


LINE = gaussian(300, 1)


@pytest.mark.parametrize(
    ("data", "keep"),
    [
        (np.ones((300, 2)), "auto"),
        (np.hstack([LINE, np.zeros((300, 1))]), 0.9),
        (np.hstack([LINE, 3 * LINE + 1]), 1),
        (np.hstack([LINE.round(), LINE.round()]), 0.9),
        (np.vstack([np.zeros((270, 2)), gaussian(30)]), 0.5),
        (np.vstack([np.zeros((120, 2)), gaussian(180)]), 0.5),
        (np.vstack([np.hstack([LINE, LINE]), 100 * gaussian(30)]), 0.8),
    ],
)
def test_kept_points_with_no_volume_are_refused(data, keep):
    with pytest.raises(ValueError, match="no volume"):
        robust_entropy(data, keep=keep)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"keep": 0}, ValueError, "keep must be above 0"),
        ({"keep": 1.5}, ValueError, "keep must be above 0 and at most 1"),
        ({"keep": 0.02}, ValueError, "leaves 2 of 100 rows"),
        ({"keep": "all"}, ValueError, 'keep must be "auto"'),
        ({"alpha": 0}, ValueError, "alpha must be above 0"),
        ({"alpha": [0.5, 2]}, ValueError, "alpha must be above 0 and at most 1"),
        ({"cells": 0}, ValueError, "cells must be at least 1"),
        ({"graph": "knn"}, TypeError, "unexpected keyword argument 'graph'"),
    ],
)
def test_bad_keywords_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        robust_entropy(gaussian(100), **keywords)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(1, 3)),
        elements=st.integers(-3, 3) | st.floats(-10, 10) | st.floats(allow_infinity=False),
        fill=st.nothing(),
    ),
    st.just("auto") | st.floats(0.3, 1),
    st.none() | st.integers(1, 2**32),
)
def test_any_numbers_give_a_finite_entropy_or_a_reason(data, keep, cells):
    try:
        result = robust_entropy(data, alpha=[0.1, 1], keep=keep, cells=cells)
    except ValueError as error:
        assert re.search("no volume|complete rows|are needed|too wide", str(error))
    else:
        assert np.isfinite(result.entropy).all()
        assert result.inliers.sum() == len(result.edges) + 1
        assert keep != "auto" or result.keep > 0.5


@pytest.mark.parametrize(("shape", "limit"), [((2**31 + 1, 1), 2**31), ((10**6, 2001), 2000)])
def test_data_past_a_limit_is_refused(shape, limit):
    with pytest.raises(ValueError, match=f"over the limit of {limit}"):
        robust_entropy(np.broadcast_to(1.0, shape))


def test_the_plots_show_the_kept_the_dropped_and_the_cut():
    data = gaussian(500)
    data[:20], data[20:30], data[30] = data[:20] / 10 + 9, -9999, np.nan
    result = robust_entropy(pd.DataFrame(data), keep=469 / 499)
    ax = plot.graph(pd.DataFrame(data, columns=["$a$", "b"]), result, ax=Figure().subplots())
    lines, kept, dropped = ax.collections
    np.testing.assert_array_equal(lines.get_segments(), data[result.edges])
    np.testing.assert_array_equal(kept.get_offsets(), data[31:])
    np.testing.assert_array_equal(dropped.get_offsets(), data[:20])
    assert dropped.get_label() == "dropped (30; 10 out of view)"
    assert ax.get_xlabel() == r"\$a\$"
    curve, _, cut = plot.length_curve(result, ax=Figure().subplots()).lines
    np.testing.assert_array_equal(curve.get_ydata(), result.curve)
    np.testing.assert_allclose(cut.get_xydata(), [[469 / 499, result.curve[-1]]])
    with pytest.raises(ValueError, match="points has 100 rows"):
        plot.graph(data[:100], result)


def test_bad_data_is_named():
    with pytest.raises(ValueError, match="at least 5 complete rows"):
        robust_entropy(gaussian(4))
    with pytest.raises(ValueError, match="inf in row 7"):
        robust_entropy([np.nan, *range(6), np.inf])
    with pytest.raises(TypeError, match="species"):
        robust_entropy(pd.DataFrame({"mass": range(9), "species": list("abcabcabc")}))
