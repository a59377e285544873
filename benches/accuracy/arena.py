"""Conditional estimates, intervals and tests, on laws drawn from a grammar.

`tests/cases/arena.py` draws each law from tables of conditions, effects, columns, links and
layouts, and gives its true information. None of these laws was used in tuning. The rows of each
table are slices of the same laws.

Two laws in three have a link, with noises that correlate by 0.4 or 0.7. An estimate is *too high*
above 1.2 times the truth plus 0.03, and *halved* below half of it less 0.01. Intervals are at 95%.
Tests are at 5%, in closed form. Their power is for a link that the true noises would show at 6
standard errors, and leaves out the laws with a side that has no noise. A verdict *flips* if one
seed gives a p-value below 0.002 and another above 0.2.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

import regomi
from cases.arena import FACTORS, Law
from cases.families import HELD_OUT
from common import print_table

LAWS = 200


def estimates(law: Law) -> dict[str, float]:
    rho = (0, 0.4, 0.7)[law.number % 3]
    found, low, high = regomi.confidence_interval(**law.sample(rho))
    truth = law.information(rho)
    return {
        "truth": truth,
        "error": abs(found - truth),
        "bias": found - truth,
        "too high": found > 1.2 * truth + 0.03,
        "halved": found < truth / 2 - 0.01,
        "covered": low - 1e-9 <= truth <= high,
        "width": high - low,
    }


def tests(law: Law) -> dict[str, float]:
    null, linked = regomi.causal.pvalue(**law.sample(0, 1)), law.sample(6 / law.rows**0.5)
    pvalues = [regomi.causal.pvalue(**linked, rng=seed) for seed in range(2)]
    return {
        "false alarms": null <= 0.05,
        "below 0.001": null <= 0.001,
        "power": np.nan if "no noise" in (law.x, law.y) else pvalues[0] <= 0.05,
        "flips": min(pvalues) < 0.002 and max(pvalues) > 0.2,
    }


def show(title: str, measure: Callable[[Law], dict[str, float]], numbers: range) -> None:
    laws = [Law(number) for number in numbers]
    found = pd.DataFrame(map(measure, laws), dtype=float)
    slices = {"**all**": found}
    for factor in FACTORS:
        parts = found.groupby(np.array([getattr(law, factor) for law in laws]))
        slices |= {f"{factor}: {name}": part for name, part in parts}
    rows = ([name, len(own), *(f"{v:.3f}" for v in own.mean())] for name, own in slices.items())
    print_table(title, ["slice", "laws", *found.columns], rows)


def main() -> None:
    numbers = range(HELD_OUT, HELD_OUT + LAWS)
    show("Estimates in nats, and shares of the laws", estimates, numbers)
    show("Tests", tests, numbers)
