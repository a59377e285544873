"""What each heuristic earns.

Each is switched off in turn, on laws that were held out from all tuning. The loss is the mean
absolute error in nats, or the score of an unrelated pair. For tests at the 5% level, a missed link
costs 1 and a false alarm 5. The suites are in `benches/_suites.py`. Run it by `make ablation`,
whose build has the switches.
"""

from collections.abc import Iterator

import numpy as np

from _suites import change, losses
from cases.families import HELD_OUT
from common import print_table

LAWS = 48
HEURISTICS = {
    "pairs": {
        "boundary": "the boundary bias correction",
        "estimate/continuous.rs:LATTICE": "the allowance for the lattice of ranks",
        "finer": "repeated values as cells",
        "good_turing": "Good and Turing's shrinkage",
    },
    "totals": {
        "radial": "radial Gaussianization",
    },
    "targets": {
        "network": "the perceptron",
    },
    "unusual targets": {
        "tables": "tables of counts",
        "mixture": "the mixture density network",
    },
    "wide targets": {
        "partial_squares": "partial least squares",
    },
    "sides": {
        "graph": "the graph on whitened scores",
        "extrapolate": "its extrapolation to rank 0",
        "repeats": "dropping variates that repeat others",
        "bumps": "Gaussian bumps on a sheet",
        "radii": "the radii",
    },
    "entropies": {
        "sources": "independent components",
    },
    "conditions": {
        "values": "the scales of values and logarithms",
    },
}


def held_out(suite: str, setting: str = "") -> np.ndarray:
    """A small suite is drawn several times over."""
    size = len(losses(suite, HELD_OUT))
    firsts = range(HELD_OUT, HELD_OUT + LAWS, size)
    return np.concatenate([losses(suite, first, setting) for first in firsts])


def rows() -> Iterator[list[str]]:
    for suite, heuristics in HEURISTICS.items():
        whole = held_out(suite)
        for name, meaning in heuristics.items():
            without = held_out(suite, f"{name}=0")
            (rise, error), most = change(whole, without), (without - whole).max()
            yield [
                suite,
                meaning,
                f"{whole.mean():.4f}",
                f"{rise:+.4f} ± {error:.4f}",
                f"{most:+.3f}",
            ]


def main() -> None:
    if (losses("pairs", HELD_OUT) == losses("pairs", HELD_OUT, "boundary=0")).all():
        raise SystemExit("This build has no switches: run `make ablation`.")
    header = ["suite", "heuristic", "loss with it", "rise without it", "the most for one law"]
    print_table("Ablation", header, rows())
