"""Information against lag."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.options import (
    GraphName,
    Method,
    NanPolicy,
    Orders,
    Ranks,
    Report,
    Seed,
    checked,
    explained,
    integer,
    resamples,
)
from regomi._input.samples import MAX_ROWS
from regomi._run.progress import reporting
from regomi.series._recording import read

_MAX_LAGS = 100_000


@dataclass(frozen=True)
class LaggedInfo:
    """Information against lag. Lag L pairs x[t - L] with y[t], so at a positive lag x leads."""

    lags: NDArray[np.int64]
    values: NDArray[np.float64]
    pvalues: NDArray[np.float64]
    """For each lag by itself, with no adjustment for the number of lags."""
    stride: int
    """Each estimate is a mean over samples that take every so many rows."""
    baseline: Any
    """The information that shifted copies of the series still show, which `values` leave out."""
    unit: str
    """What `values` are in."""


@explained
def lagged_info(
    x: Any,
    y: Any,
    lags: int | Iterable[int],
    *,
    groups: Any = None,
    n_resamples: int = 999,
    alpha: float | Orders = 1.0,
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
    progress: bool | Report = False,
) -> LaggedInfo:
    """The information between x[t - lag] and y[t], with a p-value, at each lag.

    Smooth series are thinned until rows that are close in time no longer pass for dependence, and
    what shifted copies of them still show is taken off. The p-values compare each lag with shifts
    of `x`, and leave out any slow drift.

    A series against itself shows its memory. Nothing is taken off there, so its cycles stay, and a
    delay for an embedding can be read off the first minimum.

    Parameters
    ----------
    x, y
        Each a column or a set of columns, with one row for each step of time.
    lags
        One lag or several, in steps. At a negative lag, `y` leads.
    groups
        Each row's trial. No lag crosses from one to the next, and the test swaps whole trials.
    n_resamples
        The number of shifts, which all lags share. A series of n rows has only n - 1. 0 gives
        p-values of NaN.

    Returns
    -------
    `lags`, `values` and `pvalues`. A lag with too few complete pairs gets NaN. A sequence of orders
    adds a last axis to `values`.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 3_000))
    >>> found = regomi.series.lagged_info(x, np.roll(x, 2) + noise, range(5))
    >>> int(found.lags[found.values.argmax()]), float(found.pvalues[2])
    (2, 0.001)
    """
    options = checked(locals())
    count, (question, trials, _) = resamples(n_resamples), read({"x": x, "y": y}, None, groups)
    steps = [
        integer("a lag", lag, at_least=-MAX_ROWS, at_most=MAX_ROWS)
        for lag in islice(lags if np.iterable(lags) else [lags], _MAX_LAGS + 1)
    ]
    if not 1 <= len(steps) <= _MAX_LAGS:
        raise ValueError(f"lags must hold from 1 to {_MAX_LAGS} lags")
    with reporting(progress, "shifts and lags") as report:
        runner = options.runner(report)
        found, stride, baseline = _core.lagged_info(question, trials, steps, count, options, runner)
    return LaggedInfo(
        lags=np.array(steps, np.int64),
        values=options.of(found),
        pvalues=found.pvalue,
        stride=stride,
        baseline=options.in_unit(baseline),
        unit=options.unit,
    )
