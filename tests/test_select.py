"""`regomi.select`, its command and its plot, on tables whose relevant columns are known."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import regomi
from cases import selection
from cases.real import penguins_file


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def clear(X, y, **keywords):
    """The chosen set, at a level at which a false alarm would be a fault and not bad luck."""
    return set(regomi.select(X, y, level=0.001, **keywords).features)


@pytest.mark.parametrize("case", [selection.exclusive_or, selection.products])
def test_features_that_act_only_together_are_found(case):
    X, y, truth = case(0)
    assert clear(X, y) == truth


def test_a_third_feature_that_acts_only_with_both_of_a_pair(rng):
    X = rng.normal(size=(1_500, 40))
    assert clear(X, X[:, 3] * X[:, 9] * (1 + np.sign(X[:, 20])) + X[:, 0] / 2) == {0, 3, 9, 20}


def test_an_exclusive_or_of_labels(rng):
    X = pd.DataFrame(rng.choice(["a", "b", "c"], (900, 30)))
    assert clear(X, X[4] == X[11]) == {4, 11}


def test_all_finds_a_madelons_redundant_columns():
    X, y, truth = selection.madelon(0, idle=100)
    assert clear(X, y, mode="all") == truth


def test_noise_is_seldom_chosen():
    chosen = [regomi.select(*selection.noise(seed, 300, 18)[:2]).features for seed in range(200)]
    # 10 are expected at most, give or take 3.
    assert sum(map(bool, chosen)) <= 16


def test_gains_follow_the_chain_rule_for_gaussians(rng):
    X, weights = rng.normal(size=(4_000, 12)), np.array([2, 1.4, 1, 0.7, 0.5, 0.35])
    y = X[:, :6] @ weights + rng.normal(size=4_000)
    found = regomi.select(X, y, level=0.001)
    left = 1 + np.r_[np.cumsum(weights[::-1] ** 2)[::-1], 0]
    assert found.features == [0, 1, 2, 3, 4, 5]
    # Each of two estimates has a spread of about 1 / sqrt(n) = 0.016.
    assert found.gains == pytest.approx(-np.diff(np.log(left)) / 2, abs=0.05)
    assert found.information == pytest.approx(found.gains.sum())
    assert found.information == regomi.mutual_info(X[:, :6], y)
    bits = regomi.select(X, y, level=0.001, base=2)
    assert bits.gains == pytest.approx(found.gains / np.log(2))


def test_a_proxy_is_dropped_once_its_sources_are_in(rng):
    a, b, c, blur, error = rng.normal(size=(5, 2_000))
    table = pd.DataFrame({"proxy": a + b + c + blur, "a": a, "b": b, "c": c})
    y = a + b + c + 0.5 * error
    assert regomi.select(table, y, n_features=1).features == ["proxy"]
    assert clear(table, y) == {"a", "b", "c"}
    assert clear(table, y, mode="all") == set(table)


def test_minimal_skips_copies_and_all_keeps_them(rng):
    a, b, blur, idle = rng.normal(size=(4, 1_500))
    table = pd.DataFrame({"a": a, "b": b, "exp": np.exp(a), "near": b + 0.3 * blur, "idle": idle})
    y = (a > 0) ^ (b > 0)
    assert clear(table, y) == {"a", "b"}
    found = regomi.select(table, y, mode="all", level=0.001)
    assert set(found.features[2:]) == {"exp", "near"}
    assert found.gains[2:].tolist() == [0, 0]


def test_a_band_and_a_switch_that_act_only_together(rng):
    X = rng.normal(size=(1_500, 60))
    assert clear(X, (abs(X[:, 5]) > 0.67) ^ (X[:, 40] > 0)) == {5, 40}


def test_features_are_chosen_for_what_they_add_to_what_is_given(rng):
    a, b, blur, error = rng.normal(size=(4, 2_000))
    table = pd.DataFrame({"a": a, "proxy": a + blur / 2, "b": b, "y": 2 * a + b + error})
    found = regomi.select(table, "y", given="a", level=0.001)
    assert found.features == ["b"]
    # Three times the estimate's spread of sqrt(1/2n).
    assert found.information == pytest.approx(np.log(2) / 2, abs=0.05)
    assert found.gains[0] == regomi.scores(table[["b"]], table.y, given=a).iloc[0]


def test_the_first_gain_is_that_columns_score():
    table = pd.read_csv(penguins_file())
    for target in "sex", "body_mass_g", "island":
        found = regomi.select(table, target)
        assert found.gains[0] == regomi.scores(table, target)[found.features[0]]


def test_a_feature_that_sets_only_the_spread(rng):
    X = rng.normal(size=(1_000, 20))
    assert clear(X, np.exp(X[:, 7] / 2) * rng.normal(size=1_000)) == {7}


def test_gaps_many_labels_and_names(rng):
    shop, x = rng.integers(150, size=1_500), rng.normal(size=1_500)
    table = selection.noise(0, 1_500, 12)[0].rename(columns=str)
    table = table.assign(shop=shop.astype(str), gappy=np.where(x > 0.5, np.nan, rng.random(1_500)))
    table["y"] = rng.normal(size=150)[shop] + (x > 0.5) + rng.normal(size=1_500)
    table.loc[:99, "y"] = np.nan
    assert clear(table, "y") == clear(pl.from_pandas(table), "y") == {"shop", "gappy"}


def test_more_columns_than_rows(rng):
    X = rng.normal(size=(80, 3_000))
    assert clear(X, 2 * X[:, 5] + X[:, 2_500] + 0.5 * rng.normal(size=80)) == {5, 2_500}


def test_a_sparse_matrix_is_its_dense_one(rng):
    X = sparse.random_array((1_500, 200), density=0.04, random_state=rng, format="csr")
    y = (X[:, [3, 77]].sum(axis=1) > 0) ^ (rng.random(1_500) < 0.05)
    assert clear(X, y) == clear(X.toarray(), y) == {3, 77}


def test_rows_of_a_group_are_not_independent_evidence(rng):
    patient = np.repeat(np.arange(60), 20)
    X = rng.normal(size=(60, 20))[patient] + 0.2 * rng.normal(size=(1_200, 20))
    X[:, 0] = rng.normal(size=1_200)
    y = X[:, 0] + rng.normal(size=60)[patient]
    assert len(clear(X, y)) > 1
    assert clear(X, y, groups=patient) == {0}


def test_a_few_groups_will_do_for_a_feature_that_varies_within_them(rng):
    site, X = np.repeat(np.arange(8), 150), rng.normal(size=(1_200, 20))
    assert clear(X, 3 * X[:, 2] + rng.normal(size=8)[site] / 2, groups=site) == {2}


def test_copies_of_rows_are_no_evidence(rng):
    X, y = rng.normal(size=(200, 30)), rng.normal(size=200)
    assert clear(np.tile(X, (8, 1)), np.tile(y + 2 * X[:, 4], 8)) == {4}


def test_a_count_is_filled_with_new_columns_before_copies(rng):
    a, idle, error = rng.normal(size=(3, 400))
    X = np.column_stack([np.zeros(400), a, -a, idle])
    found = regomi.select(X, a + error, n_features=9)
    assert found.features == [1, 3, 0, 2]
    assert (found.pvalues > 0.001).tolist() == [False, True, True, True]


def test_threads_and_the_order_of_columns_change_nothing():
    table = pd.read_csv(penguins_file())

    def run(table, workers):
        found = regomi.select(table, "body_mass_g", mode="all", workers=workers)
        return found.features, found.gains.tolist(), found.pvalues.tolist()

    assert run(table, 1) == run(table, 3) == run(table.iloc[:, ::-1], 1)


@given(
    arrays(
        float,
        st.tuples(st.integers(5, 45), st.integers(2, 5)),
        elements=st.sampled_from([0, 1, np.nan]) | st.floats(-9, 9),
    ),
    st.none() | st.integers(1, 5),
    st.sampled_from(["minimal", "all"]),
    st.none() | st.integers(1, 4),
)
def test_any_table_gets_a_sound_selection(table, count, mode, group_count):
    X, y = table[:, 1:], table[:, 0]
    groups = group_count and np.arange(len(X)) % group_count
    found = regomi.select(X, y, n_features=count, mode=mode, groups=groups, nan_policy="value")
    assert len(set(found.features)) == len(found.features) == len(found.gains)
    assert count is None or len(found.features) == min(count, X.shape[1])
    assert (found.gains >= 0).all() and ((found.pvalues > 0) & (found.pvalues <= 1)).all()
    assert found.gains.sum() == pytest.approx(found.information)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mode": "best"}, "mode must be one of"),
        ({"n_features": 0}, "n_features"),
        ({"level": 1}, "level"),
        ({"target": np.ones((20, 2))}, "one column"),
        ({"target": np.r_[1, 2, [np.nan] * 18]}, "rows"),
        ({"target": np.r_[np.nan, 1:20], "nan_policy": "raise"}, "missing"),
        ({"target": np.r_[np.nan, 1:20], "nan_policy": "propagate"}, "missing"),
    ],
)
def test_bad_arguments(keywords, message, rng):
    with pytest.raises(ValueError, match=message):
        regomi.select(**{"table": rng.normal(size=(20, 3)), "target": np.arange(20), **keywords})


def test_the_command_gives_the_librarys_selection(run, tmp_path):
    found = regomi.select(pd.read_csv(penguins_file()), "species", n_features=6, base=2)
    arguments = "select", penguins_file(), "--target", "species", "--n-features", "6", "--base", "2"
    rows = json.loads(run(*arguments, "--format", "json").out)
    assert [(row["feature"], row["gain"]) for row in rows] == list(
        zip(found.features, found.gains, strict=True)
    )
    printed = run(*arguments, "--plot", tmp_path / "gains.png").out
    assert printed.count("noise?") == (found.pvalues > 0.05).sum() > 0
    assert (tmp_path / "gains.png").stat().st_size > 0


def test_the_command_says_when_nothing_is_chosen(run, tmp_path):
    pd.DataFrame({"x": [0, 0, 1, 1] * 10, "y": [0, 1] * 20}).to_csv(tmp_path / "t.csv", index=False)
    result = run("select", tmp_path / "t.csv", "--target", "y", "--plot", tmp_path / "gains.png")
    assert "No column says more about y" in result.out


def test_the_plot_stacks_the_gains_and_keeps_names_as_text():
    found = regomi.Selection(["$a$", "b", "c"], np.array([0.5, 0.25, 0]), np.zeros(3), 0.75, "bits")
    ax = regomi.plot.gains(found, top=2)
    assert [(bar.get_x(), bar.get_width()) for bar in ax.containers[1]] == [(0, 0.5), (0.5, 0.25)]
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"\$a\$", "b"]
    assert ax.get_xlabel().endswith("(bits), the first 2 of 3")
    plt.close("all")


def test_a_long_table_gives_up_a_feature_that_only_all_its_rows_show():
    rng = np.random.default_rng(0)
    table, noise = rng.normal(size=(40_000, 8)), rng.normal(size=40_000)
    found = regomi.select(table, table[:, 3] + 0.04 * table[:, 6] + noise)
    assert found.features == [3, 6]
    assert found.information == pytest.approx(np.log(2) / 2, abs=0.02)


def test_a_rare_class_in_a_long_table_keeps_its_features():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(40_000, 8))
    is_rare = table[:, 1] + table[:, 5] + 2 * rng.normal(size=40_000) > 6.5
    assert sorted(regomi.select(table, is_rare).features) == [1, 5]
