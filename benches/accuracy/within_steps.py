"""How well `regomi.series.network` finds links within a step, beside two linear methods.

The systems are `within_steps` and `blurred` in `tests/cases/series.py`. F1 is that of the skeleton:
the links between two series, each with its lag, and without a direction at lag 0. In the blurred
systems a pair counts once, at whatever lag it is found. All methods look back 3 steps, and are set
to a 5% chance of any false link, the peers by Bonferroni's rule.

PCMCI+ is tigramite's, with its ParCorr test. Partial correlation holds all other series fixed at
all lags, or in the blurred systems only within the step, as is usual for brain scans. There it
takes the rows for independent, and so passes its level, as the false links show. With Bartlett's
correction it allows for their memory. Times are CPU seconds for one table, on one thread.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import default_rng
from scipy import stats

import regomi
from cases import series
from common import cpu_time, print_table

LAGS, LEVEL, TRIALS = 3, 0.05, 20


def ours(table: Any) -> set[series.Link]:
    return series.links_of(regomi.series.network(table, max_lag=LAGS, level=LEVEL, workers=1))


def possible(width: int, lags: int) -> float:
    return width * (width - 1) / 2 + width * width * lags


def pcmci_plus(table: Any) -> set[series.Link]:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    level = LEVEL / possible(table.shape[1], LAGS)
    found = PCMCI(DataFrame(table), ParCorr()).run_pcmciplus(tau_max=LAGS, pc_alpha=level)
    return {*map(tuple, np.argwhere(found["graph"] != "").tolist())}


def partial_correlation(table: Any, lags: int, *, bartlett: bool = False) -> set[series.Link]:
    steps, width = table.shape
    embedded = np.hstack([table[lags - lag : steps - lag] for lag in range(lags + 1)])
    precision = np.linalg.inv(np.cov(embedded.T))
    sizes = abs(precision / np.sqrt(np.outer(*[precision.diagonal()] * 2)))[:, :width]
    least = stats.norm.isf(LEVEL / possible(width, lags) / 2)
    rows = len(embedded) - len(precision) - 1
    if bartlett:
        left = stats.zscore(embedded @ precision)
        memories = np.array([(left[lag:] * left[:-lag]).mean(axis=0) for lag in range(1, 11)])
        rows = rows / np.maximum(1 + 2 * memories.T @ memories, 1)[:, :width]
    places = np.argwhere(sizes > np.tanh(least / np.sqrt(rows)))
    return {(at % width, target, at // width) for at, target in places.tolist()}


def skeleton(links: set[series.Link], *, has_lags: bool) -> set[series.Link]:
    between = ((a, b, lag * has_lags) for a, b, lag in links if a != b)
    return {(a, b, lag) if lag else (min(a, b), max(a, b), 0) for a, b, lag in between}


def compared(kind: str, width: int, steps: int, seed: int = 8) -> Iterator[list[object]]:
    has_lags = kind != "blurred"
    draw: Any = partial(series.within_steps, kind=kind) if has_lags else series.blurred
    drawn = [draw(default_rng([seed, trial]), width=width, n=steps) for trial in range(TRIALS)]
    methods: dict[str, Callable[[Any], set[series.Link]]] = {
        "regomi": ours,
        "PCMCI+": pcmci_plus,
        "partial correlation": partial(partial_correlation, lags=LAGS * has_lags),
    }
    if not has_lags:
        methods["with Bartlett's correction"] = partial(partial_correlation, lags=0, bartlett=True)
    for name, method in methods.items():
        rows = []
        for table, links in drawn:
            seconds, found = cpu_time(partial(method, table))
            found, true = (skeleton(each, has_lags=has_lags) for each in (found, links))
            score = 2 * len(found & true) / (len(found) + len(true))
            rows.append([score, len(found - true), len(true - found), seconds])
        yield [kind, width, steps, name, *(f"{mean:.2f}" for mean in np.mean(rows, axis=0))]


def main() -> None:
    sizes = [(5, 200), (8, 1_000)]
    print_table(
        f"Means over {TRIALS} systems of each kind",
        ["kind", "series", "steps", "method", "F1", "false", "missed", "seconds"],
        (
            row
            for kind in ("linear", "curved", "blurred")
            for size in sizes
            for row in compared(kind, *size)
        ),
    )
