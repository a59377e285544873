"""Level and power of the conditional test, at 5%.

The 20 causes are not wholly held out, since false alarms on one of them led to a change in the
test. In each, x and y are both the cause plus noise of 0.5, and for power those noises correlate by
0.4. Their p-values are in closed form. The post-non-linear designs follow Zhang and others (2011)
and Strobl and others (2019), as `tests/cases/dependence.py` has them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import regomi
from cases import dependence, families
from common import print_table, streams


def pvalue(x: Any, y: Any, given: Any, n_resamples: int = 0) -> float:
    table = pd.concat(map(pd.DataFrame, (x, y, given)), axis=1, ignore_index=True)
    return regomi.causal.Tester(table, n_resamples=n_resamples)(0, 1, range(2, table.shape[1]))


def alarms(number: int, rho: float, n: int, trials: int) -> float:
    _, case = families.common_cause(number, rho)
    return np.mean([pvalue(**case.sample(rng, n)) <= 0.05 for rng in streams(trials)])


def causes() -> Iterator[list[str]]:
    found = []
    for number in range(families.HELD_OUT, families.HELD_OUT + 20):
        settings = (0, 500, 40), (0, 3000, 20), (0.4, 3000, 4)
        found.append([alarms(number, *setting) for setting in settings])
        yield [families.common_cause(number, 0)[0], *(f"{share:.0%}" for share in found[-1])]
    yield ["**mean**", *(f"{share:.1%}" for share in np.mean(found, axis=0))]


def named(draws: dict[str, dependence.Draw], trials: int) -> Iterator[list[str]]:
    for name, draw in draws.items():
        samples = (draw(rng, 500) for rng in streams(trials))
        pvalues = [[pvalue(*sample, count) for count in (99, 0)] for sample in samples]
        yield [name, *(f"{share:.1%}" for share in np.mean(np.array(pvalues) <= 0.05, axis=0))]


def straight() -> Iterator[list[object]]:
    for n in 200, 1000:
        verdicts = []
        for rng in streams(1000):
            z, (a, b) = rng.normal(size=(n, 3)), rng.normal(size=(2, n))
            x, y = rng.uniform(0.3, 1, (2, 3)) @ z.T + [a, 2.5 / n**0.5 * a + b]
            precision = np.linalg.inv(np.cov([x, y, *z.T]))
            partial = precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
            found = abs(np.arctanh(partial)) * (n - 6) ** 0.5 > stats.norm.isf(0.025)
            verdicts.append([regomi.causal.pvalue(x, y, z) <= 0.05, found])
        yield [n, *(f"{share:.1%}" for share in np.mean(verdicts, axis=0))]


def main() -> None:
    title = "Power on a straight Gaussian link of 2.5 standard errors, given three columns"
    print_table(f"{title}, 1,000 trials", ["rows", "regomi", "partial correlation"], straight())
    print_table(
        "Random causes",
        ["cause", "false alarms, n = 500, 40 trials", "n = 3,000, 20 trials", "power, 4 trials"],
        causes(),
    )
    header = ["99 shuffles", "closed form"]
    free = dependence.COMMON_CAUSES | dependence.post_nonlinear(linked=False)
    print_table("False alarms, n = 500, 100 trials", ["cause", *header], named(free, 100))
    linked = dependence.LINKS | dependence.post_nonlinear(linked=True)
    print_table("Power, n = 500, 100 trials", ["link", *header], named(linked, 100))
