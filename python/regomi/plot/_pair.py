"""Pictures of one dependence: its shape, and how its information changes with the order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

import regomi
from regomi._input.options import GraphName, Method, NanPolicy, Ranks, Seed, checked, explained
from regomi._input.samples import read_together
from regomi.plot._axes import get_axes, label, name_in

_MOST_DOTS = 20_000
_BINS = 60
_MOST_BANDS = 12
# The characters that fit side by side under the plot.
_LINE = 36
_ORDERS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5)


@explained
def copula(x: Any, y: Any, *, ax: Axes | None = None, rng: Seed = 0, workers: int = -1) -> Axes:
    """Draws the ranks of `y` against those of `x`, which is all that a pair's estimate reads.

    Independent columns fill the square evenly. Ties are spread at random, so each of a few
    labels or values gets a band as wide as its share of the rows. Above 20,000 rows, shades of
    density replace the dots.

    Parameters
    ----------
    x, y
        One column each.
    ax
        Where to draw. None makes a new figure.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x = np.random.default_rng(0).normal(size=500)
    >>> regomi.plot.copula(x, x**2).get_xlabel()
    'x (rank)'
    """
    [samples], _ = read_together({"x": x, "y": y})
    if any(len(sample.sources) != 1 for sample in samples):
        raise ValueError("x and y must be one column each")
    columns = [sample.columns()[0] for sample in samples]
    keys = [column.dense() for column in columns]
    complete = ~(columns[0].gaps() | columns[1].gaps())
    if not complete.any():
        raise ValueError("no row has both x and y")
    dense = np.column_stack([np.unique(k[complete], return_inverse=True)[1] for k in keys])
    ranks = regomi.copula(dense, rng=rng, workers=workers) - 0.5 / len(dense)

    ax = get_axes(ax, (5.6, 5))
    if len(ranks) <= _MOST_DOTS:
        size = float(np.clip(6_000 / len(ranks), 1, 16))
        ax.scatter(ranks[:, 0], ranks[:, 1], s=size, alpha=0.7, linewidths=0)
    else:
        density, _ = np.histogramdd(ranks, _BINS, [(0, 1), (0, 1)], density=True)
        shades = PowerNorm(0.5, vmin=0, vmax=max(float(np.quantile(density, 0.995)), 3))
        image = ax.imshow(density.T, origin="lower", extent=(0, 1, 0, 1), cmap="Blues", norm=shades)
        ax.figure.colorbar(image, ax=ax, label="density (1 if independent)", shrink=0.8)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    for axis, data, sample, column, codes in zip(
        (ax.xaxis, ax.yaxis), (x, y), samples, columns, dense.T, strict=True
    ):
        name = label(name_in(data, sample))
        levels = codes.max() + 1
        has_bands = levels <= _MOST_BANDS and (column.nominal or 2 * levels <= len(codes))
        axis.set_label_text(name if column.nominal or has_bands else f"{name} (rank)")
        if has_bands:
            _, first, counts = np.unique(codes, return_index=True, return_counts=True)
            values = np.asarray(data, dtype=object).ravel()[complete][first]
            texts = [label(f"{v:g}" if isinstance(v, float) else v) for v in values]
            ends = counts.cumsum() / len(codes)
            axis.set_ticks(ends - counts / len(codes) / 2, texts)
            if axis is ax.xaxis and levels * max(map(len, texts)) > _LINE:
                for text in axis.get_ticklabels():
                    text.set(rotation=45, ha="right", rotation_mode="anchor")
            axis.set_ticks(ends[:-1], minor=True)
            axis.grid(which="minor", color="0.6")
            axis.set_tick_params(which="both", length=0)
    return ax


@explained
def orders(
    x: Any,
    y: Any = None,
    *,
    ax: Axes | None = None,
    groups: Any = None,
    alpha: Sequence[float] | None = None,
    graph: GraphName = "knn",
    k: Ranks = None,
    keep: float | None = None,
    method: Method = "calibrated",
    normalize: bool = False,
    clip: bool = True,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
) -> Axes:
    """Draws Rényi information against its order: of `x` and `y`, or among the columns of `x`.

    Low orders weigh the places that the data avoid, and high orders those where they crowd. A ring
    marks Shannon's, at 1.

    Parameters
    ----------
    x, y
        Two columns, or a table alone.
    ax
        Where to draw. None makes a new figure.
    alpha
        The orders. None is steps from 0.3 to 1.5, or to 1 for other graphs than "knn".

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    >>> regomi.plot.orders(x, x + noise).get_ylabel()
    'information (nats)'
    """
    keywords = {name: value for name, value in locals().items() if name not in ("x", "y", "ax")}
    default = [order for order in _ORDERS if graph == "knn" or order <= 1]
    options = checked(
        {"alpha": default if alpha is None else alpha, "base": base, "normalize": normalize}
    )
    alphas = keywords["alpha"] = sorted(options.orders)
    values: Any = (
        regomi.total_correlation(x, **keywords)
        if y is None
        else regomi.mutual_info(x, y, **keywords)
    )
    if values.ndim > 1:
        raise ValueError("orders draws one sample, not a batch")

    ax = get_axes(ax, (6, 4))
    [line] = ax.plot(alphas, values, marker=".")
    if 1 in alphas:
        ax.scatter(1, values[alphas.index(1)], s=90, facecolors="none", edgecolors=line.get_color())
    ax.set_xlabel(r"order $\alpha$")
    ax.set_ylabel("score" if options.normalize else f"information ({options.unit})")
    ax.update_datalim([(alphas[0], 0)])
    ax.autoscale_view()
    return ax
