"""The strongest pairs of a table that is screened."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import regomi
from cases import dependence


@pytest.fixture(scope="module")
def planted():
    return dependence.planted(np.random.default_rng(1), 500, 400, 5)


def test_the_screen_keeps_the_top_of_the_whole_matrix(planted):
    table, _ = planted
    rows, whole = regomi.associations(table, top=25), regomi.pairwise_test(table, normalize=True)
    above = np.triu_indices(table.shape[1], 1)
    assert_array_equal(rows["score"], np.sort(whole.statistic[above])[:-26:-1])
    assert_array_equal(rows["pvalue"], whole.pvalue[rows["x"], rows["y"]])
    adjusted = stats.false_discovery_control(whole.pvalue[above])
    assert rows["adjusted"] == pytest.approx(
        [
            adjusted[(above[0] == x) & (above[1] == y)][0]
            for x, y in zip(rows["x"], rows["y"], strict=True)
        ],
        rel=0.05,
        abs=0,
    )


def test_ties_zeros_labels_and_gaps_are_screened():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(600, 350)))
    follower = lambda at: frame[at] + 0.4 * rng.normal(size=600)  # noqa: E731
    frame[100], frame[101] = follower(0).round(), np.maximum(follower(1), 1)
    frame[102] = (8 * follower(2)).round().astype(str)
    frame[103], frame[104] = follower(3).mask(rng.random(600) < 0.6), follower(4).abs() > 1
    frame[105], frame[106] = np.nan, 1.0
    rows = regomi.associations(frame, top=5)
    assert sorted(zip(rows.x, rows.y, strict=True)) == [(at, 100 + at) for at in range(5)]
    assert list(rows["info"]) == [
        regomi.mutual_info(frame[x], frame[y]) for x, y in zip(rows.x, rows.y, strict=True)
    ]


def test_a_cluster_and_copies_of_rows_change_nothing(planted, monkeypatch, client):
    monkeypatch.setattr("regomi._associations.wide._TASK_BYTES", 600_000)
    table, _ = planted
    own = regomi.associations(table, top=30, workers=1)
    doubled = regomi.associations(np.tile(table, (2, 1)), top=30)
    remote = regomi.associations(table, top=30, executor=client.get_executor())
    for name in "x", "y", "info", "adjusted":
        assert_array_equal(remote[name], own[name])
        assert_array_equal(doubled[name], own[name])


def test_only_a_screen_takes_more_columns_than_a_matrix():
    with pytest.raises(ValueError, match="200001 columns in a screen is over the limit"):
        regomi.associations(np.broadcast_to(0.0, (9, 200_001)), top=5)
    with pytest.raises(ValueError, match="20001 columns in a matrix is over the limit"):
        regomi.associations(np.broadcast_to(0.0, (9, 20_001)))


def test_the_command_screens_a_wide_file(run, tmp_path, planted):
    frame = pd.DataFrame(planted[0]).add_prefix("c")
    frame.to_parquet(tmp_path / "f.parquet")
    done, best = run("pairs", "f.parquet", "--top", "3"), regomi.associations(frame, top=3)
    assert "adjusted for 79,800 tests" in done.out
    assert all(name in done.out for name in best.x)
