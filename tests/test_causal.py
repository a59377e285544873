"""`regomi.causal`, and its ways into causal-learn, pgmpy and dowhy, against those libraries.

Searches test at a level of 0.1%, so that one of their few true independences is seldom rejected.
"""

import pickle
import subprocess
import sys
import warnings
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import regomi
from cases.causal import FARM, farm
from checks import assert_rare
from regomi.causal import PgmpyTest, Tester, pvalue, register_causallearn

LEVEL = 0.001


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(farm(np.random.default_rng(0), 1_000))


def library(name):
    """What it warns of as it loads is its own affair."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return import_module(name)


def marks(graph, names, mark):
    """In causal-learn's matrix, [j, i] is 1 for an arrowhead at j on its edge with i."""
    return {(names[i], names[j]) for j, i in np.argwhere(graph == mark)}


def test_the_three_ways_to_ask_agree(frame):
    for x, y, given in ("rain", "price", ["crop"]), ("soil", "rain", []), ("sold", "crop", "price"):
        held = frame[given] if given else None
        expected = regomi.independence_test(frame[x], frame[y], given=held, n_resamples=0).pvalue
        assert Tester(frame)(x, y, given) == pytest.approx(expected, rel=1e-6)
        assert Tester(frame)(y, x, given) == pytest.approx(expected, rel=1e-6)
        assert pvalue(frame[x], frame[y], frame[given]) == pytest.approx(expected, rel=1e-6)


def test_columns_go_by_name_or_position_and_in_any_order(frame):
    expected = Tester(frame)("rain", "sold", ["crop", "price"])
    assert Tester(frame)(0, -1, np.array([3, 2])) == expected
    assert Tester(frame)(["rain"], "sold", {"price", "crop"}) == expected
    nested = frame.set_axis(pd.MultiIndex.from_product([["a"], frame.columns]), axis=1)
    assert Tester(nested)(("a", "rain"), ("a", "sold"), [("a", "crop"), 3]) == expected


def test_codes_that_are_declared_labels_read_as_strings_do(frame):
    coded = frame.assign(soil=pd.factorize(frame.soil)[0])
    assert Tester(coded, labels="soil")("soil", "price") == Tester(frame)("soil", "price")
    assert Tester(coded)("soil", "price") != Tester(frame)("soil", "price")


def test_a_gap_costs_only_the_tests_of_its_column(frame):
    test = Tester(frame.assign(sold=frame.sold.where(frame.index >= 300)))
    assert test("rain", "soil") == Tester(frame)("rain", "soil")
    assert test("rain", "sold") == pytest.approx(Tester(frame[300:])("rain", "sold"))


def test_a_tester_can_be_sent_to_another_process(frame):
    test = Tester(frame, rng=None)
    assert pickle.loads(pickle.dumps(test))("rain", "price", "crop") == test(0, 3, 2)


@pytest.mark.parametrize(
    ("question", "error", "message"),
    [
        (("rain", "snow"), ValueError, "y: table has no column called 'snow'"),
        ((0, 1, [5]), ValueError, "given: table has 5 columns, and none at 5"),
        ((0, []), ValueError, "must each name a column"),
        ((0, 1, [False, True]), TypeError, "not a mask"),
    ],
)
def test_a_wrong_column_is_named(frame, question, error, message):
    with pytest.raises(error, match=message):
        Tester(frame)(*question)


def test_pc_in_causal_learn_finds_the_graph_through_strings_and_gaps(frame):
    pc = library("causallearn.search.ConstraintBased.PC").pc
    register_causallearn()
    data = frame.to_numpy()
    data[np.random.default_rng(1).random(data.shape) < 0.03] = None
    found = pc(data, LEVEL, "regomi", show_progress=False).G.graph
    assert marks(found, frame.columns, 1) == FARM
    assert np.count_nonzero(found) == 2 * len(FARM)


def test_fci_in_causal_learn_shows_a_hidden_cause():
    fci = library("causallearn.search.ConstraintBased.FCI").fci
    register_causallearn()
    a, d, hidden, *noise = np.random.default_rng(0).normal(size=(5, 1_000))
    b, c = abs(a) + hidden + noise[0] / 2, np.cos(2 * d) + hidden + noise[1] / 2
    found, _ = fci(np.c_[a, b, c, d], "regomi", LEVEL, show_progress=False)
    assert marks(found.graph, "abcd", 1) == {("a", "b"), ("b", "c"), ("c", "b"), ("d", "c")}


def test_causal_learn_passes_keywords_on(frame, tmp_path):
    cit = library("causallearn.utils.cit").CIT
    register_causallearn()
    data = frame.assign(soil=pd.factorize(frame.soil)[0]).to_numpy(float)
    assert cit(data, "regomi", labels=[1])(1, 3) == Tester(frame)("soil", "price")
    assert cit(data, "regomi", n_resamples=19)(2, 3) == 1 / 20
    with pytest.raises(ValueError, match="leave out cache_path"):
        cit(data, "regomi", cache_path=str(tmp_path / "p.json"))


@pytest.mark.parametrize("orient_rule", [None, "pvalue", "effect"])
def test_pc_in_pgmpy_finds_the_graph(frame, orient_rule):
    search = library("pgmpy.causal_discovery").PC(
        ci_test=PgmpyTest(frame), significance_level=LEVEL, orient_rule=orient_rule
    )
    found = search.set_params(show_progress=False).fit(frame).causal_graph_
    assert set(found.edges) == FARM


def test_pgmpy_s_metrics_reject_only_a_wrong_graph(frame):
    score = library("pgmpy.metrics").FisherC(ci_test=PgmpyTest(frame), show_progress=False)
    dag = library("pgmpy.base").DAG
    assert score(frame, dag(FARM)) > LEVEL
    assert score(frame, dag(FARM - {("crop", "price")} | {("rain", "price")})) < LEVEL


def test_pgmpy_s_edge_strengths_are_partial_correlations():
    a, b, c = np.random.default_rng(0).normal(size=(3, 3000))
    table = pd.DataFrame({"a": a, "b": a + b, "c": a + b + 2 * c})
    graph = library("pgmpy.base").DAG([("a", "b"), ("b", "c"), ("a", "c")])
    found = graph.edge_strength(table, ci_test=PgmpyTest(table))
    assert found["b", "c"] == pytest.approx(np.sqrt(1 / 5), abs=4 / np.sqrt(3000))
    assert found["a", "c"] < 4 / np.sqrt(3000)


def test_pgmpy_s_expert_is_asked_about_the_true_edges_alone():
    chain = np.random.default_rng(0).normal(size=(1000, 3)).cumsum(axis=1)
    table = pd.DataFrame(chain, columns=list("abc"))
    search = library("pgmpy.causal_discovery").ExpertInLoop(
        ci_test=PgmpyTest(table),
        orientation_fn=lambda first, second, **_: tuple(sorted((first, second))),
        pval_threshold=LEVEL,
        show_progress=False,
    )
    assert set(search.fit(table).causal_graph_.edges) == {("a", "b"), ("b", "c")}


def test_an_error_in_a_search_names_its_columns():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=list("abc"))
    table.loc[:49, "a"] = table.loc[50:, "b"] = np.nan
    with pytest.raises(ValueError, match="'a' against column 'b' given column 'c'"):
        Tester(table)("a", "b", ["c"])


def test_an_array_s_columns_have_the_names_that_pgmpy_gives_them():
    chain = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    search = library("pgmpy.causal_discovery").PC(ci_test=PgmpyTest(chain), show_progress=False)
    assert set(search.fit(chain).skeleton_.edges) == {("x0", "x1"), ("x1", "x2")}


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="dowhy has no release for it")
def test_dowhy_refutes_only_a_wrong_graph(frame):
    gcm, digraph = library("dowhy.gcm"), library("networkx").DiGraph
    tests = {"independence_test": pvalue, "conditional_independence_test": pvalue}
    wrong = FARM - {("crop", "price")} | {("rain", "price")}
    right, refuted = (
        gcm.refute_causal_structure(
            digraph(sorted(edges)), frame, **tests, significance_level=LEVEL
        )
        for edges in (FARM, wrong)
    )
    assert right[0] == gcm.RejectionResult.NOT_REJECTED
    assert not refuted[1]["price"]["local_markov_test"]["success"]

    falsify = library("dowhy.gcm.falsify")
    found = falsify.validate_lmc(digraph(sorted(FARM)), frame, **tests, n_jobs=1)
    assert_rare([p <= 0.05 for p, _ in found[falsify.FalsifyConst.P_VALUES].values()])


def test_none_of_the_libraries_is_needed():
    code = (
        "import sys; sys.modules.update(causallearn=None, pgmpy=None, dowhy=None)\n"
        "import regomi.causal as causal; causal.register_causallearn()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].endswith("pip install --upgrade causal-learn")
