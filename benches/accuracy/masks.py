"""`.reliable` under small masks.

Each trial leaves only a ball to go by: a mask on the fixed image (60% of the trials), on the moving
one (20%), or on both, with twice the radius on the moving one (20%). The transform is rigid, and
three trials in ten have 4% of wild values.

The scans set the T1 brain template against a contrast like that of T2, a tissue's map or a
non-monotone contrast, with 1% to 4% noise. One has voxels of 2 mm, and the other of 2 mm, 3 mm, or
2 by 2 by 5 mm. The ball lies around any voxel of the brain. The photographs are those of
[the benchmark of images](accuracy-registration.md), with a disc in the middle half of the scene.

A hit ends within 2 mm of the truth, or for photographs within a pixel, as the root mean square over
the ball. A trial is refused if the ball holds too few pixels, and is then neither a hit nor a miss.
The rule was developed on other seeds, which give other masks and poses. A search that fails takes
seconds, so the trials are few: with no mistake among n misses, the rate is below about 3 / n.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from accuracy._registration import align
from cases import masks
from cases.doubtful import is_hit
from cases.masks import MaskedTrial
from common import print_table

RADII = [6, 8, 10, 12, 16, 20, 30]


class Outcome(NamedTuple):
    is_hit: bool
    is_reliable: bool
    error: float


def outcome(case: MaskedTrial) -> Outcome | None:
    try:
        found = align(case)
    except ValueError as refusal:
        if not any(cause in str(refusal) for cause in ("too few pixels", "is empty")):
            raise
        return None
    return Outcome(is_hit(case, found.matrix), found.reliable, case.error(found.matrix))


def counts(outcomes: list[Outcome | None]) -> list[object]:
    cells: list[object] = [outcomes.count(None)]
    for wanted in (True, False):
        own = [each.is_reliable for each in outcomes if each and each.is_hit == wanted]
        cells += [len(own), f"{sum(own)} ({np.mean(own):.1%})" if own else 0]
    return cells


def table(
    title: str, kind: Callable[[float, np.random.Generator], MaskedTrial], trials: int
) -> None:
    by_radius = {
        radius: [
            outcome(kind(radius, np.random.default_rng([200, radius, at]))) for at in range(trials)
        ]
        for radius in RADII
    }
    rows = []
    for radius, own in by_radius.items():
        fooled = sorted(each.error for each in own if each and each.is_reliable and not each.is_hit)
        rows.append([radius, *counts(own), ", ".join(f"{error:.1f}" for error in fooled)])
    for name, least in [("**12 and up**", 12), ("**all**", 0)]:
        pooled = [each for radius in RADII if radius >= least for each in by_radius[radius]]
        rows.append([name, *counts(pooled), ""])
    header = ["refused", "hits", "of them reliable", "misses", "of them reliable", "their errors"]
    print_table(f"{title}, {trials} trials at each radius:", ["radius", *header], rows)


def main() -> None:
    table("Brain scans, in millimetres", masks.scans, 10)
    table("Photographs, in pixels", masks.photographs, 30)
