"""The result of every graph function, and the points that they all take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.samples import read


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges between the rows of a point cloud.

    Attributes
    ----------
    edges
        The row numbers of each edge's two ends, shape (m, 2).
    lengths
        Each edge's Euclidean length, shape (m,).
    """

    edges: NDArray[np.int64]
    lengths: NDArray[np.float64]


def as_points(points: Any) -> NDArray[np.float64]:
    """The points as an (n, d) array, up to a shift. The core refuses any that are not finite."""
    sources = read(points, "points").sources
    for source in sources:
        if source.categories:
            raise TypeError(f"{source.name} must hold real numbers, not labels")
    return np.column_stack([source.numbers() for source in sources])
