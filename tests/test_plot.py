from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure

import regomi

pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts(labels):
    return [label.get_text() for label in labels]


def assert_legible(ax):
    """Names are inside the figure, large enough, and clear of each other."""
    ax.figure.canvas.draw()
    labels = ax.get_yticklabels()
    assert min(label.get_fontsize() for label in labels) >= 5
    boxes = [label.get_window_extent() for label in labels]
    assert all(box.x0 >= 0 for box in boxes)
    assert not any(a.padded(-0.5).overlaps(b) for a, b in pairwise(boxes))


@pytest.mark.parametrize("count", [5, 200])
def test_heatmap_gathers_families_and_names_every_column(count):
    family = np.arange(count) % 3
    names = [f"{kind} measurement {index}" for index, kind in enumerate(family)]
    matrix = pd.DataFrame(np.where(family[:, None] == family, 0.8, 0.1), names, names)
    ax = regomi.plot.heatmap(matrix)
    shown = texts(ax.get_yticklabels())
    assert sorted(shown) == sorted(names)
    assert sum(a[0] != b[0] for a, b in pairwise(shown)) == 2
    drawn = ax.images[0].get_array()
    assert np.ma.allequal(drawn, matrix.loc[shown, shown].to_numpy())
    assert drawn.mask.diagonal().all()
    assert_legible(ax)


def test_a_small_axes_shows_fewer_names():
    _, ax = pyplot.subplots(figsize=(4, 4), layout="constrained")
    assert regomi.plot.heatmap(np.zeros((200, 200)), cluster=False, ax=ax) is ax
    assert 20 < len(ax.get_yticklabels()) < 60
    assert_legible(ax)


@pytest.mark.parametrize(("count", "top", "drawn"), [(5, 30, 5), (200, 30, 30), (200, None, 200)])
def test_bars_are_ranked(count, top, drawn):
    scores = pd.Series(np.random.default_rng(0).random(count)).add_prefix("column ")
    ax = regomi.plot.bars(scores, top=top)
    expected = scores.nlargest(drawn)
    assert texts(ax.get_yticklabels()) == list(expected.index)
    assert [bar.get_width() for bar in ax.patches] == list(expected)
    assert ax.yaxis_inverted()
    assert_legible(ax)


def test_names_stay_text_and_gaps_are_drawn():
    names = [r"$\nonsense{$", "a\x1b[2J\nb", "x" * 500]
    values = np.random.default_rng(0).normal(size=(50, 3))
    values[3:, 2] = np.nan
    table = pl.DataFrame(values, names)
    for ax in (
        regomi.plot.heatmap(regomi.pairwise(table)),
        regomi.plot.bars(regomi.scores(table, values[:, 0]), names=names, unit=names[0]),
        regomi.plot.copula(table[names[0]], table[names[1]]),
    ):
        assert_legible(ax)


def test_copula_draws_the_ranks_of_complete_rows():
    ax = regomi.plot.copula([5, 1, None, 9, 7], pd.Series([0.1, 0.4, 0.5, 0.3, 0.2], name="mass"))
    expected = (np.array([[2, 1], [1, 4], [4, 3], [3, 2]]) - 0.5) / 4
    assert ax.collections[0].get_offsets().tolist() == expected.tolist()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x (rank)", "mass (rank)")


def test_copula_names_the_bands_of_labels():
    ax = regomi.plot.copula(["b", "a", None, "a", "a"], [1, 2, 3, 4, 5])
    assert dict(zip(texts(ax.get_xticklabels()), ax.get_xticks(), strict=True)) == {
        "b": 0.125,
        "a": 0.625,
    }


def test_copula_gives_bands_to_a_few_numbers_in_their_order():
    ax = regomi.plot.copula(range(7), pl.Series([2009, 2007, None, 2009, 2008, 2007, 2009]))
    assert texts(ax.get_yticklabels()) == ["2007", "2008", "2009"]
    assert ax.get_yticks(minor=True) == pytest.approx([2 / 6, 3 / 6])


def test_a_large_copula_is_a_density():
    x = np.arange(30_000)
    density = regomi.plot.copula(x, (x + 10_000) % 30_000).images[0].get_array()
    assert density[20, 0] == pytest.approx(60)
    assert density[0, 20] == 0


CELLS = st.sampled_from([0.0, 1.0, np.nan, np.inf]) | st.floats(-9, 9)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=12))
def test_any_copula_has_a_dot_for_each_complete_row(rows):
    data = np.array([(0, 0), *rows])
    dots = regomi.plot.copula(*data.T, ax=Figure().add_subplot()).collections[0].get_offsets()
    count = (~np.isnan(data).any(axis=1)).sum()
    for ranks in dots.T:
        assert sorted(ranks) == pytest.approx((np.arange(count) + 0.5) / count)


def test_orders_follow_the_gaussian_closed_form():
    rho = 0.6
    data = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 20_000)
    alpha, drawn = regomi.plot.orders(data, alpha=[0.8, 0.5]).lines[0].get_data()
    assert list(alpha) == [0.5, 0.8]
    alpha = np.array(alpha)
    truth = -(np.log(1 - rho**2) + np.log(1 - (1 - alpha) ** 2 * rho**2) / (alpha - 1)) / 2
    assert drawn == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regomi.plot.heatmap(np.zeros((2, 3))), "square"),
        (lambda: regomi.plot.heatmap(np.eye(2), names=["a"]), "names"),
        (lambda: regomi.plot.bars(np.eye(2)), "one value"),
        (lambda: regomi.plot.copula(np.eye(5), range(5)), "one column"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
