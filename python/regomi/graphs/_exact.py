"""The graphs that are exact: nearest neighbours and the minimum spanning tree."""

from typing import Any, Literal, get_args

from regomi import _core
from regomi._input.options import checked, choice, explained, neighbours
from regomi.graphs._graph import Graph, as_points

Algorithm = Literal["auto", "prim", "boruvka"]


@explained
def knn(points: Any, k: int, *, workers: int = -1) -> Graph:
    """The directed graph from each point to its `k` nearest neighbours, by Euclidean distance.

    Point i's edges are rows `i * k` to `(i + 1) * k - 1`, nearest first, each as (i, neighbour).
    A point is never its own neighbour, though its duplicates are. Among equally far points the
    choice is arbitrary, but the same in every call. The search is exact.

    Parameters
    ----------
    points
        Finite real numbers of shape (n, d), or (n,) for one dimension.
    k
        Neighbours of each point: at most 1,000, and below n.

    Returns
    -------
    The n k `edges` and their `lengths`.

    Examples
    --------
    >>> import regomi
    >>> graph = regomi.graphs.knn([[0, 0], [3, 4], [3, 5]], 1)
    >>> graph.edges.tolist(), graph.lengths.tolist()
    ([[0, 1], [1, 2], [2, 1]], [5.0, 1.0, 1.0])
    """
    runner = checked({"workers": workers}).runner()
    k = neighbours(k)
    return Graph(*_core.knn(as_points(points), k, runner))


@explained
def mst(points: Any, *, algorithm: Algorithm = "auto", workers: int = -1) -> Graph:
    """The exact Euclidean minimum spanning tree: the n - 1 edges of least sum that join all points.

    Each edge is (low row, high row), and they are sorted by length, then by those rows. That order
    also decides between trees of equal length, so every algorithm gives the same edges.

    Parameters
    ----------
    points
        Finite real numbers of shape (n, d), or (n,) for one dimension.
    algorithm
        "boruvka" searches a kd-tree; "prim" measures every pair, which serves few points;
        "auto" picks by n and d.

    Returns
    -------
    The n - 1 `edges` and their `lengths`. Fewer than two points have no edges.

    Examples
    --------
    >>> import regomi
    >>> tree = regomi.graphs.mst([[0, 0], [3, 4], [3, 5]])
    >>> tree.edges.tolist(), tree.lengths.tolist()
    ([[1, 2], [0, 1]], [1.0, 5.0])
    """
    runner = checked({"workers": workers}).runner()
    algorithm = choice("algorithm", algorithm, get_args(Algorithm))
    return Graph(*_core.mst(as_points(points), algorithm, runner))
