"""Interactions: false ones on additive laws, and planted ones beside interpret and shap.

An additive table has 8 columns, and counts as a false alarm if any pair's adjusted p-value is at
most 0.05.

A planted table has 5,000 rows and 100 columns, of which neighbours correlate by 0.5. Five columns
have curved effects, and five pairs act together, with strengths that fall from plain to faint. A
ranking is scored by its average precision over its first 20 pairs, which is 1 if the five come
first. interpret-core's `measure_interactions` has its defaults. shap's interaction values are those
of LightGBM with its defaults, as mean sizes over 200 rows, and their time includes the fit. Every
method has one thread, and times are CPU times.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import lightgbm
import numpy as np
import shap
from interpret.utils import measure_interactions

import regomi
from cases import explain
from common import cpu_time, print_table, streams

TABLES = {300: 100, 3_000: 40}
TRIALS, TOP = 3, 20

Pairs = list[tuple[int, int]]


def false_alarms() -> Iterator[list[object]]:
    def count(name: str, rows: int) -> int:
        tables = (explain.additive(rng, name, rows) for rng in streams(TABLES[rows]))
        found = (regomi.interactions(*table, workers=1) for table in tables)
        return sum(own["adjusted"].min() <= 0.05 for own in found)

    counts = []
    for name in explain.ADDITIVE:
        counts.append([count(name, rows) for rows in TABLES])
        yield [name, *(f"{a} of {b}" for a, b in zip(counts[-1], TABLES.values(), strict=True))]
    yield ["all", *(f"{share:.1%}" for share in np.mean(counts, axis=0) / [*TABLES.values()])]


def by_regomi(X: np.ndarray, y: np.ndarray) -> Pairs:
    found = regomi.interactions(X, y, top=TOP, workers=1)
    return list(zip(found["x"], found["y"], strict=True))


def by_interpret(X: np.ndarray, y: np.ndarray) -> Pairs:
    return [pair for pair, _ in measure_interactions(X, y, interactions=TOP)]


def by_shap(X: np.ndarray, y: np.ndarray) -> Pairs:
    model = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit(X, y)
    sizes = np.abs(shap.TreeExplainer(model).shap_interaction_values(X[:200])).mean(axis=0)
    return [divmod(at, len(sizes)) for at in np.argsort(-np.triu(sizes, 1), axis=None)[:TOP]]


METHODS = {"interactions": by_regomi, "interpret": by_interpret, "shap": by_shap}


def rankings() -> Iterator[list[object]]:
    for name in explain.PLANTED:
        trials = []
        for rng in streams(TRIALS):
            X, y, truth = explain.planted(rng, name, 5_000)
            for method in METHODS.values():
                seconds, pairs = cpu_time(partial(method, X, y))
                places = 1 + np.flatnonzero([tuple(sorted(pair)) in truth for pair in pairs])
                trials.append(
                    [(np.arange(1, len(places) + 1) / places).sum() / len(truth), seconds]
                )
        means = np.reshape(trials, (TRIALS, -1, 2)).mean(axis=0)
        yield [name, *(f"{precision:.2f}, {seconds:.1f} s" for precision, seconds in means)]


def main() -> None:
    warnings.simplefilter("ignore")
    print_table(
        "Additive laws: the tables with a false interaction.",
        ["law", *(f"{rows:,} rows" for rows in TABLES)],
        false_alarms(),
    )
    print_table(
        f"Planted pairs: the average precision and the time, as means of {TRIALS} tables.",
        ["pairs", *METHODS],
        rankings(),
    )
