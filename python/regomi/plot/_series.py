"""Pictures of time series."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from regomi._options import real
from regomi.plot._axes import get_axes
from regomi.series import LaggedInfo

# With more lags than this, the markers shrink.
_ROOMY = 60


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
