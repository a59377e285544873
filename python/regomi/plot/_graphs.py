"""A graph over its points, and the curve behind `robust_entropy`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from regomi._input.options import integer
from regomi._robust import RobustEntropy, as_sample
from regomi.graphs import Graph
from regomi.plot._axes import get_axes, label

# Dropped points stretch the view by at most this many widths of the kept ones, on each side.
REACH = 2.0
# With more points than this, vector files hold a bitmap of the marks.
MOST_VECTORS = 20_000
CURVE_POINTS = 2_000


def graph(
    points: Any,
    graph: Graph | RobustEntropy,
    *,
    columns: Sequence[int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draws a graph's edges over its points, and marks the points that it leaves out.

    Parameters
    ----------
    points
        The points that the graph was built on.
    graph
        The result of a function in `regomi.graphs`, or of `regomi.robust_entropy`.
    columns
        The positions of the two columns to show. One column is shown against its rows.
    ax
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> points = np.random.default_rng(0).normal(size=(300, 2))
    >>> ax = regomi.plot.graph(points, regomi.graphs.k_mst(points, 270))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['kept (270)', 'dropped (30)']
    """
    if not isinstance(graph, Graph | RobustEntropy):
        raise TypeError(f"graph must be a Graph or a RobustEntropy, not {type(graph).__name__}")
    plane, names = _plane(points, columns)
    if graph.edges.max(initial=0) >= len(plane):
        raise ValueError(f"graph joins row {graph.edges.max()}, but points has {len(plane)} rows")
    is_kept = np.zeros(len(plane), bool)
    is_kept[graph.edges] = True
    kept, dropped = plane[is_kept], plane[~is_kept & np.isfinite(plane).all(axis=1)]
    shown = _in_reach(dropped, kept)

    ax = get_axes(ax)
    area = float(np.clip(4_000 / len(plane), 0.3, 14))
    rasterized = len(plane) > MOST_VECTORS
    lines = LineCollection(
        list(plane[graph.edges]), color="C0", linewidth=0.3 * area**0.5, rasterized=rasterized
    )
    ax.add_collection(lines)
    scatter = partial(ax.scatter, rasterized=rasterized)
    scatter(kept[:, 0], kept[:, 1], area, "C0", linewidths=0, label=f"kept ({len(kept):,})")
    if len(dropped):
        hidden = len(dropped) - len(shown)
        name = f"dropped ({len(dropped):,}{f'; {hidden:,} out of view' if hidden else ''})"
        size = max(2 * area, 7)
        scatter(shown[:, 0], shown[:, 1], size, "C3", marker="x", linewidths=0.7, label=name)
        for handle in filter(
            None, ax.legend(loc="upper right", fontsize="small").legend_handles[-2:]
        ):
            setp(handle, sizes=[20])
    ax.set(xlabel=names[0], ylabel=names[1])
    return ax


def length_curve(result: RobustEntropy, *, ax: Axes | None = None) -> Axes:
    """Draws the k-MST's length against the share of points kept, and marks where it was cut.

    Parameters
    ----------
    result
        From `regomi.robust_entropy`. With a given `keep`, the curve ends there.
    ax
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> points = np.random.default_rng(0).normal(size=(300, 2))
    >>> points[:30] += 1000
    >>> ax = regomi.plot.length_curve(regomi.robust_entropy(points))
    >>> ax.get_legend().get_texts()[0].get_text()
    'keep = 90.0%'
    """
    if not isinstance(result, RobustEntropy):
        raise TypeError(f"result must come from robust_entropy, not be {type(result).__name__}")
    if not len(result.curve):
        raise ValueError("result has no curve, since the data had missing values")
    curve, last_kept = result.curve, len(result.edges)
    evenly = np.linspace(0, len(curve) - 1, CURVE_POINTS).astype(int)
    at = np.union1d(evenly, [last_kept, min(last_kept + 1, len(curve) - 1)])

    ax = get_axes(ax)
    ax.plot((at + 1) / (last_kept + 1) * result.keep, curve[at], color="C0")
    ax.axvline(result.keep, color="C3", linestyle=":", linewidth=1)
    ax.plot(result.keep, curve[last_kept], "o", color="C3", label=f"keep = {result.keep:.1%}")
    # A bridge to far points would flatten all that comes before it.
    top = 1.05 * min(curve[-1], 4 * curve[last_kept])
    ax.set(xlabel="points kept", ylabel="length of the k-MST", xlim=(0, 1.02), ylim=(0, top))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="upper left")
    return ax


def _plane(points: Any, columns: Sequence[int]) -> tuple[NDArray[np.float64], list[str]]:
    """The two coordinates to draw, and their names."""
    array, names = as_sample(points, "points")
    labels = [label(name) for name in names]
    if array.shape[1] == 1:
        return np.column_stack([array, np.arange(len(array))]), [labels[0], "row"]
    if np.shape(columns) != (2,):
        raise ValueError(f"columns must be two positions, not {columns!r}")
    pair = [integer("columns", at, at_least=0, at_most=array.shape[1] - 1) for at in columns]
    return array[:, pair], [labels[at] for at in pair]


def _in_reach(dropped: NDArray[np.float64], kept: NDArray[np.float64]) -> NDArray[np.float64]:
    if not len(kept):
        return dropped
    low, high = kept.min(axis=0), kept.max(axis=0)
    margin = REACH * (high - low)
    is_near = (dropped >= low - margin) & (dropped <= high + margin)
    return dropped.compress(is_near.all(axis=1), axis=0)
