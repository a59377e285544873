"""Sampling weights.

Rows are drawn from laws with known answers, with chances from 1 to 100 that depend on x, on y, on
both, or on a third column (`tests/cases/surveys.py`). The effective size is 2,000, and each law has
five samples of each design. "Plain" is the error on 2,000 rows with equal chances. False alarms are
counted at the 5% level, on 300 samples with an effective size of 500 in which only the sampling
links x and y. Times are CPU times on one thread.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

import regomi
from cases.surveys import CONDITIONS, DESIGNS, PAIRS, SETS, surveyed
from common import cpu_time, print_table


def errors(name: str, draw: Callable[..., Any], truth: float) -> list[Any]:
    rng, found = np.random.default_rng(1), []
    for design, _ in product(DESIGNS, range(5)):
        (x, y, z), weights = surveyed(draw, design, 2000, rng)
        held = name in CONDITIONS
        options = {"given": z if held else None}
        interval = regomi.confidence_interval(x, y, weights=weights, n_resamples=25, **options)
        a, b, c = draw(2000, rng)
        others = (
            regomi.mutual_info(x, y, **options),
            regomi.mutual_info(a, b, given=c if held else None),
        )
        values = [interval.estimate, *others]
        found.append([*np.abs(np.subtract(values, truth)), interval.low <= truth <= interval.high])
    *means, covered = np.mean(found, axis=0)
    return [name, *(f"{mean:.3f}" for mean in means), f"{covered:.0%}"]


def alarms() -> list[list[Any]]:
    rng, found = np.random.default_rng(2), []
    for _ in range(300):
        (x, y, z), weights = surveyed(PAIRS["independent"][0], "by both", 500, rng)
        draw = CONDITIONS["a straight cause, and no link"][0]
        (a, b, c), others = surveyed(draw, "by both", 500, rng)
        table = np.c_[x, z, rng.normal(size=(len(x), 3))]
        found.append([
            regomi.causal.pvalue(x, y, weights=weights) <= 0.05,
            regomi.causal.pvalue(x, y, weights=weights, n_resamples=199) <= 0.05,
            regomi.causal.pvalue(a, b, c, weights=others) <= 0.05,
            len(regomi.select(table, y, weights=weights).features) > 0,
            regomi.causal.pvalue(x, y) <= 0.05,
        ])  # fmt: skip
    names = (
        "a pair",
        "by the wild bootstrap",
        "given a cause",
        "`select`",
        "a pair, without weights",
    )
    return [[name, f"{rate:.1%}"] for name, rate in zip(names, np.mean(found, 0), strict=True)]


def costs() -> list[list[Any]]:
    def seconds(call: Callable[..., Any], *data: Any, **options: Any) -> float:
        return cpu_time(lambda: call(*data, workers=1, **options), 5)[0]

    rng = np.random.default_rng(3)
    table, weights = rng.normal(size=(50_000, 12)).cumsum(axis=1), 100 ** rng.random(50_000)
    jobs = {
        "a pair": (regomi.mutual_info, table[:, 0], table[:, 1]),
        "12 columns against a class": (regomi.scores, table, table[:, 0] > 0),
        "all pairs of 12 columns": (regomi.pairwise, table),
    }
    return [
        [name, f"{seconds(*job, weights=weights) / seconds(*job):.1f}"]
        for name, job in jobs.items()
    ]


def main() -> None:
    laws = {**PAIRS, **SETS, **CONDITIONS}
    heads = ["law", "mean error", "ignoring the weights", "plain", "95% intervals that cover"]
    print_table("Estimates, in nats:", heads, (errors(name, *law) for name, law in laws.items()))
    print_table("Tests:", ["test", "false alarms"], alarms())
    print_table("Cost, on 50,000 rows:", ["call", "time over that without weights"], costs())
