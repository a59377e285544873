"""The summaries behind a pair's picture, and `plot.pair`."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest

import regomi
from regomi._input.samples import read
from regomi._show.pictures import Rows, grid, on_one_axis, picture
from regomi._show.scales import scale_of
from regomi._show.text import figure, percent
from regomi._show.variables import Variable

EVEN = Rows()


def variable(values, *, is_target=False):
    return Variable("v", read(values, "v").sources[0], is_target=is_target)


def drawn(x, y, rows=EVEN):
    return picture(variable(x), variable(y, is_target=True), rows, with_gaps=True, dots=100)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    z, a, b = rng.normal(size=(3, 900))
    suit = pd.Series(np.select([a + z < -1, a + z < 1], ["low", "mid"], "top"))
    return pd.DataFrame(
        {
            "z": z,
            "suit": suit.mask(b > 1.3),
            "won": z + b > 1,
            "price": np.exp(z + b),
            "kind": np.select([z + b < 0, z + b < 1], ["p", "q"], "r"),
        }
    )


def test_rates_and_their_intervals_are_wilsons(table):
    found, parts = drawn(table.suit, table.won), table.won.groupby(table.suit.fillna("missing"))
    assert found.labels == ["top", "mid", "low", "missing"]
    assert found.base == pytest.approx(table.won.mean())
    for label, *values in zip(found.labels, found.rates, found.low, found.high, strict=True):
        part = parts.get_group(label)
        interval = binomtest(part.sum(), len(part)).proportion_ci(method="wilson")
        assert_allclose(values, [part.mean(), *interval], atol=1e-6)


def test_rows_of_one_group_count_once_in_an_interval(table):
    once, copies = drawn(table.suit, table.won), table.loc[table.index.repeat(5)]
    found = drawn(copies.suit, copies.won, Rows(groups=copies.index.to_numpy()))
    assert_allclose([found.low, found.high], [once.low, once.high])


def test_boxes_are_quantiles_and_shares_a_cross_table(table):
    found = drawn(table.kind, table.price)
    for label, box in zip(found.labels, found.boxes, strict=True):
        part = table.price[table.kind == label]
        assert_allclose(
            box, np.quantile(part, [0.05, 0.25, 0.5, 0.75, 0.95], method="inverted_cdf")
        )
    found = drawn(table.suit, table.kind)
    expected = pd.crosstab(table.suit.fillna("missing"), table.kind, normalize="index")
    assert_allclose(found.shares[:-1], expected.loc[found.labels[:-1], found.classes])


@pytest.mark.parametrize(
    ("x", "y", "summary"),
    [("z", "won", "rates"), ("suit", "price", "boxes"), ("suit", "kind", "shares")],
)
def test_a_weight_is_so_many_copies(table, x, y, summary):
    counts = np.random.default_rng(1).integers(4, size=len(table))
    copies = table.loc[table.index.repeat(counts)]
    weighed, copied = drawn(table[x], table[y], Rows(counts * 1.0)), drawn(copies[x], copies[y])
    assert weighed.labels == copied.labels
    assert_allclose(getattr(weighed, summary), getattr(copied, summary))


def test_a_grid_holds_the_rate_in_each_cell(table):
    side = table.z > 0
    found = grid(variable(table.suit), variable(side), variable(table.won), EVEN)
    parts = table.won.groupby([table.suit.fillna("missing"), side.astype(str)])
    for down, line in zip(found.down, found.cells, strict=True):
        for across, (text, _) in zip(found.across, line, strict=True):
            assert text == percent(parts.get_group((down, across)).mean())


def test_an_amount_that_is_mostly_zero_gets_a_rate(table):
    has_claim = table.won & (table.z > 0.5)
    found = drawn(table.suit, table.price * has_claim)
    assert found.subject == "rate of v above 0"
    assert_allclose(found.rates, drawn(table.suit, has_claim).rates)


def test_the_trend_is_the_median():
    x, noise = np.random.default_rng(0).normal(size=(2, 16_000))
    middles, first, median, third = drawn(x, 2 * x + noise).trend[:, 1:-1]
    # A median of 1,000 rows has a standard error of 0.04.
    assert_allclose(median, 2 * middles, atol=0.15)
    assert_allclose(third - first, 1.349, atol=0.2)


def test_bins_are_fine_where_a_rare_class_lies_and_beside_a_heap():
    rng = np.random.default_rng(0)
    is_rare = rng.random(20_000) < 0.01
    target = variable(is_rare)
    strong, weak = (variable(rng.normal(size=20_000) + shift * is_rare) for shift in (3, 0.5))
    both = [picture(x, target, EVEN, with_gaps=True, dots=1) for x in (strong, weak)]
    assert both[0].rates[-1] > 0.8
    assert len({(each.scale.high, each.scale.bend) for each in on_one_axis(both, target)}) == 1
    heaped = drawn(np.maximum(rng.normal(size=20_000) - 1, 0), is_rare)
    assert (heaped.labels[0], len(heaped.labels)) == ("0", 8)


def test_of_many_labels_the_telling_ones_are_shown():
    rng = np.random.default_rng(0)
    codes = np.r_[rng.integers(30, size=6_000), [30] * 40]
    found = drawn(codes.astype(str), rng.random(6_040) < np.where(codes == 30, 0.9, 0.2))
    assert (found.labels[0], found.labels[-1]) == ("30", "any of 20 others")


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (np.linspace(-1e3, 410e3, 99), ["0", "100k", "200k", "300k", "400k"]),
        (np.linspace(41.985, 42.065, 99), ["42", "42.02", "42.04", "42.06"]),
        (np.geomspace(0.9, 2e6, 99) ** 1.5, ["1", "100", "10k", "1M", "100M"]),
        (pd.date_range("2019-06-01", "2023-02-01"), ["2020", "2021", "2022", "2023"]),
        (pd.date_range("2020-01-01 08:40", periods=170, freq="min"), ["09:00", "10:00", "11:00"]),
    ],
)
def test_ticks_are_round(values, texts):
    assert [text for _, text in scale_of(variable(values)).ticks(30)] == texts


def test_small_amounts_show_their_digits():
    assert [figure(value, 2) for value in (0.00042, 0, 1234.5)] == ["0.00042", "0", "1234"]
    assert list(map(percent, (0.00031, 0.5, 0.9996, 1))) == ["0.031%", "50%", "99.96%", "100%"]


@pytest.mark.parametrize("words", [(False, True), ("no", "yes"), ("N", "Y"), ("FALSE", "TRUE")])
@pytest.mark.parametrize("cut", [-1, 1])
def test_a_class_has_one_direction_however_it_is_spelled(table, words, cut):
    for sign, shape in (1, "rising"), (-1, "falling"):
        y = pd.Series(np.where(sign * np.log(table.price) > cut, words[1], words[0]))
        for spelled in y, y.astype("category") if words[0] else y, y.mask(y.index < 9):
            assert regomi.associations(table[["z"]], spelled)["shape"][0] == shape
            assert drawn(table.z, spelled).subject == f"rate of v = {words[1]}"


def test_of_two_other_labels_the_rarer_is_shown(table):
    for pair in ("good", "bad"), ("bad", "good"):
        assert drawn(table.z, np.where(table.won, *pair)).subject == f"rate of v = {pair[0]}"


def test_the_plot_draws_the_summaries(table):
    def plot(x, y):
        ax = regomi.plot.pair(table[x], table[y], ax=Figure().subplots())
        ax.figure.draw_without_rendering()
        return ax, [text.get_text() for text in ax.get_yticklabels()]

    ax, labels = plot("kind", "won")
    assert_allclose(
        ax.collections[1].get_offsets()[:, 0], table.won.groupby(table.kind).mean()[labels]
    )
    ax, labels = plot("kind", "price")
    firsts = table.price.groupby(table.kind).apply(np.quantile, 0.25, method="inverted_cdf")
    assert_allclose([bar.get_x() for bar in ax.patches], firsts[labels])
    ax, labels = plot("suit", "kind")
    assert {text.get_text() for text in ax.get_legend().texts} == {"p", "q", "r"}
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(len(labels))
    ax, _ = plot("z", "price")
    assert_array_equal(ax.collections[0].get_offsets(), table[["z", "price"]])
    assert ax.get_ylabel() == "price (log scale)"
    with pytest.raises(ValueError, match="one column each"):
        regomi.plot.pair(table, table.won)
    with pytest.raises(ValueError, match="no row has both"):
        regomi.plot.pair(table.z, table.z * np.nan)
