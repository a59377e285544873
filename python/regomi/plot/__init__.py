"""Pictures of dependence. Each function takes `ax=` and returns the Axes."""

from regomi._run.extras import needs_extra

with needs_extra("plot"):
    from regomi.plot._explain import importance, interaction
    from regomi.plot._graphs import graph, length_curve
    from regomi.plot._images import overlay
    from regomi.plot._pair import copula, orders
    from regomi.plot._picture import pair
    from regomi.plot._selection import gains
    from regomi.plot._series import lags, network
    from regomi.plot._tables import bars, heatmap

__all__ = [
    "bars",
    "copula",
    "gains",
    "graph",
    "heatmap",
    "importance",
    "interaction",
    "lags",
    "length_curve",
    "network",
    "orders",
    "overlay",
    "pair",
]
