"""How well `regomi.series.network` finds known links.

The networks are those of `random_network` in `tests/cases/series.py`. A link is right only if its
source, target and lag all are. Each series' link to its own last value is left out of the true and
the right ones, since none is ever missed, but any other link to itself counts as false.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import default_rng

import regomi
from cases import series
from common import cpu_time, print_table


def recovered(kind: str, width: int, steps: int) -> list[object]:
    table, true = series.random_network(default_rng([6, width]), kind, width, steps)
    seconds, found = cpu_time(lambda: series.links_of(regomi.series.network(table, workers=1)))
    found, true = found - {(own, own, 1) for own in range(width)}, {t for t in true if t[0] != t[1]}
    shares = (f"{len(found & true) / len(among):.1%}" for among in (found, true))
    return [kind, width, len(true), len(found - true), len(true - found), *shares, f"{seconds:.0f}"]


def unrelated() -> Iterator[list[object]]:
    slow = ["AR(1), 0.99", "random walk", "smooth", "cycle of 24, any phase"]
    for name, steps in [("white noise", 100), *((name, 300) for name in slow)]:
        rngs = (default_rng([7, trial]) for trial in range(100))
        tables = (np.array([series.SERIES[name](rng, steps) for _ in range(5)]).T for rng in rngs)
        found = (regomi.series.network(table, workers=1) for table in tables)
        yield [name, steps, f"{np.mean([any(f['source'] != f['target']) for f in found]):.0%}"]


def main() -> None:
    sizes = [("linear", 30), ("logistic", 30), ("curved", 30), ("linear", 100)]
    print_table(
        "One network of each kind, 10,000 steps, on one thread",
        ["kind", "series", "links", "false", "missed", "precision", "recall", "CPU seconds"],
        (recovered(kind, width, 10_000) for kind, width in sizes),
    )
    print_table(
        "Five unrelated series on a short record, 100 tables each, at a level of 5%",
        ["series", "steps", "tables with a link between two series"],
        unrelated(),
    )
