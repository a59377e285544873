import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn import feature_selection
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import regomi
from regomi.sklearn import (
    InformationSelector,
    MRMRSelector,
    mutual_info_classif,
    mutual_info_regression,
)
from regomi.sklearn._features import Features

FUNCTIONS = [mutual_info_regression, mutual_info_classif]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("ours", FUNCTIONS)
def test_the_arguments_are_scikit_learns(ours):
    def arguments(function):
        return [(p.name, p.kind) for p in inspect.signature(function).parameters.values()]

    assert arguments(ours)[:-1] == arguments(getattr(feature_selection, ours.__name__))


def test_regression_meets_the_gaussian_closed_form(rng):
    rho = np.array([0, 0.3, 0.6, 0.9])
    y = rng.normal(size=10_000)
    X = rho * y[:, None] + np.sqrt(1 - rho**2) * rng.normal(size=(10_000, 4))
    X.flags.writeable = False
    found = mutual_info_regression(X, y, copy=False)
    # The Gaussian part has a spread of rho / sqrt(n), at most 0.009.
    assert found == pytest.approx(-np.log(1 - rho**2) / 2, abs=0.03)
    assert found.tolist() == regomi.scores(X, y).tolist()


def test_discrete_features_agree_with_scikit_learns_counts(rng):
    y = rng.integers(3, size=5_000)
    X = rng.poisson(np.outer(y, [0, 0.3, 2]) + 0.2)
    theirs = feature_selection.mutual_info_classif(X, y, discrete_features=True)
    for form in (sparse.csr_matrix(X), sparse.csc_array(X), sparse.coo_array(X)):
        # Plain counts read high by about cells / 2n.
        assert mutual_info_classif(form, y) == pytest.approx(theirs, abs=0.01)


def test_classes_and_discrete_features_have_no_order(rng):
    codes = rng.integers(150, size=2_000)
    x = codes + rng.normal(size=2_000)
    renamed = rng.permutation(150)[codes]
    expected = regomi.mutual_info(x, codes.astype(str))
    assert expected > 3
    for y in (codes, renamed, renamed.astype(float), renamed.astype(str)):
        assert mutual_info_classif(x[:, None], y) == [expected]
    X = np.column_stack([x, renamed])
    for discrete in (True, [1], [-1], [False, True]):
        assert mutual_info_regression(X, x, discrete_features=discrete)[1] == expected


def test_sparse_weights_are_numbers_in_any_number_of_blocks(rng, monkeypatch):
    X = sparse.random_array((400, 40), density=0.4, random_state=rng, format="csr")
    y = X[:, [33]].toarray().ravel() + 0.05 * rng.normal(size=400)
    found = mutual_info_regression(X, y)
    assert found.argmax() == 33
    assert found.tolist() == mutual_info_regression(X.toarray(), y).tolist()


def test_seeds_and_threads(rng):
    X = rng.normal(size=(500, 3)).round(1)
    y = np.sin(3 * X[:, 0]) + 0.2 * rng.normal(size=500)

    def run(**keywords):
        return mutual_info_regression(X, y, **keywords).tolist()

    assert run() == run(n_jobs=-1) == run(n_jobs=2) == run(n_jobs=-2)
    assert run(random_state=5) == regomi.scores(X, y, rng=5).tolist() != run()
    state = np.random.RandomState(1)
    assert run(random_state=state) == run(random_state=np.random.RandomState(1))
    assert run(random_state=state) != run(random_state=np.random.RandomState(1))
    assert run(n_neighbors=4) == regomi.scores(X, y, k=4).tolist() != run()


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_select_k_best(function, frame, rng):
    a, b, c = rng.normal(size=(3, 600))
    y = (abs(b) * 2).astype(int).clip(max=3)
    selector = feature_selection.SelectKBest(function, k=1).fit(frame({"a": a, "b": b, "c": c}), y)
    assert selector.get_feature_names_out().tolist() == ["b"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"discrete_features": "all"}, "discrete_features"),
        ({"discrete_features": [2]}, "discrete_features"),
        ({"discrete_features": [True]}, "discrete_features"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"y": np.arange(19)}, "rows"),
        ({"y": np.linspace(0, 1, 20)}, "continuous"),
    ],
)
def test_bad_arguments(keywords, message, rng):
    with pytest.raises(ValueError, match=message):
        mutual_info_classif(**{"X": rng.normal(size=(20, 2)), "y": np.arange(20) % 2, **keywords})


@given(
    arrays(
        float,
        st.tuples(st.integers(5, 30), st.integers(1, 4)),
        elements=st.sampled_from([0, 1, np.nan, np.inf]) | st.floats(-9, 9),
    )
)
def test_any_features_get_bounded_scores_and_a_selection(X):
    y = np.arange(len(X)) % 2
    for function in FUNCTIONS:
        found = function(X, y)
        assert ((found >= 0) & (found <= np.log(2) + 1e-9)).all()
        assert function(sparse.csr_array(X), y, discrete_features=False).tolist() == found.tolist()
    assert MRMRSelector(2).fit_transform(X, y).shape == (len(X), min(2, X.shape[1]))


# Some checks have a target that is pure noise.
@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [MRMRSelector(2), InformationSelector()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "they are not counts of repeated rows"
        for kind in ("dense", "sparse")
    },
)
def test_the_selector_is_an_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("blur", [0, 0.01, 0.3])
def test_the_selector_skips_near_copies_and_keeps_names(blur, rng):
    X = pd.DataFrame(rng.normal(size=(2_000, 12))).add_prefix("f")
    y = 3 * X["f0"] + X["f1"] ** 2 + X["f2"] + 0.3 * rng.normal(size=2_000)
    for twin in ("twin1", "twin2"):
        X[twin] = X["f0"] + blur * rng.normal(size=2_000)
    pipeline = make_pipeline(MRMRSelector(3), LinearRegression()).set_output(transform="pandas")
    kept = set(pipeline.fit(X, y)[-1].feature_names_in_)
    assert kept - {"f0", "twin1", "twin2"} == {"f1", "f2"}
    assert len(kept) == 3


TEXT = {
    "pandas": lambda X: pd.DataFrame(X).astype(str),
    "pandas objects": lambda X: pd.DataFrame(X.astype(str), dtype=object),
    "polars": lambda X: pl.DataFrame(X.astype(str)),
    "Arrow": lambda X: pa.table(list(X.astype(str).T), names=["a", "b"]),
    "objects": lambda X: X.astype(str).astype(object),
    "half text": lambda X: np.where(X > 0, X.astype(object), X.astype(str).astype(object)),
    "strings": lambda X: X.astype(str),
    "lists": lambda X: X.astype(str).tolist(),
    "a column named sparse": lambda X: pd.DataFrame({"sparse": X[:, 0], "b": X[:, 1].astype(str)}),
}


@pytest.mark.parametrize("form", TEXT)
def test_text_that_spells_numbers_is_numbers(form, rng):
    X = rng.normal(size=(300, 2))
    y = X.sum(axis=1)
    found = mutual_info_regression(TEXT[form](X), y.astype(str).astype(object))
    assert found.tolist() == regomi.scores(X, y).tolist()


@pytest.mark.parametrize("holder", [np.asarray, np.ndarray.tolist])
def test_words_among_objects_are_labels(holder, rng):
    x = rng.normal(size=300)
    words = np.where(x > 0, "a", "b")
    expected = regomi.scores(pd.DataFrame({"x": x, "words": words}), x > 1).tolist()
    X = holder(np.array([x.tolist(), words.tolist()], object).T)
    assert mutual_info_classif(X, x > 1).tolist() == expected


def test_tables_too_small_for_the_neighbours_are_taken(rng):
    X, y = rng.normal(size=(12, 2)), np.arange(12) % 2
    assert mutual_info_classif(X[:4], y[:4]).tolist() == [0, 0]
    found = mutual_info_classif(X, y, n_neighbors=50)
    assert found.tolist() == mutual_info_classif(X, y, n_neighbors=11).tolist()


@pytest.mark.parametrize(
    "holder",
    [
        pd.Categorical,
        lambda y: pd.Series(y / 7, np.arange(len(y))[::-1], "category"),
        lambda y: pl.Series(y.astype(str), dtype=pl.Categorical),
        lambda y: pa.array(y).dictionary_encode(),
    ],
)
def test_a_categorical_target_is_classes_whatever_its_labels(holder, rng):
    codes = rng.integers(150, size=1_000)
    X = pd.DataFrame({"x": codes + rng.normal(size=1_000)})
    expected = regomi.scores(X, codes.astype(str)).tolist()
    y = holder(rng.permutation(150)[codes])
    assert MRMRSelector(1).fit(X, y).scores_.tolist() == expected
    assert [function(X, y).tolist() for function in FUNCTIONS] == [expected] * 2


@pytest.mark.parametrize("library", [pd, pl])
def test_a_selector_takes_columns_of_any_type(library, rng):
    x, noise = rng.normal(size=(2, 300))
    days = np.datetime64("2026-01-01", "ms") + np.arange(300).astype("m8[D]")
    X = library.DataFrame({"when": days, "word": np.where(noise > 0, "a", "b"), "x": x})
    kept = MRMRSelector(1).fit_transform(X, x)
    assert kept.dtype == float and kept.tolist() == x[:, None].tolist()
    assert MRMRSelector(3).fit_transform(X, x)[:, 2].tolist() == x.tolist()
    selector = MRMRSelector(3).set_output(transform=library.__name__)
    assert selector.fit_transform(X, x).equals(X)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_keeps_its_names_and_types_through_a_pipeline(library, rng):
    days, gappy, noise, error = rng.normal(size=(4, 600))
    word = rng.choice(["a", "b", "c"], 600)
    y = days + (word == "b") + (gappy > 0) + 0.3 * error
    when = np.datetime64("2026-01-01", "ms") + (100 * days).astype("m8[D]")
    gappy[gappy > 0] = np.nan
    X = library.DataFrame({"when": when, "noise": noise, "word": word, "gappy": gappy})
    pipeline = make_pipeline(InformationSelector(), FunctionTransformer())
    assert pipeline.fit_transform(X, y).equals(X[["when", "word", "gappy"]])
    assert pipeline[0].get_feature_names_out().tolist() == ["when", "word", "gappy"]


def test_the_selector_passes_its_groups_and_keywords_on(rng):
    groups = np.repeat(np.arange(60), 10)
    X = rng.normal(size=(60, 8))[groups] + 0.3 * rng.normal(size=(600, 8))
    y = 3 * X[:, 5] + rng.normal(size=60)[groups]
    selector = InformationSelector(3, "all", level=0.01, random_state=4).fit(X, y, groups)
    found = regomi.select(X, y, n_features=3, mode="all", level=0.01, groups=groups, rng=4)
    assert selector.order_.tolist() == found.features
    assert selector.pvalues_.tolist() == found.pvalues.tolist()
    assert selector.gains_.tolist() == found.gains.tolist()


def test_mrmr_keeps_a_feature_that_only_shares_something_with_an_earlier_one(rng):
    a, b, weak, error = rng.normal(size=(4, 2_000))
    alike = 0.8 * a + 0.6 * b
    # The correlations with y are 0.87, 0.80 and 0.44.
    y = 1.2 * a + 0.6 * alike + 0.85 * weak + 0.2 * error
    assert MRMRSelector(2).fit(np.column_stack([weak, alike, a]), y).order_.tolist() == [2, 1]


def test_a_feature_on_several_branches_of_another_is_no_near_copy(rng):
    instalment, months = rng.lognormal(0, 0.5, 2_000), rng.choice([1, 2, 4], 2_000)
    features = Features(np.column_stack([instalment, instalment * months]), "auto")
    # In logarithms, the months hold 0.32 of a variance of 0.57.
    assert features.new_beside(0, {})[1] == pytest.approx(0.56, abs=0.06)


def test_a_feature_is_no_near_copy_of_a_flag_that_it_fixes(rng):
    x, weak = rng.normal(size=(2, 2_000))
    features = Features(np.column_stack([x > 0, x, weak]), "auto")
    # The flag holds ln 2 of x's information, which is a squared score of 1 - exp(-2 ln 2).
    assert features.new_beside(0, {}) == pytest.approx([0, 0.25, 1], abs=0.03)
    assert features.new_beside(1, {}) == pytest.approx([0, 0, 1], abs=0.03)


def test_the_selector_keeps_and_starts_from_always():
    a, b, blur, idle, error = np.random.default_rng(0).normal(size=(5, 600))
    X, y = pd.DataFrame({"proxy": a + blur / 2, "idle": idle, "b": b, "a": a}), a + b + error
    for always in ["a", "idle"], [3, 1]:
        selector = InformationSelector(always=always, level=0.001).fit(X, y)
        assert selector.order_.tolist() == [3, 1, 2]
        assert np.isnan(selector.gains_).tolist() == [True, True, False]
    with pytest.raises(ValueError, match="always: X has no column called 'c'"):
        InformationSelector(always="c").fit(X, y)
