"""The picture of a selection."""

import numpy as np
from matplotlib.axes import Axes

from regomi._input.options import integer
from regomi._select import Selection
from regomi.plot._axes import get_axes, label


def gains(found: Selection, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """Draws the result of `regomi.select`: the information as features are added.

    Each of the first `top` features has a bar. Its dark end is the feature's gain, and the rest is
    what those above it held.

    >>> import numpy as np, regomi
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> ax = regomi.plot.gains(regomi.select(X[:, :3], 2 * X[:, 2] + X[:, 0] + X[:, 3]))
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['2', '0']
    """
    if not isinstance(found, Selection):
        raise TypeError(f"found must be a result of select, not {type(found).__name__}")
    shown = found.gains[: integer("top", top, at_least=1)]
    count, before = len(shown), np.cumsum(shown) - shown
    labels = [label(name) for name in found.features[:count]]

    size = 5.5 + 0.075 * max(map(len, labels), default=0), min(1.2 + 0.25 * count, 26)
    ax = get_axes(ax, size)
    ax.barh(range(count), before, height=0.75, color="0.88")
    drawn = ax.barh(range(count), shown, left=before, height=0.75, color="C0")
    ax.bar_label(drawn, [f"+{gain:.3f}" for gain in shown], padding=3, fontsize="small")
    if not count:
        ax.text(0.5, 0.5, "no feature was chosen", ha="center", va="center", transform=ax.transAxes)
    ax.set_yticks(range(count), labels)
    ax.set_ylim(count - 0.4, -0.6)
    ax.set_xlim(0, 1.15 * found.information or 1)
    part = "" if count == len(found.gains) else f", the first {count} of {len(found.gains):,}"
    ax.set_xlabel(f"information as features are added ({found.unit}){part}")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
