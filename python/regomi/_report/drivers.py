"""What the columns say about a target together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.options import Floats, Options
from regomi._show.variables import Variable

MOST_ROWS = 5_000
"""The model sees so many rows at most. They show a share of about 0.002 nats."""


class Drivers(NamedTuple):
    pass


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


def drivers(*_: Any) -> None:
    return None
