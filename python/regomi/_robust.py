"""Entropy that ignores the outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.options import NanPolicy, Seed, checked, explained, real
from regomi._input.samples import read
from regomi.graphs._kmst import checked_cells


@dataclass(frozen=True, eq=False)
class RobustEntropy:
    """The entropy of the clean part of a cloud, and how that part was chosen.

    Attributes
    ----------
    entropy
        The estimate; an array with one value for each order if `alpha` is a sequence.
    keep
        The share of the complete rows that was kept.
    inliers
        Whether each row was kept, shape (n,). Rows with missing values were not.
    edges
        The tree over the k kept rows, as row numbers, shape (k - 1, 2).
    curve
        `curve[j - 1]` is the length of the tree over the j densest points. It runs over all
        complete rows with `keep="auto"`, and otherwise stops at k.
    """

    entropy: Any
    keep: float
    inliers: NDArray[np.bool_] = field(repr=False)
    edges: NDArray[np.int64] = field(repr=False)
    curve: NDArray[np.float64] = field(repr=False)


@explained
def robust_entropy(
    data: Any,
    *,
    alpha: float | Sequence[float] = 0.5,
    keep: float | Literal["auto"] = "auto",
    cells: int | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
) -> RobustEntropy:
    """The Rényi entropy of the densest part of a cloud, and the points that were dropped.

    A greedy k-MST spans the k densest points. With L the sum of its edges to the power
    d(1 - alpha), the estimate is log(L / (beta k^alpha)) / (1 - alpha), where beta comes from
    simulation. It tends to the entropy of the distribution given its densest share `keep`. See
    Hero, "Robust entropy estimation via pruned minimal spanning trees".

    Parameters
    ----------
    data
        Numbers of shape (n, d) or (n,), in an array or a frame. The columns may have any units.
        Rounded values are spread over their step, and a repeated row counts once.
    alpha
        The order, above 0 and at most 1, which is Shannon's; or a sequence of orders.
    keep
        The share of rows to keep. "auto" drops points beyond a wide gap and points on a floor of
        noise, and always keeps more than half. On clean data it keeps all or nearly all.
    cells
        Cells on each side of the partition; by default chosen from the data.
    nan_policy
        "auto" and "omit" leave out rows with a missing value, "raise" refuses them, and
        "propagate" gives NaN and keeps no row.
    rng
        The seed for spreading rounded values.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> data = np.random.default_rng(0).uniform(0, 3, size=(5000, 2))  # entropy ln 9 = 2.2
    >>> data[:250] = -9999
    >>> result = regomi.robust_entropy(data)
    >>> round(result.entropy, 1), result.keep, bool(result.inliers[:250].any())
    (2.2, 0.95, False)
    """
    options = checked(locals() | {"keep": None})
    share, cells = _share(keep), checked_cells(cells)
    points, names = as_sample(data, "data")
    inliers, rows = np.zeros(len(points), bool), np.arange(len(points))
    if not np.isfinite(points).all():
        for row, column in np.argwhere(np.isinf(points))[:1]:
            raise ValueError(f"data has {points[row, column]} in row {row}, {names[column]}")
        missing = np.isnan(points)
        if options.nan_policy in ("raise", "value"):
            name = names[missing.any(axis=0).argmax()]
            raise ValueError(f"{name} has missing values, and nan_policy is {nan_policy!r}")
        if options.nan_policy == "propagate":
            unknown = options.finish(np.full(len(options.orders), np.nan))
            return RobustEntropy(unknown, np.nan, inliers, np.empty((0, 2), np.int64), np.empty(0))
        rows = rows[~missing.any(axis=1)]
        points = points[rows]
    entropies, ends, curve = _core.robust_entropy(
        points, options.orders, share, cells, options.seed, options.runner()
    )
    edges = (ends.astype(np.int64) if len(rows) == len(inliers) else rows[ends]).reshape(-1, 2)
    inliers[edges] = True
    kept = (len(edges) + 1) / len(rows)
    return RobustEntropy(options.finish(entropies), kept, inliers, edges, curve)


def as_sample(data: Any, name: str) -> tuple[NDArray[np.float64], list[str]]:
    """The numbers in `data`, shape (n, d), with NaN for missing, and the columns' names."""
    sample = read(data, name)
    for source in sample.sources:
        if source.is_discrete():
            raise TypeError(f"{source.name} must hold measurements, not labels")
    points = np.column_stack([source.numbers() for source in sample.sources])
    if sample.labels is None:
        return points, [f"column {at}" for at in range(points.shape[1])]
    return points, list(map(str, sample.labels))


def _share(keep: Any) -> float | None:
    if not isinstance(keep, str):
        return real("keep", keep, above=0, at_most=1)
    if keep != "auto":
        raise ValueError(f'keep must be "auto" or a share above 0 and at most 1, not {keep!r}')
    return None
