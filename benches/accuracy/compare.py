"""Comparing two tables.

How often `compare` gives p <= 0.05. The published power on the mixtures is the best of three kernel
tests, from the notebooks of MMD-FUSE (Biggs, Schrab and Gretton, 2023). A real table is split at
random. For the relation, each table has 500 rows of five features, of which two move. Time is
processor time on one thread, over that of one default LightGBM classifier of the same rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from numpy.random import Generator

import regomi
from cases.dependence import COLUMNS
from cases.drift import RELATIONS, four_clusters, moved_features
from cases.real import HELD_OUT_TABLES
from common import cpu_time, print_table, streams

Tables = Callable[[Generator], Any]

PUBLISHED = [(500, 0.7, 0.51), (500, 1.6, 0.68), (2_000, 1.3, 0.79)]


def mixed(rng: Generator) -> Any:
    return [pd.DataFrame({name: draw(rng, 500) for name, draw in COLUMNS.items()}) for _ in "ab"]


def real(rng: Generator) -> Any:
    table = HELD_OUT_TABLES[rng.integers(len(HELD_OUT_TABLES))].load(600)[0]
    is_first = rng.random(len(table)) < 0.5
    return table[is_first], table[~is_first]


EQUAL: dict[str, Tables] = {
    "the mixture, 500 rows each": lambda rng: four_clusters(rng, 500, 1),
    "20 Gaussian columns, 500 rows each": lambda rng: rng.normal(size=(2, 500, 20)),
    "5 skewed columns, 1,000 rows and 50": lambda rng: np.split(
        rng.lognormal(size=(1_050, 5)), [50]
    ),
    "8 columns with ties, labels and gaps": mixed,
    "halves of 600 rows of ten real tables": real,
}


def alarms(draw: Tables, trials: int) -> float:
    return np.mean(
        [regomi.compare(*draw(rng), workers=1).pvalue <= 0.05 for rng in streams(trials)]
    )


def relation(name: str, shift: float, slope: float, trials: int) -> str:
    def trial(rng: Generator) -> bool:
        a, b = moved_features(rng, 500, shift)
        target = RELATIONS[name](rng, a), RELATIONS[name](rng, b * [1, 1, slope, 1, 1])
        return regomi.compare(a, b, target=target, workers=1).relation.pvalue <= 0.05

    return f"{np.mean([trial(rng) for rng in streams(trials)]):.0%}"


def timed(name: str, change: Callable[[Any], Any]) -> list[str]:
    a, b = next(streams(1)).normal(size=(2, 20_000, 20))
    b[:, :4] = np.transpose(change(b.T))
    model = LGBMClassifier(n_jobs=1, verbose=-1)
    peer, _ = cpu_time(lambda: model.fit(np.r_[a, b], np.repeat([0, 1], len(a))), 2)
    own, found = cpu_time(lambda: regomi.compare(a, b, workers=1), 2)
    return [name, str(sorted(found.selected)), f"{own / peer:.1f}"]


TIMED: dict[str, Callable[[Any], Any]] = {
    "none": lambda b: b[:4],
    "a mean, by 0.5": lambda b: [b[0] + 0.5, *b[1:4]],
    "a mean, a spread and a correlation": lambda b: [
        *(b[0] + 0.3, 1.3 * b[1], b[2], 0.5 * b[2] + np.sqrt(0.75) * b[3])
    ],
    "four means, by 0.1": lambda b: b[:4] + 0.1,
}


def mixture(rows: int, deviation: float, published: float) -> list[object]:
    power = alarms(lambda rng: four_clusters(rng, rows, deviation), 100)
    return [f"{rows:,}", deviation, f"{power:.0%}", f"{published:.0%}"]


def main() -> None:
    rows: Any = ([name, f"{alarms(draw, 150):.1%}"] for name, draw in EQUAL.items())
    print_table("Equal laws, 150 trials", ["tables", "false alarms"], rows)
    print_table(
        "Four Gaussians at (±20, ±20), of which one has another deviation, 100 trials",
        ["rows each", "deviation", "power", "published"],
        (mixture(*each) for each in PUBLISHED),
    )
    trials = [(1, 1, 60), (1, 0.5, 10)]
    print_table(
        "The relation, when features move by one deviation, in 60 and in 10 trials",
        ["target", "false alarms", "power, if the third's slope is halved"],
        ([name, *(relation(name, *each) for each in trials)] for name in RELATIONS),
    )
    print_table(
        "20,000 rows against 20,000, in 20 columns",
        ["change", "selected", "time, in LightGBM fits"],
        (timed(*each) for each in TIMED.items()),
    )
