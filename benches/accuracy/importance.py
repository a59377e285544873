"""Importance, against exact Shapley values, and beside SAGE and LOCO.

The truths come from enumerating every subset. The Gaussian columns share three factors, and some of
them explain 3/4 of a number, which is the target or gives it its sign. The coins' rules are flipped
one time in ten. Errors and coverage count only the columns whose true share is above 0.

The peers explain LightGBM with its default settings, by its held-out log-loss, so that their
numbers are in nats too. SAGE (`sage-importance`) estimates the shares. It draws hidden features
from 64 background rows, and is stopped after 4,096 permutations if it has not converged. LOCO
refits without each column in turn, and estimates the unique parts. Every method has one thread, and
times are CPU times.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import sage

import regomi
from cases import explain
from common import cpu_time, print_table, streams

ROWS, TRIALS, FOLDS = 5_000, 5, 5
CASES = {
    "6 Gaussians, 4 causes": partial(explain.gaussian, columns=6, causes=4),
    "12 Gaussians, 6 causes": partial(explain.gaussian, columns=12, causes=6),
    "12 Gaussians, a class": partial(explain.gaussian, columns=12, causes=6, is_class=True),
    **{name: partial(explain.coins, rule=rule) for name, rule in explain.RULES.items()},
}


def by_regomi(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(regomi.importance(X, y, workers=1)).sort_values("feature")


def exact() -> Iterator[list[object]]:
    every = []
    for name, case in CASES.items():
        trials = []
        for rng in streams(TRIALS * (2 if "Gaussians" in name else 1)):
            X, y, shares, uniques = case(rng, ROWS)
            found = by_regomi(X, y).assign(truth=shares, true_unique=uniques)
            trials.append(found)
        every += trials
        yield [name, *summary(trials)]
    yield ["all", *summary(every)]


def summary(trials: list[pd.DataFrame]) -> list[object]:
    rows = pd.concat(trials)
    active, idle = rows[rows.truth > 1e-9], rows[rows.true_unique < 1e-9]
    return [
        len(trials),
        f"{(active.share - active.truth).abs().mean():.4f}",
        f"{active.truth.between(active.low, active.high).mean():.0%}",
        f"{(active.unique - active.true_unique).abs().mean():.4f}",
        f"{(idle.pvalue <= 0.05).sum()} of {len(idle)}",
    ]


def boosted(X: np.ndarray, y: np.ndarray) -> Any:
    return lightgbm.train(
        {"objective": "binary", "num_threads": 1, "verbose": -1}, lightgbm.Dataset(X, y)
    )


def by_sage(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    held = np.arange(len(y)) % FOLDS == 0
    model = boosted(X[~held], y[~held])
    imputer = sage.MarginalImputer(partial(model.predict, num_threads=1), X[:64])
    estimator = sage.PermutationEstimator(imputer, "cross entropy", random_state=0)
    return estimator(X[held], y[held].astype(int), n_permutations=4_096, bar=False).values


def by_loco(X: np.ndarray, y: np.ndarray, fold: int) -> np.ndarray:
    held = np.arange(len(y)) % FOLDS == fold

    def loss(X: np.ndarray) -> float:
        chances = boosted(X[~held], y[~held]).predict(X[held], num_threads=1)
        return -np.log(np.where(y[held], chances, 1 - chances)).mean()

    return np.array([loss(np.delete(X, at, axis=1)) for at in range(X.shape[1])]) - loss(X)


def peers() -> Iterator[list[object]]:
    X, y, shares, uniques = explain.gaussian(next(streams(1)), 10_000, 14, 8, 16, is_class=True)
    ours, found = cpu_time(partial(by_regomi, X, y))

    def row(name: str, seconds: float, share: Any, unique: Any) -> list[object]:
        pairs = (share, shares), (unique, uniques)
        errors = ("" if own is None else f"{np.abs(own - true).mean():.4f}" for own, true in pairs)
        return [name, *errors, f"{seconds:.1f}", f"{seconds / ours:.1f}"]

    yield row("importance", ours, found.share, found.unique)
    yield row("SAGE", *cpu_time(partial(by_sage, X, y)), None)
    times, parts = zip(*(cpu_time(partial(by_loco, X, y, at)) for at in range(FOLDS)), strict=True)
    yield row("LOCO, five folds", sum(times), None, np.mean(parts, axis=0))
    yield row("LOCO, one split", times[0], None, parts[0])


def main() -> None:
    print_table(
        "5,000 rows. Errors are mean absolute errors in nats, and the intervals' level is 95%.",
        ["table", "trials", "error of share", "covered", "error of unique", "false p below 0.05"],
        exact(),
    )
    print_table(
        "A class, from 10,000 rows by 30 columns: 14 correlated, of which 8 are causes, and 16 "
        "idle. Errors are means over all 30.",
        ["method", "error of share", "error of unique", "seconds", "times importance's"],
        peers(),
    )
