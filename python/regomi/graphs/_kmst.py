"""The greedy k-point minimum spanning tree."""

from typing import Any

from regomi import _core
from regomi._input.options import checked, explained, integer
from regomi.graphs._graph import Graph, as_points

MAX_CELLS = 2**32


@explained
def k_mst(points: Any, n_keep: int, *, cells: int | None = None, workers: int = -1) -> Graph:
    """A tree over the `n_keep` points that lie densest.

    This is the greedy rule of Hero's "Robust entropy estimation via pruned minimal spanning
    trees": cut a box around the points into cells, take the fullest until they hold `n_keep`
    points, and span exactly that many. Points far from the bulk come last, however dense they are.
    The tree is the minimum one for the points chosen; another choice may have a shorter tree.

    Parameters
    ----------
    points
        Finite numbers, shape (n, d) or (n,).
    n_keep
        How many points the tree spans, from 1 to n. With n it is the MST.
    cells
        Cells on each side of the box. By default their width comes from the data, and counts are
        averaged over several shifted partitions.

    Returns
    -------
    The `n_keep - 1` edges, shortest first, in the row numbers of `points`.

    Examples
    --------
    >>> import regomi
    >>> tree = regomi.graphs.k_mst([[0, 0], [90, 90], [0, 1], [2, 1]], 3)
    >>> tree.edges.tolist()
    [[0, 2], [2, 3]]
    """
    options = checked({"workers": workers})
    n_keep = integer("n_keep", n_keep, at_least=1)
    return Graph(*_core.k_mst(as_points(points), n_keep, checked_cells(cells), options.runner()))


def checked_cells(cells: Any) -> int | None:
    return None if cells is None else integer("cells", cells, at_least=1, at_most=MAX_CELLS)
