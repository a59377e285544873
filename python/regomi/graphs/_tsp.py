"""A short closed tour."""

from typing import Any

from regomi import _core
from regomi._input.options import checked, explained
from regomi.graphs._graph import Graph, as_points


@explained
def tsp(points: Any, *, workers: int = -1) -> Graph:
    """A short closed tour through all the points, in any dimension.

    It starts from the greedy tour, and exchanges up to four edges at a time over lists of near
    neighbours, which covers 2-opt, Or-opt and 3-opt. The tour is short, not the shortest.

    Parameters
    ----------
    points
        Finite numbers, shape (n, d) or (n,).

    Returns
    -------
    The n edges in order, from row 0 and back to it, so `edges[:, 0]` is the order of visit.
    Fewer than two points have no edges.

    Examples
    --------
    >>> import regomi
    >>> tour = regomi.graphs.tsp([[0, 0], [3, 4], [3, 0], [0, 4]])
    >>> float(tour.lengths.sum())
    14.0
    """
    options = checked({"workers": workers})
    return Graph(*_core.tsp(as_points(points), options.runner()))
