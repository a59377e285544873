from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from regomi import total_correlation
from regomi.graphs import k_mst, mst


def scipy_length(points):
    return minimum_spanning_tree(cdist(points, points)).sum()


@pytest.mark.parametrize("cells", [None, 1, 3])
def test_the_exact_k_mst_is_a_lower_bound(cells):
    rng = np.random.default_rng(0)
    for n_keep in range(2, 10):
        points = rng.normal(size=(9, 2))
        exact = min(scipy_length(points[list(rows)]) for rows in combinations(range(9), n_keep))
        tree = k_mst(points, n_keep, cells=cells)
        assert tree.lengths.sum() >= exact * (1 - 1e-12)
        assert tree.lengths.sum() == pytest.approx(scipy_length(points[np.unique(tree.edges)]))


def test_keeping_every_point_gives_the_mst():
    points = np.random.default_rng(0).normal(size=(500, 3))
    np.testing.assert_array_equal(k_mst(points, 500).edges, mst(points).edges)


def test_given_cells_are_taken_whole_from_the_densest_down():
    rng = np.random.default_rng(0)
    corners = np.indices((3, 3)).reshape(2, -1).T
    counts = np.array([60, 110, 70, 120, 50, 130, 80, 100, 90])
    cell = np.arange(9).repeat(counts)
    points = corners[cell] + rng.uniform(0.3, 0.7, size=(len(cell), 2))
    kept = np.bincount(cell[np.unique(k_mst(points, 300, cells=3).edges)], minlength=9)
    assert kept.tolist() == [0, 50, 0, 120, 0, 130, 0, 0, 0]


@pytest.mark.parametrize("dim", [2, 3])
def test_on_a_uniform_ball_the_length_is_linear_in_keep(dim):
    points = np.random.default_rng(0).uniform(-1, 1, size=(40_000, dim))
    points = points[np.linalg.norm(points, axis=1) < 1]
    whole = mst(points).lengths.sum()
    for keep in (0.3, 0.5, 0.7, 0.9):
        length = k_mst(points, int(keep * len(points))).lengths.sum()
        assert length == pytest.approx(keep * whole, rel=0.04)


@pytest.mark.parametrize("dim", [1, 2, 5, 10, 50])
@pytest.mark.parametrize("cells", [None, 10])
def test_far_points_are_dropped_whether_scattered_or_piled(dim, cells):
    rng = np.random.default_rng(dim)
    points = rng.normal(size=(1000, dim))
    points[:50] *= 1e12
    points[50:200] = -9999
    assert k_mst(points, 780, cells=cells).edges.min() >= 200


@pytest.mark.parametrize("dim", [2, 3, 10])
def test_clusters_are_kept_and_the_noise_between_them_is_dropped(dim):
    rng = np.random.default_rng(dim)
    clusters = rng.normal(size=(1500, dim)) + 20 * np.eye(3, dim).repeat(500, axis=0)
    points = np.vstack([clusters, rng.uniform(-10, 30, size=(500, dim))])
    assert np.mean(np.unique(k_mst(points, 1400).edges) < 1500) > 0.97


@pytest.mark.parametrize("exponent", [-900, -498, 498, 900])
@pytest.mark.parametrize("dim", [2, 12])
def test_scale_changes_nothing(exponent, dim):
    points = np.random.default_rng(0).random((2000, dim))
    scaled = k_mst(np.ldexp(points, exponent), 1500)
    np.testing.assert_array_equal(scaled.edges, k_mst(points, 1500).edges)


def test_workers_change_nothing():
    points = np.random.default_rng(0).normal(size=(20_000, 2))
    one, three = (k_mst(points, 15_000, workers=workers) for workers in (1, 3))
    np.testing.assert_array_equal(one.edges, three.edges)


@pytest.mark.parametrize(
    ("n_keep", "cells", "error", "message"),
    [
        (0, None, ValueError, "n_keep must be at least 1"),
        (11, None, ValueError, "n_keep must be from 1 to the 10 points"),
        (0.9, None, TypeError, "n_keep must be an integer"),
        (5, 0, ValueError, "cells must be at least 1"),
        (5, 2.5, TypeError, "cells must be an integer"),
    ],
)
def test_arguments_out_of_range_are_named(n_keep, cells, error, message):
    with pytest.raises(error, match=message):
        k_mst(np.arange(20).reshape(10, 2), n_keep, cells=cells)


def test_the_papers_information_is_that_of_the_copulas_densest_share():
    rho, keep = 0.8, 0.8
    rng = np.random.default_rng(0)
    data = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 20_000)
    x, y = data.T
    logs = (2 * rho * x * y - rho**2 * (x**2 + y**2)) / (2 - 2 * rho**2) - np.log(1 - rho**2) / 2
    expected = logs[logs > np.quantile(logs, 1 - keep)].mean()
    found = total_correlation(data, graph="kmst", keep=keep, method="paper")
    assert found == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("keep", [0.7, 0.95])
@pytest.mark.parametrize("rho", [0, 0.8])
def test_trimming_leaves_the_calibrated_information_of_a_gaussian(rho, keep):
    data = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 10_000)
    found = total_correlation(data, graph="kmst", keep=keep, clip=False)
    assert found == pytest.approx(-np.log(1 - rho**2) / 2, abs=0.05)


@given(
    arrays(
        float,
        st.tuples(st.integers(2, 60), st.integers(1, 4)),
        elements=st.integers(-2, 2) | st.floats(-100, 100, width=32),
    ),
    st.floats(0, 1),
    st.none() | st.integers(1, 2**32),
)
def test_the_tree_spans_exactly_the_number_asked(points, share, cells):
    n_keep = 2 + int(share * (len(points) - 2))
    tree = k_mst(points, n_keep, cells=cells)
    assert tree.edges.shape == (n_keep - 1, 2)
    assert len(np.unique(tree.edges)) == n_keep
    starts, ends = points[tree.edges.T]
    np.testing.assert_allclose(tree.lengths, np.linalg.norm(starts - ends, axis=1))
