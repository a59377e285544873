from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from regomi.graphs import mst, tsp


def checked_length(points):
    points = np.asarray(points, float).reshape(len(points), -1)
    tour = tsp(points)
    starts, ends = tour.edges.T
    assert starts[0] == 0
    np.testing.assert_array_equal(np.sort(starts), np.arange(len(points)))
    np.testing.assert_array_equal(ends, np.roll(starts, -1))
    np.testing.assert_allclose(tour.lengths, np.linalg.norm(points[starts] - points[ends], axis=1))
    return tour.lengths.sum()


def shortest_length(points):
    """Held and Karp's dynamic programme."""
    distance, others = cdist(points, points), range(1, len(points))
    best = {(frozenset([j]), j): distance[0, j] for j in others}
    for size in range(2, len(points)):
        for seen in map(frozenset, combinations(others, size)):
            for j in seen:
                best[seen, j] = min(best[seen - {j}, i] + distance[i, j] for i in seen - {j})
    return min(best[frozenset(others), j] + distance[j, 0] for j in others)


@pytest.mark.parametrize("dim", [2, 3, 10])
def test_small_tours_are_all_but_the_shortest(dim):
    rng = np.random.default_rng(dim)
    samples = [rng.random((n, dim)) for n in range(4, 12) for _ in range(5)]
    ratios = np.array([checked_length(points) / shortest_length(points) for points in samples])
    assert ratios.min() > 1 - 1e-12
    assert ratios.max() < 1.03
    assert np.mean(ratios < 1 + 1e-12) >= 0.9


@pytest.mark.parametrize(("dim", "bar"), [(2, 0.75), (3, 0.6979 * 1.05)])
def test_uniform_points_come_within_a_few_percent_of_the_known_limit(dim, bar):
    n = 20_000
    assert checked_length(np.random.default_rng(0).random((n, dim))) < bar * n ** (1 - 1 / dim)


def test_a_line_is_walked_there_and_back():
    line = np.random.default_rng(0).random(3000)
    assert checked_length(line) == pytest.approx(2 * np.ptp(line))
    assert checked_length(np.outer(line, [3, 4])) == pytest.approx(10 * np.ptp(line))


def test_points_on_a_circle_are_visited_by_angle():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    gaps = np.diff(np.sort(angles), append=angles.min() + 2 * np.pi)
    length = checked_length(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert length == pytest.approx((2 * np.sin(gaps / 2)).sum())


def test_a_lattice_costs_about_one_step_a_point_however_often_it_is_repeated():
    lattice = np.indices((40, 40)).reshape(2, -1).T
    assert 1600 <= checked_length(lattice) < 1600 * 1.03
    assert 1600 <= checked_length(np.tile(lattice, (12, 1))) < 1600 * 1.03


def test_tight_clusters_are_toured_about_as_well_as_their_centres():
    rng = np.random.default_rng(0)
    centres = rng.random((300, 2))
    points = centres.repeat(30, axis=0) + rng.normal(scale=1e-8, size=(9000, 2))
    assert checked_length(points) < 1.06 * checked_length(centres)


def test_points_that_are_all_equally_far_apart():
    assert checked_length(np.eye(200)) == pytest.approx(200 * np.sqrt(2))


@pytest.mark.parametrize("exponent", [-900, -498, 498, 900])
def test_scale_changes_nothing(exponent):
    points = np.random.default_rng(0).random((500, 3))
    tour, scaled = tsp(points), tsp(np.ldexp(points, exponent))
    np.testing.assert_array_equal(scaled.edges, tour.edges)
    np.testing.assert_allclose(np.ldexp(scaled.lengths, -exponent), tour.lengths)


def test_workers_change_nothing():
    points = np.random.default_rng(0).normal(size=(12_000, 2))
    np.testing.assert_array_equal(tsp(points, workers=1).edges, tsp(points, workers=3).edges)


def test_the_fewest_points():
    assert tsp([[1, 2]]).edges.shape == (0, 2)
    assert tsp([[0, 0], [3, 4]]).edges.tolist() == [[0, 1], [1, 0]]
    assert checked_length(np.ones((50, 2))) == 0


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_coordinate_that_is_not_finite_is_refused(bad):
    with pytest.raises(ValueError, match="must be finite"):
        tsp([[0, 0], [1, bad], [2, 2]])


@given(
    arrays(
        float,
        st.tuples(st.integers(2, 60), st.integers(1, 4)),
        elements=st.integers(-4, 4) | st.floats(-100, 100, width=32),
        fill=st.nothing(),
    )
)
def test_a_tour_lies_between_the_spanning_tree_and_twice_that(points):
    tree = mst(points).lengths.sum()
    # On a line twice the tree is the shortest tour, and the search passes over gains under 1e-5.
    assert tree * (1 - 1e-12) <= checked_length(points) <= 2 * tree * (1 + 1e-5)
