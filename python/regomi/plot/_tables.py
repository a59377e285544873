"""Pictures of a whole table: the matrix of pairs, and the columns ranked against a target."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from regomi._input.options import flag, integer
from regomi._show.ordering import clustered
from regomi.plot._axes import LABEL_WIDTH, get_axes, label

_SMALLEST_FONT, _LARGEST_FONT = 5.0, 10.0
_LINE_SPACING = 1.15
_MOST_ANNOTATED = 15


def heatmap(
    matrix: Any,
    *,
    names: Sequence[object] | None = None,
    cluster: bool = True,
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws the result of `regomi.pairwise`, with columns that depend on each other side by side.

    The order comes from average-linkage clustering; `cluster=False` keeps the table's. `names`
    default to a frame's columns, and `unit` labels the colour bar. The diagonal and pairs with no
    estimate are grey. A new figure grows with the matrix; where the names can't all fit, every
    second or third is shown.

    >>> import regomi
    >>> matrix = [[1, 0.1, 0.9], [0.1, 1, 0.2], [0.9, 0.2, 1]]
    >>> ax = regomi.plot.heatmap(matrix, names=["a", "b", "c"])
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['a', 'c', 'b']
    """
    values = np.array(matrix, dtype=float)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or len(values) < 2:
        raise ValueError(f"matrix must be square, with 2 columns or more, not {values.shape}")
    count = len(values)
    labels = _labels(getattr(matrix, "columns", None) if names is None else names, count)
    is_score = bool((np.diagonal(values) == 1).any())
    np.fill_diagonal(values, np.nan)
    order = clustered(values) if flag("cluster", cluster) else np.arange(count)
    values = values[np.ix_(order, order)]

    side = min(max(0.5 * min(count, _MOST_ANNOTATED), 0.13 * count, 3.5), 24)
    margin = 0.3 + 0.075 * max(map(len, labels))
    is_new = ax is None
    ax = get_axes(ax, (side + margin + 1.2, side + margin))
    top = 1.0 if is_score else float(np.max(values, where=np.isfinite(values), initial=0)) or 1.0
    colours = colormaps["Blues"].with_extremes(bad="0.85")
    image = ax.imshow(values, cmap=colours, vmin=0, vmax=top, aspect="auto")
    ax.figure.colorbar(
        image,
        ax=ax,
        label=label(unit or ("score" if is_score else "information")),
        shrink=min(0.8, 5 / side),
        fraction=min(0.1, 0.8 / side),
        pad=min(0.04, 0.2 / side),
    )

    # A new figure is laid out only when it is drawn.
    room = 72 * side if is_new else min(_points(ax))
    step, font = _fit_lines(count, room)
    ticks, shown = range(0, count, step), [labels[index] for index in order[::step]]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(ticks, shown, fontsize=font, **(slant if count <= 25 else {"rotation": 90}))
    ax.set_yticks(ticks, shown, fontsize=font)
    ax.tick_params(length=0)
    if count <= _MOST_ANNOTATED and room / count >= 4 * _SMALLEST_FONT:
        size = min(room / count / 4, 9)
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            colour = "white" if value > 0.6 * top else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", size=size, color=colour)
    return ax


def bars(
    scores: Any,
    *,
    names: Sequence[object] | None = None,
    top: int | None = 30,
    unit: str = "information",
    ax: Axes | None = None,
) -> Axes:
    """Draws the result of `regomi.scores` as bars, the highest first.

    Only the `top` highest are drawn, or all with `top=None`. `names` default to a pandas Series'
    index, and `unit` labels the axis.

    >>> import regomi
    >>> ax = regomi.plot.bars([0.1, 0.7, 0.3], names=["a", "b", "c"], top=2)
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['b', 'c']
    """
    values = np.asarray(scores, dtype=float)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"scores must hold one value for each column, not shape {values.shape}")
    if names is None and not callable(index := getattr(scores, "index", None)):
        names = index
    labels = _labels(names, len(values))
    limit = None if top is None else integer("top", top, at_least=1)
    order = np.argsort(-values, kind="stable")[:limit]
    count = len(order)

    height = min(1 + max(0.25 * min(count, 30), 0.12 * count), 26)
    ax = get_axes(ax, (5.5 + 0.075 * max(map(len, labels)), height))
    drawn = ax.barh(range(count), np.nan_to_num(values[order]), height=0.75)
    step, font = _fit_lines(count, _points(ax)[1])
    ax.set_yticks(range(0, count, step), [labels[i] for i in order[::step]], fontsize=font)
    if step == 1:
        texts = ["no estimate" if np.isnan(value) else f"{value:.3f}" for value in values[order]]
        ax.bar_label(drawn, texts, padding=3, fontsize=0.9 * font)
    ax.set_ylim(count - 0.4, -0.6)
    ax.margins(x=0.12)
    part = "" if count == len(values) else f" (top {count} of {len(values):,})"
    ax.set_xlabel(label(unit, 2 * LABEL_WIDTH) + part)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _labels(names: Sequence[object] | None, count: int) -> list[str]:
    labels = [label(name) for name in (range(count) if names is None else names)]
    if len(labels) != count:
        raise ValueError(f"names has {len(labels)} entries, for {count} columns")
    return labels


def _points(ax: Axes) -> tuple[float, float]:
    """The width and height of the Axes, in points."""
    box = ax.get_window_extent()
    return 72 * box.width / ax.figure.dpi, 72 * box.height / ax.figure.dpi


def _fit_lines(count: int, room: float) -> tuple[int, float]:
    """Every how-manieth of `count` names fits in `room` points, and at what font size."""
    size = room / count / _LINE_SPACING
    step = ceil(_SMALLEST_FONT / size)
    return step, min(size * step, _LARGEST_FONT)
