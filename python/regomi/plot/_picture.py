"""How one column depends on another, in the picture that suits their kinds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regomi._input.options import Seed, checked, explained
from regomi._input.samples import read_together
from regomi._show.pictures import Boxes, Rates, Rows, Scatter, Shares, picture
from regomi._show.scales import Scale
from regomi._show.variables import Variable
from regomi.plot._axes import get_axes, label, name_in

_DOTS = 5_000
# An axis is as long as so many characters.
_ROOM = 44
_LEGEND_WIDTH = 24


@explained
def pair(x: Any, y: Any, *, ax: Axes | None = None, groups: Any = None, rng: Seed = 0) -> Axes:
    """Draws how `y` depends on `x`, as the report does for a target.

    A `y` of two values is a rate in each bin or label of `x`, with its 95% interval. A number
    against labels is boxes, and labels against labels are shares. Two numbers are a scatter plot,
    with the median and the middle half of `y`. Where `x` has lines, its gaps get one too.

    Parameters
    ----------
    x, y
        One column each.
    ax
        Where to draw. None makes a new figure.
    groups
        A label for each row. Rows of one group are not independent, which widens the intervals.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> regomi.plot.pair(x, np.where(x + noise > 0, "yes", "no")).get_xlabel()
    'rate of y = yes'
    """
    seed = checked({"rng": rng}).seed
    [[first, second, units]], is_batch = read_together({"x": x, "y": y, "groups": groups})
    if is_batch or len(first.sources) != 1 or len(second.sources) != 1 or units.sources[1:]:
        raise ValueError("x, y and groups must be one column each")
    feature = Variable(name_in(x, first), first.sources[0])
    target = Variable(name_in(y, second), second.sources[0], is_target=True)
    codes = Variable("", units.sources[0]).levels if units.sources else None
    found = picture(feature, target, Rows(groups=codes, seed=seed), with_gaps=True, dots=_DOTS)
    if isinstance(found, Scatter):
        return _scatter(found, get_axes(ax, (6, 4.8)))
    ax = get_axes(ax, (6.4, max(1.2 + 0.32 * len(found.labels), 2.8)))
    lines = np.arange(len(found.labels))
    if isinstance(found, Shares):
        _shares(found, ax)
    else:
        _rates_or_boxes(found, ax)
    ax.set_yticks(lines, [label(text) for text in found.labels])
    ax.set(ylim=(len(lines) - 0.5, -0.5), ylabel=label(found.x.name))
    return ax


def _set_axis(ax: Axes, side: str, scale: Scale, text: str) -> None:
    if scale.bend:
        getattr(ax, f"set_{side}scale")("function", functions=(scale.forward, scale.inverse))
    ticks, axis = scale.ticks(_ROOM), getattr(ax, f"{side}axis")
    axis.set_ticks([value for value, _ in ticks], [label(each) for _, each in ticks])
    axis.set_label_text(label(text, 80) + f" ({scale.note})" * bool(scale.note))
    ends = scale.forward(np.array([scale.low, scale.high]))
    ax.set(**{f"{side}lim": scale.inverse(ends + np.ptp(ends) * np.array([-0.03, 0.03]))})


def _rates_or_boxes(found: Rates | Boxes, ax: Axes) -> None:
    lines = np.arange(len(found.labels))
    if isinstance(found, Rates):
        ax.hlines(lines, found.low, found.high)
        ax.scatter(found.rates, lines, zorder=3)
    else:
        low, first, median, third, high = found.boxes.T
        ax.hlines(lines, low, high)
        ax.barh(lines, third - first, 0.6, first, color="#9dc0e2", zorder=2)
        ax.vlines(median, lines - 0.35, lines + 0.35, color="#0d3c70", linewidth=2, zorder=3)
    ax.axvline(found.base, color="C1", linestyle="--", linewidth=1)
    _set_axis(ax, "x", found.scale, found.subject if isinstance(found, Rates) else found.y.name)


def _shares(found: Shares, ax: Axes) -> None:
    starts, lines = found.shares.cumsum(axis=1) - found.shares, np.arange(len(found.labels))
    bars = [
        ax.barh(lines, found.shares[:, at], 0.8, starts[:, at], color=colour)
        for at, colour in enumerate(found.colours)
    ]
    texts = [label(text, _LEGEND_WIDTH) for text in found.classes]
    ax.legend(bars, texts, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xlim=(0, 1), xlabel=f"shares of {label(found.y.name)}")
    ax.xaxis.set_major_formatter("{x:.0%}")


def _scatter(found: Scatter, ax: Axes) -> Axes:
    middles, first, median, third = found.trend
    size = float(np.clip(6_000 / found.dots.shape[1], 3, 16))
    ax.scatter(found.dots[0], found.dots[1], s=size, alpha=0.5, linewidths=0)
    ax.fill_between(middles, first, third, color="C1", alpha=0.2, linewidth=0)
    ax.plot(middles, median, color="C1")
    _set_axis(ax, "x", found.across, found.x.name)
    _set_axis(ax, "y", found.up, found.y.name)
    return ax
