"""`regomi.importance` and `regomi.interactions`, their commands and their plots."""

import json
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import regomi
from cases import explain
from cases.real import penguins_file, rdataset

N = 2_000
# An estimate has a spread of at most 1 / sqrt(n), and this is three of those.
SPREAD = 3 / np.sqrt(N)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rows(table, target, **keywords):
    found = pd.DataFrame(regomi.importance(table, target, **keywords))
    assert found.share.is_monotonic_decreasing
    return found.set_index("feature")


def clear(table, target, **keywords):
    """The pairs, at a level at which a false alarm would be a fault and not bad luck."""
    found = pd.DataFrame(regomi.interactions(table, target, **keywords)).query("adjusted < 0.001")
    return set(zip(found.x, found.y, strict=True))


@pytest.mark.parametrize(
    "case",
    [
        lambda rng: explain.gaussian(rng, N, 11, 5, idle=3),
        lambda rng: explain.gaussian(rng, N, 6, 4, is_class=True),
        lambda rng: explain.coins(rng, N, explain.RULES["(a and b) or (c xor d)"]),
    ],
)
def test_shares_and_unique_parts_are_those_of_enumeration(case, rng):
    X, y, shares, uniques = case(rng)
    found = rows(X, y, level=0.9999).sort_index()
    assert ((found.low <= shares + 1e-9) & (shares <= found.high)).all()
    assert (found.high - found.low).max() < 2 * SPREAD
    assert found.unique.to_numpy() == pytest.approx(uniques, abs=SPREAD)
    assert (found.pvalue[uniques > 0.02] < 0.001).all()
    assert (found.pvalue[uniques < 1e-9] > 0.001).all()
    assert found.share.sum() == pytest.approx(regomi.mutual_info(X, y))
    assert found.alone.tolist() == regomi.scores(X, y).tolist()


def test_copies_split_their_share_and_have_no_unique_part(rng):
    a, idle, error = rng.normal(size=(3, N))
    found = rows(np.c_[a, np.exp(a), idle], a + error).sort_index()
    assert found.share.to_numpy() == pytest.approx(np.log(2) / 4 * np.r_[1, 1, 0], abs=SPREAD / 2)
    assert found.unique[:2].tolist() == [0, 0]


def test_a_column_that_is_computed_from_the_others_has_no_unique_part(rng):
    a, b, error = rng.normal(size=(3, 600))
    found = rows(np.c_[a, b, np.maximum(a, b)], 2 * np.maximum(a, b) + error)
    assert found.index[0] == 2
    assert found.unique[2] < 0.02


def test_a_column_that_acts_through_a_rule_has_the_unique_part_that_boosting_shows():
    table = rdataset("modeldata", "mlc_churn")
    y = table.pop("churn")
    X = pd.get_dummies(table.drop(columns=["state", "area_code"]), drop_first=True)
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=6, random_state=0)
    with_it, without = (
        cross_val_score(model, each.astype(float), y, cv=3, scoring="neg_log_loss").mean()
        for each in (X, X.drop(columns="total_intl_calls"))
    )
    found = rows(table, y).unique["total_intl_calls"]
    # An estimate of I nats has a variance of 2 I / n at most.
    part = with_it - without
    assert found == pytest.approx(part, abs=3 * np.sqrt(2 * part / len(y)))


def test_a_set_is_one_player_and_what_is_given_is_always_known(rng):
    table = pd.DataFrame(rng.normal(size=(N, 4)), columns=[*"abcd"])
    table["y"] = table.a + table.b + table.c + rng.normal(size=N)
    # Of a variance of 4, the set explains 2, and c explains 1.
    found = rows(table, "y", sets={"both": ["a", "b"]})
    expected = np.log([[4 / 2, 3 / 1], [4 / 3, 2 / 1]]) / 2
    assert found.index.tolist() == ["both", "c", "d"]
    assert found[["alone", "unique"]][:2].to_numpy() == pytest.approx(expected, abs=SPREAD)
    assert found.share[:2].to_numpy() == pytest.approx(expected.mean(axis=1), abs=SPREAD)
    found = rows(table, "y", given="a", base=2)
    assert found.share[[*"bcd"]].to_numpy() == pytest.approx(
        np.log2(3) / 4 * np.r_[1, 1, 0], abs=SPREAD
    )


def test_a_feature_that_sets_only_the_spread(rng):
    X = rng.normal(size=(N, 5))
    found = rows(X, np.exp(X[:, 3] / 2) * rng.normal(size=N))
    assert found.share[3] > 0.9 * found.share.sum() > 0.1


def test_many_labels_and_gaps(rng):
    shop, x = rng.integers(60, size=800), rng.normal(size=800)
    table = pl.DataFrame(
        {"idle": rng.random(800), "shop": shop.astype(str), "gappy": np.where(x > 0, np.nan, 1.5)}
    )
    found = regomi.importance(
        table, 2 * rng.normal(size=60)[shop] + 2 * (x > 0) + table["idle"].shuffle(0)
    )
    assert found["feature"].to_list() == ["shop", "gappy", "idle"]
    assert (found["pvalue"] < 0.001).to_list() == [True, True, False]


def test_a_wide_sparse_table(rng):
    X = sparse.random_array((600, 700), density=0.2, random_state=rng, format="csr")
    a, b = X[:, [3, 650]].toarray().T > 0
    y = 3 * (a ^ b) + rng.normal(size=600)
    found = rows(X, y)
    assert len(found) == 700
    assert found.share[[3, 650]].sum() > 0.9 * found.share.sum() > 0.2
    assert clear(X, y) == {(3, 650)}


def test_rows_of_a_group_are_not_independent_evidence(rng):
    patient = np.repeat(np.arange(50), 20)
    X = rng.normal(size=(50, 8))[patient] + 0.1 * rng.normal(size=(1_000, 8))
    X[:, 0] = rng.normal(size=1_000)
    y = X[:, 0] + rng.normal(size=50)[patient]
    found = rows(X, y, groups=patient, level=0.999)
    assert found.index[(found.pvalue < 0.001) | (found.low > 0)].tolist() == [0]
    assert clear(X, y) and not clear(X, y, groups=patient)


def test_weights_give_the_populations_answers(rng):
    a, b, error = rng.normal(size=(3, 2 * N))
    counted = rng.random(2 * N) < 0.5
    X, y = np.c_[a, b], np.where(counted, a, 3 * a * b) + error
    weights = np.where(counted, 1, 1e-4)
    found = rows(X, y, weights=weights).sort_index()
    assert found.share.to_numpy() == pytest.approx([np.log(2) / 2, 0], abs=SPREAD)
    assert clear(X, y) and not clear(X, y, weights=weights)


def test_threads_an_executor_and_the_order_of_columns_change_nothing():
    table, steps = pd.read_csv(penguins_file()), []
    found = rows(table, "sex", workers=1, progress=lambda *step: steps.append(step))
    with ThreadPoolExecutor(2) as executor:
        assert found.equals(rows(table.iloc[:, ::-1], "sex", workers=3, executor=executor))
    assert all(done <= total for done, total in steps)
    first, second = (regomi.interactions(own, "sex") for own in (table, table.iloc[:, ::-1]))
    assert first.equals(second.rename(columns={"x": "y", "y": "x"})[first.columns])


@pytest.mark.parametrize("law", explain.ADDITIVE)
def test_an_additive_law_has_no_interaction(law, rng):
    assert not clear(*explain.additive(rng, law, 3_000))


def test_false_interactions_keep_their_level(rng):
    tables = [explain.additive(rng, law, 300) for law in explain.ADDITIVE for _ in range(15)]
    # 10 are expected at most, give or take 3.
    assert sum(regomi.interactions(*table)["adjusted"].min() <= 0.05 for table in tables) <= 15


@pytest.mark.parametrize("kind", explain.PLANTED)
def test_planted_pairs_are_found_and_their_neighbours_are_not(kind, rng):
    X, y, truth = explain.planted(rng, kind, N, 40, strengths=(0.8, 0.5))
    assert clear(X, y) == truth


def test_both_at_once_is_an_interaction(rng):
    X = rng.normal(size=(N, 4))
    both = (X[:, 1] > 0) & (X[:, 2] > 0)
    assert clear(X, 2 * both + rng.normal(size=N)) == {(1, 2)}
    assert clear(X, both ^ (rng.random(N) < 0.1)) == {(1, 2)}


def test_an_exclusive_or_of_labels_has_its_closed_form(rng):
    table = pd.DataFrame(rng.choice(["u", "v"], (N, 4)), columns=[*"abcd"])
    y = np.where((table.a == table.d) ^ (rng.random(N) < 0.1), "same", "other")
    best = regomi.interactions(table, y, top=1, level=0.999).squeeze()
    assert (best.x, best.y) == ("a", "d")
    assert best.low < np.log(2) - stats.entropy([0.1, 0.9]) < best.high < best.low + 2 * SPREAD


def test_what_is_given_is_allowed_for_and_not_listed(rng):
    a, b, blur, error = rng.normal(size=(4, N))
    table = pd.DataFrame({"a": a, "b": b, "proxy": a + blur, "y": a * b + error})
    assert clear(table.drop(columns="a"), "y") == {("b", "proxy")}
    assert not clear(table, "y", given="a")


@given(
    arrays(
        float,
        st.tuples(st.integers(5, 60), st.integers(2, 5)),
        elements=st.sampled_from([0, 1, np.nan]) | st.floats(-9, 9),
    ),
    st.none() | st.integers(1, 4),
)
def test_any_table_gets_sound_rows(table, group_count):
    groups = group_count and np.arange(len(table)) % group_count
    arguments = {"table": table[:, 1:], "target": table[:, 0], "groups": groups}
    for function, value in (regomi.importance, "share"), (regomi.interactions, "info"):
        found = pd.DataFrame(function(**arguments, nan_policy="value"))
        assert (found.low >= 0).all() and found[value].between(found.low, found.high).all()
        assert found.pvalue.between(0, 1).all() and np.isfinite(found.to_numpy(float)).all()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"sets": ["a"]}, TypeError, "must map names"),
        ({"sets": {"s": "ab"}}, TypeError, "list of columns"),
        ({"sets": {"s": []}}, ValueError, "no columns"),
        ({"sets": {"s": ["z"]}}, ValueError, "no column called 'z'"),
        ({"sets": {"s": ["a"], "t": ["a"]}}, ValueError, "already in 's'"),
        ({"sets": {"c": ["a", "b"]}}, ValueError, "also the name"),
        ({"level": 1}, ValueError, "level"),
        ({"target": np.r_[1, 2, [np.nan] * 18]}, ValueError, "rows"),
    ],
)
def test_bad_arguments(keywords, error, message, rng):
    table = pd.DataFrame(rng.normal(size=(20, 3)), columns=[*"abc"])
    with pytest.raises(error, match=message):
        regomi.importance(**{"table": table, "target": np.arange(20), **keywords})


@pytest.mark.parametrize("name", ["importance", "interactions"])
def test_a_command_gives_the_librarys_rows(name, run, tmp_path):
    found = getattr(regomi, name)(pd.read_csv(penguins_file()), "sex", given="species", base=2)
    arguments = name, penguins_file(), "--target", "sex", "--given", "species", "--base", "2"
    assert json.loads(run(*arguments, "--format", "json").out) == found.to_dict("records")
    assert "(bits)" in run(*arguments, "--plot", tmp_path / "picture.png").out
    assert (tmp_path / "picture.png").stat().st_size > 0


def test_the_command_takes_sets(run):
    arguments = "--target", "sex", "--sets", "bill=bill_length_mm,bill_depth_mm", "--format", "json"
    found = json.loads(run("importance", penguins_file(), *arguments).out)
    assert [row["feature"] for row in found if "bill" in row["feature"]] == ["bill"]


def test_the_plots_show_the_numbers_and_keep_names_as_text():
    numbers = dict.fromkeys(["share", "low", "high", "alone", "unique"], (0.5, 0.25, 0.0))
    ax = regomi.plot.importance(pl.DataFrame({"feature": ["$a$", "b", "c"], **numbers}), top=2)
    assert [bar.get_width() for bar in ax.containers[0]] == [0.5, 0.25]
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"\$a\$", "b"]
    x, y = pd.Series(["$u$", "v", None] * 20, name="$x$"), np.tile([1, 2], 30)
    ax = regomi.plot.interaction(x, y, np.where(x == "v", 10, 0) * y)
    assert ax.images[0].get_array().tolist() == [[0, 10, 0], [0, 20, 0]]
    assert [text.get_text() for text in ax.get_xticklabels()] == [r"\$u\$", "v", "(missing)"]
    assert ax.get_xlabel() == r"\$x\$"
    plt.close("all")
