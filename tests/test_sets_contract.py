"""The input contract for sets and conditions, on awkward tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import regomi
from strategies import bent, tables

# Each example fits the learner many times.
FEWER = settings(max_examples=settings().max_examples // 3)
SEEDS = st.integers(0, 2**32)


@st.composite
def questions(draw):
    """A frame in which some columns are labels, the names of x, y and z in it, and keywords."""
    table = pd.DataFrame(draw(tables(columns=(3, 7))))
    for name in draw(st.sets(st.sampled_from(list(table)), max_size=2)):
        table[name] = table[name].astype("category")
    first = draw(st.integers(1, table.shape[1] - 1))
    second = draw(st.integers(first + 1, table.shape[1]))
    graph = draw(st.sampled_from([{}, {}, {}, {"graph": "mst"}, {"graph": "tsp"}, {"k": [2, 4]}]))
    names, policy = list(table), draw(st.sampled_from(["omit", "value", "auto"]))
    parts = names[:first], names[first:second], names[second:]
    return table, parts, graph | {"clip": draw(st.booleans()), "nan_policy": policy}


def answer(table, parts, keywords):
    x, y, z = (table[names] if names else None for names in parts)
    return regomi.mutual_info(x, y, given=z, **keywords)


@FEWER
@given(questions())
def test_an_estimate_is_finite_and_within_its_bounds(question):
    value, (table, _, keywords) = answer(*question), question
    assert np.isfinite(value)
    assert value <= min(map(len, question[1][:2])) * np.log(len(table)) + 1e-12
    assert value >= 0 or not keywords["clip"]


@FEWER
@given(questions(), SEEDS)
def test_increasing_maps_change_no_bit_of_a_total(question, seed):
    table, _, keywords = question
    other = pd.DataFrame(bent(table.to_numpy(float), seed))
    for name in table.select_dtypes("category"):
        other[name] = (-other[name]).astype("category")
    totals = [regomi.total_correlation(own, **keywords) for own in (table, other)]
    assert totals[0] == totals[1]


@FEWER
@given(tables(columns=(2, 4), gaps=False), SEEDS)
def test_increasing_maps_change_no_bit_of_two_sets(table, seed):
    # Constants and copies leave a set, so each side gets two columns that are neither.
    rows = np.resize(table, (len(table) + 20, table.shape[1]))
    noise = np.random.default_rng(seed).normal(size=(len(rows), 4))
    whole = np.c_[noise[:, :2], rows, noise[:, 2:] + noise[:, :2] ** 2]
    found = [regomi.mutual_info(own[:, :3], own[:, 3:]) for own in (whole, bent(whole, seed))]
    assert found[0] == found[1]


@FEWER
@given(questions())
def test_the_names_of_labels_change_no_bit(question):
    table, parts, keywords = question
    renamed = table.copy()
    for name in table.select_dtypes("category"):
        renamed[name] = (-table[name].astype(float)).astype("category")
    assert answer(renamed, parts, keywords) == answer(*question)


@FEWER
@given(questions(), SEEDS)
def test_a_change_of_unit_moves_the_model_only_by_rounding(question, seed):
    table, parts, keywords = question
    rng, other = np.random.default_rng(seed), table.copy()
    for name in table.select_dtypes("number"):
        # Values at the ends of the floats' range would not survive the change.
        table[name] = table[name].clip(-1e6, 1e6).round(6)
        other[name] = (table[name] + rng.normal()) * rng.lognormal(sigma=5)
    assert answer(other, parts, keywords) == pytest.approx(answer(table, parts, keywords), abs=1e-3)


@FEWER
@given(questions())
def test_order_sides_and_workers_change_no_bit(question):
    table, (x, y, z), keywords = question
    swapped = answer(table, (y[::-1], x[::-1], z[::-1]), keywords | {"workers": 3})
    assert swapped == answer(table, (x, y, z), keywords | {"workers": 1})


@FEWER
@given(questions(), st.integers(0, 2))
def test_copies_constants_and_unique_labels_are_left_out(question, side):
    table, parts, keywords = question
    more = table.assign(constant=1.0, unique=[f"row {row}" for row in table.index])
    added = ["constant", "unique"]
    if parts[side]:
        more["copy"] = table[parts[side][0]]
        added.append("copy")
    wider = [names + added * (at == side) for at, names in enumerate(parts)]
    assert answer(more, wider, keywords) == answer(*question)


@FEWER
@given(questions())
def test_rows_with_gaps_are_left_out(question):
    table, parts, keywords = question
    keywords["nan_policy"] = "omit"
    assert answer(table.dropna(), parts, keywords) == answer(*question)


@FEWER
@given(questions())
def test_a_total_depends_on_neither_order_nor_constants(question):
    table, _, keywords = question
    total = regomi.total_correlation(table, **keywords, workers=1)
    assert np.isfinite(total)
    assert regomi.total_correlation(table.iloc[:, ::-1].assign(one=1), **keywords) == total


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    z, shared, noise = rng.normal(size=(3, 300))
    columns = {"z": z, "a": z + shared, "b": z + shared + noise, "grade": (z + noise).round()}
    frame = pd.DataFrame(columns).assign(label=np.where(shared > 0, "up", "down"))
    return frame.mask(rng.random(frame.shape) < 0.03)


def test_matrices_and_scores_given_a_column_hold_the_single_estimates(table):
    z, rest = table["z"], table.drop(columns="z")
    matrix = regomi.pairwise(rest, given=z)
    for a in rest:
        others = rest.drop(columns=a)
        expected = [regomi.mutual_info(rest[a], others[b], given=z) for b in others]
        assert_array_equal(matrix[a].drop(a), expected)
        assert_array_equal(regomi.scores(others, rest[a], given=z, nan_policy="omit"), expected)
    assert matrix.loc["a", "b"] > 0.2


def test_a_column_given_itself_says_nothing(table):
    assert regomi.scores(table.drop(columns="b"), table["b"], given=table["z"])["z"] == 0


def test_a_shared_member_without_ties_reads_the_cap(table):
    table = table.dropna()
    value = regomi.mutual_info(table[["a", "grade"]], -table[["z", "a"]])
    # The other side has one measured column, and a grade that can tell only its entropy.
    grade = regomi.entropy(table["grade"].astype(int).astype(str))
    assert value == pytest.approx(np.log(len(table)) + grade, abs=1e-9)


def test_a_shared_member_with_ties_reads_its_entropy(table):
    table = table.dropna()
    shares = table["label"].value_counts(normalize=True)
    value = regomi.mutual_info(table[["label", "z"]], table["label"])
    assert value == pytest.approx(-(shares * np.log(shares)).sum(), abs=1e-12)
