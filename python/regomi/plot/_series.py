"""Pictures of time series."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from regomi._input.options import real
from regomi.plot._axes import get_axes, label
from regomi.series import LaggedInfo

# With more lags than this, the markers shrink.
_ROOMY = 60
# With more arrows than this, their lags are left out. With more series, names lie along the radius.
_LEGIBLE_ARROWS = 30
_LEVEL_NAMES = 16
_BEND = 0.15


def lags(found: LaggedInfo, *, threshold: float = 0.01, ax: Axes | None = None) -> Axes:
    """Draws the result of `regomi.series.lagged_info`: information against lag.

    A lag's marker is filled if its p-value is at most `threshold`. A sequence of orders gives a
    line for each.

    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> found = regomi.series.lagged_info(x, np.roll(x, 2) + noise, range(-5, 6))
    >>> regomi.plot.lags(found).get_ylabel()
    'information (nats)'
    """
    if not isinstance(found, LaggedInfo):
        raise TypeError(f"found must be a result of lagged_info, not {type(found).__name__}")
    threshold = real("threshold", threshold, above=0, at_most=1)
    order = np.argsort(found.lags)
    steps, clear = found.lags[order], found.pvalues[order] <= threshold
    size = max(5 * min(1, _ROOMY / len(steps)), 2)

    ax = get_axes(ax, (6.5, 3.8))
    for at, values in enumerate(found.values[order].reshape(len(steps), -1).T):
        [line] = ax.plot(steps, values, linewidth=1)
        colour = line.get_color()
        for shown, face, sign in (clear, colour, "≤"), (~clear, "white", ">"):
            name = f"p {sign} {threshold:g}" if at == 0 and shown.any() else None
            ax.plot(steps[shown], values[shown], "o", ms=size, mec=colour, mfc=face, label=name)
    if steps[0] < 0 < steps[-1]:
        ax.axvline(0, color="0.8", linewidth=1, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.set_xlabel("lag (rows by which x leads y)")
    ax.set_ylabel("score" if found.unit == "score" else f"information ({found.unit})")
    ax.update_datalim([(steps[0], 0)])
    ax.autoscale_view()
    ax.legend(frameon=False)
    return ax


def network(links: Any, *, names: Sequence[object] | None = None, ax: Axes | None = None) -> Axes:
    """Draws the result of `regomi.series.network`: the series in a ring, with arrows.

    An arrow's width follows its links' information, and its label has their lags. A link within
    the step whose direction is not known is a dashed line. A series is filled if its own past tells
    about it. `names` lists the series to draw, in order.

    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> links = regomi.series.network(np.c_[x, np.roll(x, 2) + noise])
    >>> len(regomi.plot.network(links).patches)
    1
    """
    try:
        columns = [np.asarray(links[key]).tolist() for key in ("source", "target", "lag", "info")]
    except (KeyError, TypeError, IndexError):
        raise TypeError("links must be a result of regomi.series.network") from None
    is_there = "directed" in getattr(links, "column_names", links)
    directed = np.asarray(links["directed"]).tolist() if is_there else repeat(True)
    arrows: dict[tuple[Any, Any, bool], dict[int, float]] = defaultdict(dict)
    for source, target, lag, info, is_directed in zip(*columns, directed, strict=False):
        arrows[source, target, is_directed][lag] = info
    if names is None:
        names = sorted({*columns[0], *columns[1]}, key=lambda name: (str(type(name)), name))
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / max(len(names), 1)
    places = dict(zip(names, np.c_[np.cos(angles), np.sin(angles)], strict=True))
    between = {
        pair: found
        for pair, found in arrows.items()
        if pair[0] != pair[1] and pair[0] in places and pair[1] in places
    }

    ax = get_axes(ax, (min(6 + len(names) / 15, 16),) * 2)
    size = min(14, 500 / max(len(names), 1))
    for (name, place), angle in zip(places.items(), angles, strict=False):
        face = "0.25" if (name, name, True) in arrows else "white"
        ax.plot(*place, "o", ms=size, mec="0.25", mfc=face)
        _name_node(ax, label(name, 24), place, angle, size, is_level=len(names) <= _LEVEL_NAMES)
    strongest = max((sum(found.values()) for found in between.values()), default=0) or 1
    for (source, target, is_directed), found in between.items():
        start, end, share = places[source], places[target], (sum(found.values()) / strongest) ** 0.5
        style: dict[str, Any] = {
            "lw": 0.6 + 2.6 * share,
            "alpha": 0.45 + 0.5 * share,
            "color": "C0",
        }
        style |= {"shrinkA": size * 0.7, "shrinkB": size * 0.7, "mutation_scale": 13}
        style |= {"arrowstyle": "-|>"} if is_directed else {"arrowstyle": "-", "linestyle": "--"}
        bend = _BEND * is_directed
        ax.add_patch(FancyArrowPatch(start, end, connectionstyle=f"arc3,rad={bend}", **style))
        if len(between) <= _LEGIBLE_ARROWS:
            # The point three fifths along the arc, since arrows cross most at their middles.
            across = bend * (end - start)[::-1] * [1, -1]
            x, y = 0.4 * start + 0.6 * end + 0.48 * across
            text, box = ", ".join(map(str, sorted(found))), {"fc": "white", "ec": "none", "pad": 1}
            ax.text(x, y, text, ha="center", va="center", fontsize=8, bbox=box, zorder=3)
    ax.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect="equal")
    ax.set_axis_off()
    key = "Numbers are lags. " * (0 < len(between) <= _LEGIBLE_ARROWS)
    key += "A dashed link has no known direction.\n" * any(not pair[2] for pair in between)
    key += "A filled series follows its own past." if arrows else "No links were found."
    ax.text(0.5, 0, key, transform=ax.transAxes, ha="center", va="bottom", fontsize=8, color="0.4")
    return ax


def _name_node(
    ax: Axes, text: str, place: Any, angle: float, size: float, *, is_level: bool
) -> None:
    side = "left" if place[0] > -1e-9 else "right"
    ax.annotate(
        text,
        place,
        xytext=(size / 2 + 7) * place,
        textcoords="offset points",
        ha="center" if is_level and abs(place[0]) < 0.1 else side,
        va="center",
        rotation=0 if is_level else np.degrees(angle) + 180 * (side == "right"),
        rotation_mode="anchor",
        fontsize=10 if is_level else min(9, 1.4 * size),
    )
