"""Tests of independence, and intervals. The benchmarks have the same checks at full size."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

import regomi
from cases import dependence, families
from checks import assert_level, assert_rare
from strategies import bent, tables


def pvalues(draw, n, trials, n_resamples=39):
    rng = np.random.default_rng(0)
    options = {"n_resamples": n_resamples, "workers": 1}
    return np.array(
        [regomi.causal.pvalue(*draw(rng, n), rng=at, **options) for at in range(trials)]
    )


@pytest.mark.parametrize("kind", dependence.COLUMNS)
def test_independent_columns_raise_few_alarms(kind):
    draw = dependence.COLUMNS[kind]
    found = pvalues(lambda rng, n: (draw(rng, n), draw(rng, n)), 200, 200)
    assert_rare(found <= 0.05)
    if kind != "rare events":
        assert np.sum(found <= 0.5) >= stats.binom.ppf(0.001, 200, 0.5)


@pytest.mark.parametrize("cause", dependence.COMMON_CAUSES)
def test_a_common_cause_raises_few_alarms(cause):
    assert_rare(pvalues(dependence.COMMON_CAUSES[cause], 500, 30) <= 0.05)


def test_a_cause_of_ten_columns_that_is_only_half_learned_is_mostly_allowed_for():
    def draw(rng, n):
        z = rng.normal(size=(n, 10))
        return *(z.max(axis=1) + 0.3 * rng.normal(size=(2, n))), z

    # No test holds its level on every cause. The worst that is accepted is one alarm in four.
    assert_rare(pvalues(draw, 500, 40, n_resamples=0) <= 0.05, level=0.25)


@pytest.mark.parametrize("n_resamples", [0, 39])
def test_a_sum_of_heavy_tailed_causes_keeps_the_level(n_resamples):
    def found(rng):
        z = rng.standard_t(2, size=(200, 3))
        x, y = z.sum(axis=1) + rng.normal(size=(2, 200))
        return regomi.causal.pvalue(x, y, z, n_resamples=n_resamples, workers=1)

    assert_level([found(rng) for rng in map(np.random.default_rng, range(600))])


def test_a_straight_link_is_found_as_often_as_by_partial_correlation_at_its_share_of_the_level():
    def found(rng, n=1000):
        z, (a, b) = rng.normal(size=(n, 3)), rng.normal(size=(2, n))
        x, y = z.sum(axis=1) + a, z[:, 0] - z[:, 1] + 0.09 * a + b
        precision = np.linalg.inv(np.cov(np.c_[x, y, z].T))
        partial = precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        fisher = 2 * stats.norm.sf(abs(np.arctanh(partial)) * np.sqrt(n - 6))
        return int(regomi.causal.pvalue(x, y, z, workers=1) <= 0.05) - int(fisher <= 0.05 * 2 / 3)

    differences = [found(rng) for rng in map(np.random.default_rng, range(200))]
    assert np.mean(differences) > -3 * stats.sem(differences)


def test_a_result_tells_nothing_there_from_cannot_tell():
    z, a, b = np.random.default_rng(0).normal(size=(3, 600))
    a[:50] = np.nan
    plain = regomi.independence_test(z + a, z + b, given=z, n_resamples=0)
    assert (plain.n, len(plain)) == (550, 2)
    assert plain.power_lost < 0.1
    # A network of many causes can't be learned from so few rows.
    rng, lost = np.random.default_rng(0), []
    for _ in range(5):
        z = rng.normal(size=(300, 5))
        x, y = 3 * np.tanh(2 * z @ rng.normal(size=(5, 8))).sum(axis=1) + rng.normal(size=(2, 300))
        lost.append(regomi.independence_test(x, y, given=z, n_resamples=0).power_lost)
    assert np.median(lost) > 0.5


@pytest.mark.parametrize("n", [500, 2000])
def test_causes_that_are_hard_to_learn_raise_few_alarms_and_hide_no_link(n):
    def found(number, rho):
        [x], [y], z = families.common_cause(number, rho)[1].draw(n, np.random.default_rng(number))
        return regomi.causal.Tester(np.c_[x, y, z.T])(0, 1, range(2, 2 + len(z))) <= 0.05

    numbers = range(families.HELD_OUT, families.HELD_OUT + 40_000 // (2 * n))
    assert_rare([found(number, 0) for number in numbers])
    if n == 2000:
        assert_rare([not found(number, 0.6) for number in numbers])


def test_a_fast_wave_raises_few_alarms():
    def draw(rng, n):
        z = rng.normal(size=n)
        return *(np.sin(30 * z) + 0.5 * rng.normal(size=(2, n))), z

    assert_rare(pvalues(draw, 500, 30) <= 0.05)


@pytest.mark.parametrize("levels", [2, 3, 5])
@pytest.mark.parametrize("width", [1, 4])
def test_the_closed_form_holds_for_counts_given_counts(levels, width):
    def found(rng, link):
        z = rng.integers(3, size=(600, width))
        x, y = (z.sum(axis=1) + rng.integers(2, size=(2, 600))) % levels
        y = np.where(rng.random(600) < link, x, y)
        return regomi.causal.Tester(np.c_[x, y, z])(0, 1, range(2, 2 + width))

    rng = np.random.default_rng(0)
    null = np.array([found(rng, 0) for _ in range(200)])
    assert_rare(null <= 0.05)
    assert np.sum(null <= 0.5) >= stats.binom.ppf(0.001, 200, 0.35)
    assert found(rng, 0.5) < 1e-6


def test_a_condition_of_codes_stored_as_numbers_is_held_exactly():
    def draw(rng, n):
        store, price = rng.integers(40, size=n), rng.normal(size=n)
        effect = 2 * rng.normal(size=40)[store] + price
        return *(effect + rng.normal(size=(2, n))), np.c_[store, price]

    assert_rare(pvalues(draw, 800, 20) <= 0.05)


def test_two_exact_functions_of_the_condition_raise_no_alarm():
    for n in 300, 5_000:
        z = np.random.default_rng(n).normal(size=n)
        assert regomi.independence_test(z**2, np.cos(z), given=z, n_resamples=39).pvalue > 0.05


@pytest.mark.parametrize(("shape", "power"), [("line, rho = 0.25", 0.8), ("ring, noise 0.2", 0.9)])
def test_power(shape, power):
    assert np.mean(pvalues(dependence.SHAPES[shape], 200, 200, 199) <= 0.05) >= power


@pytest.mark.parametrize("link", ["line", "parabola, 2 conditions", "wave"])
def test_a_link_is_found_beside_a_common_cause(link):
    assert (pvalues(dependence.LINKS[link], 2_000, 3, 99) == 0.01).all()


def test_xor_shows_only_in_a_set_or_given_the_third():
    a, b = np.random.default_rng(0).integers(2, size=(2, 300))
    assert regomi.independence_test(a, a ^ b).pvalue > 0.01
    assert regomi.independence_test(np.c_[a, b], a ^ b).pvalue == 0.001
    assert regomi.independence_test(a, b, given=a ^ b).pvalue == 0.001
    assert regomi.pairwise_test(np.c_[a, b], given=a ^ b).pvalue[0, 1] < 1e-20


def test_sets_keep_their_level_and_find_one_curve_among_idle_columns():
    assert_rare(pvalues(lambda rng, n: rng.normal(size=(2, n, 2)).cumsum(2), 40, 60) <= 0.05)
    x, y = np.random.default_rng(0).normal(size=(2, 300, 10))
    y[:, 3] += x[:, 7] ** 2
    assert regomi.independence_test(x, y, n_resamples=99).pvalue == 0.01


def test_a_tiny_table_gets_fishers_exact_p_value():
    x, y = [0] * 5 + [1] * 5, [0, 0, 0, 0, 1, 0, 1, 1, 1, 1]
    exact = stats.fisher_exact([[4, 1], [1, 4]]).pvalue
    found = regomi.independence_test(x, y, n_resamples=9_999).pvalue
    assert found == pytest.approx(exact, abs=4 * np.sqrt(exact / 9_999))


def test_closed_forms_hold_on_every_order_of_six_rows():
    orders = np.array(list(itertools.permutations(range(6)))).T
    found = regomi.associations(orders, np.arange(6))["pvalue"]
    assert all(np.mean(found <= level) <= level for level in (0.002, 0.01, 0.05, 0.1))


@pytest.mark.parametrize("n", [15, 150])
def test_closed_forms_hold_in_the_tail_for_all_kinds_of_column(n):
    rng = np.random.default_rng(0)
    columns = [draw(rng, n) for draw in dependence.COLUMNS.values() for _ in range(20)]
    matrix = regomi.pairwise_test(pd.DataFrame(dict(enumerate(columns)))).pvalue.to_numpy()
    for level in 0.05, 1e-3, 1e-5:
        assert_rare(matrix[np.triu_indices(len(matrix), 1)] <= level, level)


def test_closed_forms_hold_given_a_common_cause():
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    table = np.sin(2 * z)[:, None] + rng.normal(size=(400, 20))
    table[:, :6] = table[:, :6] > 1
    table[:, -1] += table[:, -2]
    *null, linked = regomi.pairwise_test(table, given=z).pvalue[np.triu_indices(20, 1)]
    assert_rare(np.array(null) <= 0.05)
    assert linked < 1e-10


def test_a_real_effect_shows_beside_a_condition_that_takes_many_terms():
    rng, n = np.random.default_rng(0), 50_000
    route, hour = rng.integers(200, size=n), rng.normal(size=n)
    carrier = (route + (rng.random(n) < 0.3)) % 2
    delay = np.exp(hour) + rng.normal(size=n) + 0.5 * carrier
    assert regomi.pairwise_test(np.c_[carrier, delay], given=np.c_[route, hour]).pvalue[0, 1] < 1e-3


def test_a_faint_pair_among_thousands_survives_scipys_adjustment():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(500, 100))
    table[:, [3, 7]] = dependence.gaussian(rng, 500, 0.3).T
    table[3:, 50] = np.nan
    test, upper = regomi.pairwise_test(table), np.triu_indices(100, 1)
    known = ~np.isnan(test.pvalue[upper])
    assert known.sum() == 99 * 98 / 2
    expected = stats.false_discovery_control(test.pvalue[upper][known])
    np.testing.assert_allclose(test.adjusted[upper][known], expected, rtol=1e-12)
    assert np.argwhere(test.adjusted < 0.01).tolist() == [[3, 7], [7, 3]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_gives_frames(frame):
    table = frame({"a": range(40), "b": ["u"] * 20 + ["v"] * 20, "c": [1] * 40})
    test = regomi.pairwise_test(table, normalize=True)
    assert test.statistic.equals(regomi.pairwise(table, normalize=True))
    assert isinstance(test.adjusted, frame)
    assert test.pvalue["a"].to_list()[1] < 1e-6
    assert test.pvalue["a"].to_list()[2] == 1


@pytest.mark.parametrize("pair", ["Gaussian, rho = 0.6", "t with 3 degrees, rho = 0.6"])
def test_intervals_cover_and_are_narrow(pair):
    (draw, truth), rng = dependence.KNOWN[pair], np.random.default_rng(0)
    samples = np.array([draw(rng, 1_000) for _ in range(50)])[..., None]
    found = regomi.confidence_interval(samples[:, 0], samples[:, 1])
    assert_rare((truth < found.low) | (found.high < truth))
    assert np.mean(found.high - found.low) <= 0.15


def test_an_interval_follows_its_level_unit_and_orders():
    x, y = dependence.gaussian(np.random.default_rng(0), 500, 0.6)
    wide, narrow = (regomi.confidence_interval(x, y, level=level) for level in (0.99, 0.5))
    assert wide.low < narrow.low < narrow.estimate < narrow.high < wide.high
    bits = regomi.confidence_interval(x, y, level=0.99, base=2, alpha=[0.5, 1])
    assert bits.high[1] == pytest.approx(wide.high / np.log(2))
    score = regomi.confidence_interval(x, y, normalize=True)
    assert 0.4 < score.low < 0.6 < score.high < 0.8


def test_a_batch_equals_its_samples():
    x, y = np.random.default_rng(0).normal(size=(2, 3, 60, 1))
    x[2, 3:] = np.nan
    for function in regomi.independence_test, regomi.confidence_interval:
        batch = np.array([*function(x, y, n_resamples=19)])
        assert batch[:, 1].tolist() == [*function(x[1], y[1], n_resamples=19)]
        assert np.isnan(batch[:, 2]).all()


def test_missing_values_follow_the_policy():
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    x[0] = np.nan
    for function in regomi.independence_test, regomi.confidence_interval:
        assert function(x, y) == function(x[1:], y[1:])
        assert np.isnan([*function(x, y, nan_policy="propagate")]).all()
        with pytest.raises(ValueError, match="x has missing"):
            function(x, y, nan_policy="raise")


@pytest.mark.parametrize(
    ("function", "rows", "keywords", "error", "message"),
    [
        (regomi.independence_test, 4, {}, ValueError, "at least 5"),
        (regomi.independence_test, 20, {"n_resamples": -1}, ValueError, "n_resamples"),
        (regomi.independence_test, 20, {"n_resamples": 10**9}, ValueError, "limit"),
        (regomi.independence_test, 20, {"n_resamples": 9.5}, TypeError, "n_resamples"),
        (regomi.confidence_interval, 9, {}, ValueError, "half of the 9 rows"),
        (regomi.confidence_interval, 20, {"level": 1}, ValueError, "level"),
        (regomi.confidence_interval, 20, {"level": 95}, ValueError, "level"),
    ],
)
def test_bad_input_is_named(function, rows, keywords, error, message):
    with pytest.raises(error, match=message):
        function(range(rows), range(rows), **keywords)


def parts(table, conditional):
    """x, y and the condition. Columns beyond those join x."""
    if conditional and table.shape[1] > 2 and len(table) > 12:
        return table[:, 2:], table[:, 0], table[:, 1]
    return table[:, 1:], table[:, 0], None


@settings(max_examples=settings().max_examples // 2)
@given(tables(), st.booleans())
def test_a_test_depends_on_ranks_alone_and_not_on_sides_or_workers(table, conditional):
    x, y, z = parts(table, conditional)
    found = regomi.independence_test(x, y, given=z, n_resamples=19, workers=1)
    assert found.statistic == regomi.mutual_info(x, y, given=z)
    assert 0.05 <= found.pvalue <= 1
    x, y, z = parts(bent(table, 0), conditional)
    assert regomi.independence_test(y, x, given=z, n_resamples=19, workers=3) == found


@settings(max_examples=settings().max_examples // 2)
@given(tables(), st.booleans())
def test_a_table_of_tests_is_symmetric_and_holds_the_estimates(table, conditional):
    z = parts(table, conditional)[2]
    test = regomi.pairwise_test(table, given=z)
    np.testing.assert_array_equal(test.statistic, regomi.pairwise(table, given=z))
    np.testing.assert_array_equal(
        test.pvalue[::-1, ::-1], regomi.pairwise_test(table[:, ::-1], given=z).pvalue
    )
    pairs = ~np.eye(table.shape[1], dtype=bool)
    assert (test.pvalue[pairs] > 0).all()
    assert (test.pvalue[pairs] <= test.adjusted[pairs]).all()
    assert (test.adjusted[pairs] <= 1).all()


@settings(max_examples=settings().max_examples // 2)
@given(tables(columns=(2, 3)), st.booleans())
def test_an_interval_holds_the_estimate(table, conditional):
    x, y, z = parts(table, conditional)
    assume((~np.isnan(table).any(axis=1)).sum() >= 10)
    found = regomi.confidence_interval(x, y, given=z, n_resamples=3, nan_policy="omit")
    assert found.estimate == regomi.mutual_info(x, y, given=z, nan_policy="omit")
    assert 0 <= found.low <= found.estimate <= found.high <= np.log(len(table)) + 1e-12


def test_a_link_through_the_commonest_label_is_not_lost():
    def found(rng):
        label, (noise, more) = rng.choice(3, 1000, p=[0.4, 0.3, 0.3]), rng.normal(size=(2, 1000))
        y = 2 * (label == 0) + (label == 1) + noise
        frame = pd.DataFrame({"x": label.astype(str), "y": y, "z": y + 1.5 * more})
        return regomi.causal.Tester(frame)("x", "y", "z")

    assert max(found(np.random.default_rng(seed)) for seed in range(10)) < 1e-6
