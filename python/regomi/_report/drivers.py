"""What the columns say about a target together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._explain import importance, interactions
from regomi._input.options import FALSE_DISCOVERIES, Floats, Options
from regomi._input.samples import Sample
from regomi._run.progress import Stages
from regomi._show.variables import Variable, sample_of

MOST_ROWS = 5_000
"""The model sees so many rows at most. They show a share of about 0.002 nats."""
# It sees so many columns, those that tell the most by themselves or in a pair.
_MOST_COLUMNS = 20
_MOST_PAIRS = 4


class Share(NamedTuple):
    """A row of `importance`."""

    variable: Variable
    share: float
    low: float
    high: float


class Interaction(NamedTuple):
    """A row of `interactions`."""

    x: Variable
    y: Variable
    info: float
    adjusted: float


class Drivers(NamedTuple):
    shares: list[Share]
    """The greatest first."""
    interactions: list[Interaction]
    """Those that can be told from noise."""
    left_out: int
    """The columns that have no share, since the model didn't see them."""
    thinned_to: int | None

    @property
    def total(self) -> float:
        return sum(each.share for each in self.shares)

    @property
    def sure(self) -> list[Share]:
        return [each for each in self.shares if each.low > 0]


def thinned(target: Variable, options: Options) -> tuple[NDArray[np.intp], Floats | None]:
    """The rows for the model, and how many each stands for. Rare classes are kept whole."""
    rows = np.flatnonzero(target.present | (options.nan_policy != "auto"))
    if len(rows) <= MOST_ROWS:
        return rows, None
    rows = np.random.default_rng(options.seed).permutation(rows)
    classes = target.levels[rows]
    counts = np.bincount(classes)
    if target.has_many_values or 2 * len(counts) > MOST_ROWS:
        return np.sort(rows[:MOST_ROWS]), np.full(MOST_ROWS, len(rows) / MOST_ROWS)
    # The highest cap on a class's rows that keeps all within the limit.
    ascending = np.sort(counts)
    cap = ((MOST_ROWS - ascending.cumsum() + ascending) // np.arange(len(counts), 0, -1)).max()
    order = np.argsort(classes, kind="stable")
    places = np.arange(len(rows)) - (counts.cumsum() - counts)[classes[order]]
    rows = np.sort(rows[order[places < cap]])
    return rows, np.maximum(counts / cap, 1)[target.levels[rows]]


def drivers(
    ranked: list[Variable],
    target: Variable,
    thinning: tuple[NDArray[np.intp], Floats | None],
    keywords: dict[str, Any],
    stages: Stages,
) -> Drivers:
    """For features of which the strongest by itself is first."""
    rows, thinned_by = thinning
    weights = None if "time" in keywords else thinned_by
    if keywords["weights"] is not None:
        weights = keywords["weights"][rows] * (1 if thinned_by is None else thinned_by)

    def table(variables: list[Variable]) -> Sample:
        return sample_of(variables).at(rows)

    groups = keywords["groups"] and keywords["groups"].at(rows)
    keywords, goal = keywords | {"groups": groups, "weights": weights}, table([target])
    progress = stages.start("interactions")
    found = interactions(table(ranked), goal, top=_MOST_PAIRS, progress=progress, **keywords)
    pairs = [
        Interaction(ranked[x], ranked[y], info, adjusted)
        for x, y, info, adjusted in zip(*(found[name] for name in Interaction._fields), strict=True)
        if adjusted <= FALSE_DISCOVERIES and info > 0
    ]
    seen = list(dict.fromkeys([*(each for pair in pairs for each in pair[:2]), *ranked]))
    seen = seen[:_MOST_COLUMNS]
    progress = stages.start("shares")
    found = importance(table(seen), goal, unique=False, progress=progress, **keywords)
    columns = (found[name] for name in ("feature", "share", "low", "high"))
    shares = [Share(seen[at], *values) for at, *values in zip(*columns, strict=True)]
    return Drivers(
        shares, pairs, len(ranked) - len(seen), None if thinned_by is None else len(rows)
    )
