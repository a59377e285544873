"""False alarms, values and directions of the series functions.

The laws are those of `tests/cases/series.py`. A rate over 60 trials has a standard error of about
3 points. The Santa Fe recording is data set B of the Santa Fe Institute's time series contest, by
Rigney, Goldberger, Ocasio, Ichimaru, Moody and Mark. It is read from the file that the variable
`SANTA_FE_B` names, with heart rate and chest volume in its first two columns.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

import regomi
from cases import series
from common import print_table

TRIALS, STEPS = 60, 1_000

# With 39 resamples, a p-value of 0.05 can occur.
lagged = partial(regomi.series.lagged_info, n_resamples=39, workers=1)
transfer = partial(regomi.series.transfer_entropy, n_resamples=39, workers=1)


def both(x: Any, y: Any, lag: int = 0, **keywords: Any) -> list[float]:
    found = lagged(x, y, lag, **keywords)
    return [found.values[0], found.pvalues[0], *transfer(x, y, lag=max(lag, 1), **keywords)]


def unrelated(draw: series.Draw, rng: Generator) -> list[float]:
    return both(draw(rng, STEPS), draw(rng, STEPS))


def evoked(trials: int, rng: Generator) -> list[float]:
    x, y, groups = series.evoked(rng, trials, 100)
    return both(x, y, 5, groups=groups)


def indirect(rng: Generator) -> list[float]:
    first, middle, last = series.chain(rng, STEPS)
    return [np.nan, np.nan, *transfer(first, last, lag=2, given=middle)]


def false_alarms() -> Iterator[list[str]]:
    cases: dict[str, Callable[[Generator], list[float]]] = {
        **{name: partial(unrelated, draw) for name, draw in series.SERIES.items()},
        "an evoked response, 20 trials of 100": partial(evoked, 20),
        "the same, 4 trials": partial(evoked, 4),
        "an indirect link, given the middle series": indirect,
    }
    for name, case in cases.items():
        found = np.array([case(default_rng([1, trial])) for trial in range(TRIALS)]).T
        cells = [
            ("", "") if np.isnan(p).all() else (f"{value.mean():.3f}", f"{np.mean(p <= 0.05):.1%}")
            for value, p in (found[:2], found[2:])
        ]
        yield [name, *cells[0], *cells[1]]


def tables() -> Iterator[list[str]]:
    for name, draw in series.SERIES.items():
        rngs = (default_rng([2, trial]) for trial in range(4))
        drawn = [np.array([draw(rng, STEPS) for _ in range(10)]).T for rng in rngs]
        cells = []
        for time in False, np.arange(STEPS):
            found = [regomi.associations(table, time=time, workers=1) for table in drawn]
            p, shapes = (np.array([own[key] for own in found]) for key in ("pvalue", "shape"))
            cells += [f"{np.mean(p <= level):.1%}" for level in (0.05, 0.001)]
        yield [name, *cells, f"{np.mean((p <= 0.05) & (shapes != 'through time')):.1%}"]


def values() -> Iterator[list[str]]:
    pairs = [series.driven(default_rng([3, trial]), 5_000) for trial in range(10)]
    for name, way, truth in ("x to y", 1, series.TRANSFER), ("y to x", -1, 0):
        errors = np.array(
            [transfer(*pair[::way], n_resamples=0).statistic - truth for pair in pairs]
        )
        yield [name, f"{truth:.4f}", f"{errors.mean():+.4f}", f"{abs(errors).mean():.4f}"]


def reverse() -> Iterator[list[object]]:
    cases: dict[str, Any] = {f"AR({k})": partial(series.ringing, order=k) for k in range(2, 7)}
    for name, draw in (cases | {"van der Pol": series.van_der_pol}).items():
        pairs = (draw(default_rng([5, trial]), n=STEPS) for trial in range(TRIALS))
        yield [name, f"{np.mean([transfer(y, x).pvalue <= 0.05 for x, y in pairs]):.0%}"]


def predictable() -> Iterator[list[str]]:
    for name, draw in series.PREDICTABLE.items():
        rngs = ((default_rng([8, trial]), (300, 1_000, 3_000)[trial % 3]) for trial in range(30))
        values, p = np.transpose([[*transfer(draw(rng, n), draw(rng, n))] for rng, n in rngs])
        yield [name, f"{values.mean():.3f}", f"{values.max():.3f}", f"{np.mean(p <= 0.05):.0%}"]


def maps() -> Iterator[list[str]]:
    for kind in series.MAPS:
        pairs = [series.coupled_maps(default_rng([9, trial]), kind, STEPS) for trial in range(30)]
        cells = []
        for way in 1, -1:
            values, p = np.transpose([[*transfer(*pair[::way])] for pair in pairs])
            cells += [f"{values.mean():.3f}", f"{np.mean(p <= 0.05):.0%}"]
        yield [kind, *cells]


def directions() -> Iterator[list[str]]:
    cases = [("Rössler to Lorenz", *series.rossler_drives_lorenz(default_rng(4), 3_000))]
    if path := os.environ.get("SANTA_FE_B"):
        heart, breath = np.loadtxt(path, comments="%")[2_349:3_550, :2].T
        cases += [("Santa Fe B, rows 2,350 to 3,550, breath to heart", breath, heart)]
    for name, x, y in cases:
        for history in "auto", 1:
            found = [transfer(*pair, history=history, n_resamples=999) for pair in ((x, y), (y, x))]
            cells = (
                f"{own.statistic:.3f} (p = {own.pvalue:.3f}, {own.power_lost:.0%} power lost)"
                for own in found
            )
            yield [name, str(history), *cells]


def main() -> None:
    print_table(
        f"No direct link, {STEPS:,} steps, {TRIALS} trials: mean estimates, and false alarms at 5%",
        ["series", "lagged_info", "alarms", "transfer_entropy", "alarms"],
        false_alarms(),
    )
    print_table(
        f"`associations` of unrelated series, {STEPS:,} steps: low p-values among 180 pairs",
        [
            "series",
            *(f"{t}, p ≤ {p}" for t, p in product(["no time", "time"], [0.05, 0.001])),
            "time, p ≤ 0.05, and not named `through time`",
        ],
        tables(),
    )
    print_table(
        "Transfer entropy of y[t] = 0.5 y[t-1] + 0.6 x[t-1] + noise, 5,000 steps, 10 trials",
        ["direction", "truth", "mean error", "mean absolute error"],
        values(),
    )
    print_table(
        f"From a driven series back to its driver, {STEPS:,} steps, {TRIALS} trials",
        ["series", "alarms at 5%"],
        reverse(),
    )
    print_table(
        "Transfers between unrelated series with next to no noise: 30 pairs, 300 to 3,000 steps",
        ["series", "mean estimate", "the highest", "alarms at 5%"],
        predictable(),
    )
    print_table(
        f"Coupled chaotic maps without noise, {STEPS:,} steps, 30 trials",
        ["map", "mean, forth", "found at 5%", "mean, back", "alarms at 5%"],
        maps(),
    )
    print_table("Directions", ["link", "history", "forth", "back"], directions())
