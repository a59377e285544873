"""Information between time series. benches/accuracy/series.py has such checks at full size."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from scipy.signal import lfilter

import regomi
from cases import dependence, series
from cases.series import echo
from checks import assert_mean, assert_rare
from regomi._input.calendar import steps_of_index
from regomi.series import lagged_info, network, transfer_entropy
from strategies import bent, tables


@pytest.mark.parametrize("lag", [3, -2])
def test_a_lag_pairs_the_past_of_x_with_y(lag):
    found = lagged_info(*echo(1_000, lag), range(-4, 5))
    assert found.lags[found.values > 0.1].tolist() == [lag]
    assert found.pvalues[found.lags == lag] <= 0.002


def test_without_memory_a_lag_is_mutual_info_and_gaps_keep_their_place():
    x, y = dependence.with_gaps(np.random.default_rng(1), np.array(echo(2_000, 3)))
    found = lagged_info(x, y, 3, n_resamples=99)
    assert found.values.tolist() == [regomi.mutual_info(x[:-3], y[3:])]
    assert found.pvalues.tolist() == [0.01]


def test_a_real_link_between_smooth_series_keeps_its_size():
    found = lagged_info(*echo(8_000, 5, memory=0.95), [5, 300], n_resamples=99)
    # About 400 independent rows: the estimate's deviation is 0.8 / 20.
    assert found.values == pytest.approx([-np.log(0.6), 0], abs=0.12)
    assert found.pvalues[0] <= 0.02


@pytest.mark.parametrize("kind", ["smooth", "random walk", "trend and noise"])
def test_independent_series_share_nothing(kind):
    rng, draw, trials = np.random.default_rng(0), series.SERIES[kind], 12
    pairs = [(draw(rng, 4_000), draw(rng, 4_000)) for _ in range(trials)]
    found = [lagged_info(x, y, 0, n_resamples=39) for x, y in pairs]
    assert np.mean([regomi.mutual_info(x, y) for x, y in pairs]) > 0.2
    values = [one.values[0] for one in found]
    assert np.mean(values) <= 0.05 + 2 * stats.sem(values)
    assert_rare(np.array([one.pvalues[0] for one in found]) <= 0.05)


def test_a_link_is_found_under_a_trend():
    x, y = np.array(echo(1_000, 2)) + np.linspace(0, 20, 1_000)
    assert lagged_info(x, y, 2, n_resamples=99).pvalues[0] == 0.01
    assert transfer_entropy(x, y, lag=2, n_resamples=99).pvalue == 0.01


@pytest.mark.parametrize("rho", [0, 0.6])
@pytest.mark.parametrize(("n", "slope"), [(300, 0.3), (1_000, 0.05), (5_000, 0.002)])
def test_a_shared_trend_adds_nothing_to_a_lagged_value(n, slope, rho):
    def value(rng):
        x, y = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n).T + slope * np.arange(n)
        return lagged_info(x, y, 0, n_resamples=0).values[0]

    values = [value(rng) for rng in map(np.random.default_rng, range(8))]
    assert_mean(values, -np.log(1 - rho**2) / 2, bias=10 / n)


def test_a_steep_trend_on_a_short_record_makes_no_network():
    def is_linked(rng):
        table = rng.normal(size=(300, 3)) + 0.05 * np.arange(300)[:, None]
        found = regomi.series.network(table, max_lag=2)
        return np.any(found["source"] != found["target"])

    assert_rare([is_linked(rng) for rng in map(np.random.default_rng, range(20))])


def test_a_link_is_found_under_a_cycle():
    x, y = np.array(echo(1_000, 2)) + 3 * np.sin(np.arange(1_000) / 10)
    assert lagged_info(x, y, 2, n_resamples=99).pvalues[0] <= 0.05


def test_transfer_entropy_has_its_size_and_direction():
    x, y = series.driven(np.random.default_rng(0), 5_000)
    forth, back = transfer_entropy(x, y, n_resamples=99), transfer_entropy(y, x, n_resamples=99)
    assert (forth.statistic, back.statistic) == pytest.approx((series.TRANSFER, 0), abs=0.03)
    assert forth.pvalue == 0.01 < back.pvalue


@pytest.mark.parametrize("keywords", [{}, {"history": 2}, {"history": [2]}])
def test_a_longer_history_explains_an_echo(keywords):
    drive, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    target = series.autoregressive(drive.reshape(-1, 2).T, 0.8).T.ravel()
    source = np.roll(target, 1) + 0.5 * noise
    assert transfer_entropy(source, target, history=1, n_resamples=99).statistic > 0.2
    explained = transfer_entropy(source, target, n_resamples=99, **keywords)
    assert 2 in explained.history
    assert explained.statistic < 0.03
    assert explained.pvalue > 0.01


def test_a_ringing_series_does_not_drive_its_driver():
    pairs = [series.ringing(rng, 2 + at % 5, 600) for at, rng in enumerate(rngs(15))]
    assert_rare(np.array([transfer_entropy(y, x, n_resamples=39).pvalue for x, y in pairs]) <= 0.05)


def test_the_result_says_what_was_held_fixed():
    x, y = series.driven(np.random.default_rng(0), 1_000)
    found, steps = transfer_entropy(x, y, level=0.999), np.arange(1_000)
    assert (found.history, found.cycles, found.trend, found.n) == ((1,), (), False, 999)
    assert found.low < series.TRANSFER < found.high < found.low + 0.2
    found = transfer_entropy(x + steps / 200, y + 2 * np.sin(steps * np.pi / 6), n_resamples=0)
    assert (found.cycles, found.trend) == ((12,), True)


def test_labels_transfer_their_entropy():
    source = np.random.default_rng(0).choice(["a", "b", "c", "d"], 2_000)
    found = transfer_entropy(source, np.roll(source, 2), lag=2, base=2, n_resamples=99)
    assert (found.statistic, found.pvalue) == (pytest.approx(2, abs=0.03), 0.01)


def test_a_lag_with_no_complete_pairs_is_unknown():
    x = np.random.default_rng(0).normal(size=100)
    x[::2] = np.nan
    found = lagged_info(x, x, [1, 2])
    assert np.isnan([found.values, found.pvalues]).tolist() == [[True, False]] * 2
    assert np.isnan(lagged_info(x, x, 2, nan_policy="propagate").values).all()
    with pytest.raises(ValueError, match="at least 5 complete rows"):
        transfer_entropy(x, x)


def rngs(count):
    return [np.random.default_rng([0, trial]) for trial in range(count)]


def test_an_indirect_link_goes_once_the_middle_series_is_given():
    chains = [series.chain(rng, 1_000) for rng in rngs(10)]
    test = {"lag": 2, "n_resamples": 39}
    assert transfer_entropy(chains[0][0], chains[0][2], **test).pvalue <= 0.05
    assert_rare(
        np.array([transfer_entropy(a, c, given=b, **test).pvalue for a, b, c in chains]) <= 0.05
    )


def gaussian_transfer(x, y, lags, history):
    """For Gaussian series it is half the log ratio of two regressions' errors."""
    own, others = [np.roll(y, lag) for lag in history], [np.roll(x, lag) for lag in lags]
    without, both = (
        np.linalg.lstsq(np.array(z).T[20:], y[20:])[1].item() for z in (own, own + others)
    )
    return np.log(without / both) / 2


@pytest.mark.parametrize(
    ("keywords", "lags"),
    [
        ({"source_history": [2, 5]}, [2, 5]),
        ({"lag": 2, "source_history": 4}, [2, 3, 4, 5]),
        ({"lag": 2, "source_history": 3}, [2, 3, 4]),
    ],
)
def test_the_source_s_lags_are_taken_together(keywords, lags):
    x, noise = np.random.default_rng(0).normal(size=(2, 4_000))
    y = np.roll(x, 2) + np.roll(x, 5) + noise
    found = transfer_entropy(x, y, n_resamples=0, **keywords)
    assert found.statistic == pytest.approx(gaussian_transfer(x, y, lags, found.history), abs=0.04)
    assert np.isnan(found.pvalue)


@pytest.mark.parametrize("period", [24, 10 * np.pi])
def test_a_shared_cycle_makes_no_transfer_and_hides_none(period):
    def cycles(rng, n):
        return 2 * np.sin(2 * np.pi * np.arange(n) / period + rng.uniform(0, 7, (2, 1)))

    pairs = [cycles(rng, 1_000) + rng.normal(size=(2, 1_000)) for rng in rngs(10)]
    assert_rare(
        np.array([transfer_entropy(*pair, n_resamples=39).pvalue for pair in pairs]) <= 0.05
    )
    [rng] = rngs(1)
    found = transfer_entropy(*cycles(rng, 4_000) + series.driven(rng, 4_000), n_resamples=99)
    assert tuple(found) == (pytest.approx(series.TRANSFER, abs=0.03), 0.01)


@pytest.mark.parametrize("trials", [4, 40])
def test_an_evoked_response_makes_no_transfer_and_hides_none(trials):
    drawn = [series.evoked(rng, trials, 100) for rng in rngs(8)]
    assert_rare(
        np.array([transfer_entropy(x, y, lag=5, groups=g, n_resamples=39)[1] for x, y, g in drawn])
        <= 0.05
    )
    assert_rare(
        np.array([lagged_info(x, y, 5, groups=g, n_resamples=39).pvalues[0] for x, y, g in drawn])
        <= 0.05
    )
    x, y, groups = series.evoked(rngs(1)[0], trials, 4_000 // trials, gain=0.6)
    found = transfer_entropy(x, y, groups=groups, n_resamples=99)
    assert tuple(found) == (pytest.approx(series.TRANSFER, abs=0.03), 0.01)


def test_no_lag_crosses_trials_however_their_rows_are_mixed():
    x = np.random.default_rng(0).normal(size=(500, 3))
    # Only the first step of a trial follows x, and that of the trial before.
    y = np.random.default_rng(1).normal(size=(500, 3))
    y[1:, 0] = x[:-1, 2]
    groups = np.arange(500).repeat(3).reshape(500, 3)
    assert lagged_info(x.ravel(), y.ravel(), 1, n_resamples=0).values[0] > 0.3
    found = lagged_info(x.ravel(), y.ravel(), 1, groups=groups.ravel(), n_resamples=19)
    mixed = lagged_info(x.T.ravel(), y.T.ravel(), 1, groups=groups.T.ravel(), n_resamples=19)
    assert found.values[0] < 0.03
    np.testing.assert_equal(vars(found), vars(mixed))


def test_rounded_readings_keep_their_transfer():
    drive, noise = np.random.default_rng(0).normal(size=(2, 5_000))
    x = series.autoregressive(drive, 0.99)
    y = series.autoregressive(0.4 * np.roll(x, 1) + noise, 0.6)
    exact, rounded = (
        transfer_entropy(*sides, n_resamples=0).statistic
        for sides in ((x, y), ((4 * x).round(), (4 * y).round()))
    )
    assert exact > 0.1
    assert rounded == pytest.approx(exact, abs=0.02 + exact / 10)


def test_a_smooth_linear_flow_has_its_closed_form():
    x, noise = np.random.default_rng(0).normal(size=(2, 5_000))
    y = lfilter([1], [1, -1.8, 0.85], 0.6 * np.roll(x, 1) + noise)
    found = transfer_entropy(x, y, n_resamples=0)
    assert found.statistic == pytest.approx(series.TRANSFER, abs=0.03)


def test_a_rossler_system_drives_a_lorenz_more_than_back():
    for rng in rngs(2):
        x, y = series.rossler_drives_lorenz(rng, 4_000)
        forth = transfer_entropy(x, y, history=1, n_resamples=99)
        assert forth.pvalue <= 0.05
        assert forth.statistic > transfer_entropy(y, x, history=1, n_resamples=0).statistic


def test_a_history_that_fixes_the_next_value_leaves_a_test_that_cannot_tell():
    """By Takens' theorem, a long history of a driven system holds the state of its driver."""
    x, y = series.rossler_drives_lorenz(np.random.default_rng(0), 2_000)
    found = transfer_entropy(x, y, n_resamples=99)
    assert len(found.history) > 6
    assert found.pvalue <= 0.05 or found.power_lost > 0.5


def test_a_rossler_system_drives_a_lorenz_in_readings_with_noise():
    [rng] = rngs(1)
    flows = series.rossler_drives_lorenz(rng, 3_000)
    x, y = flows + 0.05 * flows.std(axis=1, keepdims=True) * rng.normal(size=flows.shape)
    forth, back = (transfer_entropy(*pair, n_resamples=99) for pair in ((x, y), (y, x)))
    assert forth.pvalue <= 0.05 < back.pvalue
    assert forth.low > back.statistic


def test_the_history_stops_before_it_reconstructs_the_driver():
    """A logistic map has one dimension, and two of its lags would fix the driver's last value."""
    for rng in rngs(3):
        x, y = series.coupled_maps(rng, "logistic", 1_000)
        forth, back = (transfer_entropy(*pair, n_resamples=99) for pair in ((x, y), (y, x)))
        assert forth.history == (1,)
        assert forth.pvalue <= 0.05 < back.pvalue


def test_a_strong_source_does_not_shorten_a_history_that_leaves_noise():
    x, y = np.random.default_rng(0).normal(size=(2, 2_000))
    for now in range(2, len(y)):
        y[now] += np.sign(y[now - 1] * y[now - 2]) + 2 * x[now - 1]
    assert transfer_entropy(x, y, n_resamples=0).history[:2] == (1, 2)


def test_short_smooth_records_that_are_unrelated_read_nothing():
    pairs = [[series.smooth(rng, 300) for _ in "xy"] for rng in rngs(30)]
    # Clipping keeps what lies two standard deviations above 0.
    assert_rare([transfer_entropy(*pair, n_resamples=0).statistic > 0.01 for pair in pairs])


def test_a_noisy_oscillator_pulls_another_and_not_back():
    x, y = series.van_der_pol(np.random.default_rng(0), 1_200)
    assert transfer_entropy(x, y, n_resamples=99).pvalue <= 0.05
    assert transfer_entropy(y, x, n_resamples=99).pvalue > 0.05


def test_a_random_walk_is_no_trend_to_hold_fixed():
    drive, noise = np.random.default_rng(0).normal(size=(2, 5_000))
    x = drive.cumsum()
    y = series.autoregressive(0.4 * np.r_[0, x[:-1]] + noise, 0.6)
    found = transfer_entropy(x, y, n_resamples=0)
    truth = gaussian_transfer(x, y, [1], found.history)
    assert not found.trend
    assert found.statistic == pytest.approx(truth, abs=0.02 + truth / 10)


def test_the_delay_between_two_oscillators_is_found():
    drive, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    x = lfilter([1], [1, -1.2, 0.7], drive)
    y = lfilter([1], [1, -1.5, 0.8], 0.5 * np.roll(x, 7) + noise)
    found = [transfer_entropy(x, y, lag=lag, n_resamples=0).statistic for lag in range(4, 11)]
    assert 4 + np.argmax(found) == 7


def test_a_series_against_itself_keeps_its_cycle():
    wave, lags = np.sin(np.arange(4_000) * np.pi / 12), [1, 3, 6, 9, 12]
    cycle = wave + 0.3 * np.random.default_rng(0).normal(size=4_000)
    # The law is a mixture over 24 phases, so its density is known.
    densities = stats.norm.pdf(cycle[:, None], wave[:24], 0.3)

    def truth(lag):
        early, late = densities[:-lag], np.roll(densities[lag:], -lag, axis=1)
        return np.log((early * late).mean(axis=1) / early.mean(axis=1) / late.mean(axis=1)).mean()

    found = lagged_info(cycle, cycle, lags, n_resamples=99)
    assert found.values == pytest.approx([truth(lag) for lag in lags], abs=0.06)
    assert found.pvalues.max() == 0.01


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2026-02-01", periods=2_000, freq="h", tz="Europe/Berlin"),
        pd.date_range("2026", periods=2_000, freq="D", tz="America/New_York"),
        pd.date_range("2026", periods=2_000, freq="bh").tz_localize("America/New_York"),
        *(pd.date_range("1900", periods=600, freq=f) for f in ("B", "W", "SMS", "ME", "BME", "QS")),
        pd.date_range("1900", periods=300, freq="YE"),
        pd.period_range("1900", periods=600, freq="M"),
        pd.timedelta_range(0, periods=600, freq="4ms"),
        pd.to_datetime(60 * np.arange(600) + np.random.default_rng(0).random(600), unit="s"),
    ],
)
@pytest.mark.parametrize("share", [0, 0.3])
def test_an_index_is_read_by_its_calendar(index, share):
    kept = np.flatnonzero(np.random.default_rng(0).random(len(index)) >= share)
    shuffled = np.random.default_rng(1).permutation(kept)
    assert steps_of_index(index[shuffled]).tolist() == (shuffled - kept[0]).tolist()


def test_absent_steps_are_gaps():
    x, y = (pd.Series(v, pd.date_range("2026", periods=2_000, freq="h")) for v in echo(2_000, 6))
    kept = np.r_[True, np.random.default_rng(1).random(1_998) < 0.7, True]
    found = lagged_info(x[kept], y[kept], 6, n_resamples=19)
    gappy = lagged_info(*(np.where(kept, v, np.nan) for v in (x, y)), 6, n_resamples=19)
    np.testing.assert_equal(vars(found), vars(gappy))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: lagged_info(x, x, [1, -50]), ValueError, "lag of 50 steps is too long"),
        (lambda x: lagged_info(x, x, []), ValueError, "lags"),
        (lambda x: lagged_info(x, x, range(10**12)), ValueError, "lags"),
        (lambda x: lagged_info(x, x, [0.5]), TypeError, "lag"),
        (lambda x: lagged_info(x, x[1:], 1), ValueError, "rows"),
        (lambda x: lagged_info(pd.Series(x), pd.Series(x, x + 1), 1), ValueError, "indexes"),
        (lambda x: lagged_info(*[x.reshape(2, 10, 1)] * 2, 1), ValueError, "dimensions"),
        (lambda x: transfer_entropy(x, x, lag=0), ValueError, "lag"),
        (lambda x: transfer_entropy(x, x, lag=20), ValueError, "too long"),
        (lambda x: transfer_entropy(x, x, history=16), ValueError, "history of 16"),
        (lambda x: transfer_entropy(x, x, alpha=0.5), ValueError, "alpha=1"),
        (lambda x: transfer_entropy(x, x, history="best"), ValueError, "'auto'"),
        (lambda x: transfer_entropy(x, x, history=[]), ValueError, "history must hold"),
        (lambda x: transfer_entropy(x, x, history=[0, 1]), ValueError, "a lag in history"),
        (lambda x: transfer_entropy(x, x, history=10**12), ValueError, "limit"),
        (lambda x: transfer_entropy(x, x, lag=2, source_history=[3]), ValueError, "leave out lag"),
        (lambda x: transfer_entropy(x, x, lag=2, groups=x // 2), ValueError, "trials of up to 2"),
        (lambda x: transfer_entropy(x, x, groups=np.where(x, 1, np.nan)), ValueError, "its trial"),
        (lambda x: transfer_entropy(*[np.tile(x, (6, 1)).T] * 2), ValueError, "groups="),
        (lambda x: network(x, max_lag=18), ValueError, "max_lag of 18"),
        (lambda x: network(x, min_lag=6), ValueError, "min_lag"),
        (lambda x: network(x.reshape(2, 10, 1), groups=[0, 1]), ValueError, "leave out groups"),
        (lambda x: transfer_entropy(x, x, level=1), ValueError, "level must be below 1"),
        (lambda x: network(x, level=2), ValueError, "level"),
        (lambda x: network(x, time=x // 2), ValueError, "the time of another"),
        (lambda x: network(x, time=1.7**x), ValueError, "no regular step"),
        (lambda x: network(x, time=x.astype(str)), TypeError, "not labels"),
        (
            lambda x: regomi.associations(np.c_[x, x], time=np.where(x, x, np.nan)),
            ValueError,
            "time",
        ),
        (lambda x: regomi.plot.lags(x), TypeError, "lagged_info"),
        (lambda x: regomi.plot.network(x), TypeError, "series.network"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(np.arange(20))


def test_the_plot_sorts_the_lags_and_fills_the_clear_ones():
    found = lagged_info(*echo(1_000, 2), [3, 1, 2], base=2)
    ax = regomi.plot.lags(found, threshold=0.002, ax=Figure().subplots())
    curve, clear, _ = ax.lines
    assert curve.get_ydata().tolist() == found.values[[1, 2, 0]].tolist()
    assert clear.get_xdata().tolist() == [2]
    assert ax.get_ylabel() == "information (bits)"


@given(tables(columns=(2, 2)), st.integers(-3, 3))
def test_a_lag_depends_on_ranks_alone_and_not_on_workers(table, lag):
    lag = lag if len(table) >= 8 else 0
    found = lagged_info(*table.T, lag, n_resamples=19, workers=1)
    again = lagged_info(*bent(table, 0).T, lag, n_resamples=19, workers=3)
    np.testing.assert_equal(vars(found), vars(again))
    [value], [pvalue] = found.values, found.pvalues
    assert np.isnan([value, pvalue]).all() or (value >= 0 and 0.05 <= pvalue <= 1)


@given(tables(columns=(2, 2)))
def test_transfer_entropy_is_a_number_or_says_that_rows_are_too_few(table):
    complete = ~np.isnan(np.c_[table[:-1], table[1:, 1]]).any(axis=1)
    if complete.sum() < 5:
        with pytest.raises(ValueError, match="at least 5"):
            transfer_entropy(*table.T)
        return
    found = transfer_entropy(*table.T, n_resamples=19, workers=1)
    again = transfer_entropy(*table.T, n_resamples=19, workers=3)
    np.testing.assert_equal(vars(found), vars(again))
    assert found.statistic >= 0
    assert 0.05 <= found.pvalue <= 1
