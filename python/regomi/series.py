"""Information between time series, in which a row's neighbours are no independent evidence.

Rows are equal steps of time, in order. A step without a value must be there, as a missing value.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._columns import Column
from regomi._inference import Significance, resamples
from regomi._inputs import MAX_ROWS, read_together
from regomi._options import InfoKeywords, Report, integer, parse
from regomi._progress import reporting

__all__ = ["LaggedInfo", "lagged_info", "transfer_entropy"]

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


def lagged_info(
    x: Any,
    y: Any,
    lags: int | Iterable[int],
    *,
    n_resamples: int = 999,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> LaggedInfo:
    """The information between x[t - lag] and y[t], with a p-value, at each lag.

    Smooth series are thinned until rows that are close in time no longer pass for dependence, and
    what shifted copies of them still show is taken off. The p-values compare each lag with shifts
    of `x`, and leave out any slow drift.

    Parameters
    ----------
    x, y
        Each a column or a group of columns, with one row for each step of time.
    lags
        One lag or several, in rows. At a negative lag, `y` leads.
    n_resamples
        The number of shifts, which all lags share. A series of n rows has only n - 1.
    progress, **keywords
        As for `mutual_info`.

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
    options = parse("lagged_info", keywords, InfoKeywords)
    count, series = resamples(n_resamples), _read({"x": x, "y": y})
    steps = [
        integer("a lag", lag, at_least=-MAX_ROWS, at_most=MAX_ROWS)
        for lag in islice(lags if np.iterable(lags) else [lags], _MAX_LAGS + 1)
    ]
    if not 1 <= len(steps) <= _MAX_LAGS:
        raise ValueError(f"lags must hold from 1 to {_MAX_LAGS} lags")
    with reporting(progress, "shifts and lags") as report:
        runner = options.runner(report)
        rows, stride, baseline = _core.lagged_info(series, steps, count, options, runner)
    baseline /= options.nats_per_unit
    base = keywords.get("base")
    unit = {None: "nats", 2.0: "bits"}.get(base, f"base {base}")
    return LaggedInfo(
        lags=np.array(steps, np.int64),
        values=options.finish(rows[:, :-1]),
        pvalues=rows[:, -1],
        stride=stride,
        baseline=baseline if options.many_orders else float(baseline[0]),
        unit="score" if options.normalize else unit,
    )


def transfer_entropy(
    source: Any,
    target: Any,
    *,
    lag: int = 1,
    history: int = 1,
    n_resamples: int = 999,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> Significance:
    """What the source's past says about the target, beyond what the target's own past does.

    This is I(source[t - lag]; target[t] | target[t - 1], ..., target[t - history]), after
    Schreiber, "Measuring information transfer", 2000. Smooth series are treated as in
    `lagged_info`.

    Parameters
    ----------
    source, target
        Each a column or a group of columns, with one row for each step of time.
    lag
        How many rows the source leads by.
    history
        How many of the target's last values are held fixed. If it remembers more than these, a
        source that only echoes the target's older past shows as a transfer.
    n_resamples
        The number of shifts of the source, and of shuffles among rows with like histories. The
        p-value is the larger of the two.
    progress, **keywords
        As for `mutual_info`.

    Returns
    -------
    `statistic`, the estimate, and `pvalue`.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    >>> y = np.roll(x, 1) + noise
    >>> regomi.series.transfer_entropy(x, y).pvalue
    0.001
    >>> round(regomi.series.transfer_entropy(y, x).statistic, 1)
    0.0
    """
    options = parse("transfer_entropy", keywords, InfoKeywords)
    lag, history = integer("lag", lag, at_least=1), integer("history", history, at_least=1)
    count, series = resamples(n_resamples), _read({"source": source, "target": target})
    with reporting(progress, "resamples") as report:
        runner = options.runner(report)
        [row], _, _ = _core.transfer_entropy(series, lag, history, count, options, runner)
    return Significance(options.finish(row[:-1]), float(row[-1]))


def _read(arguments: dict[str, Any]) -> list[list[Column]]:
    samples, is_batch = read_together(arguments)
    if is_batch:
        raise ValueError(f"{' and '.join(arguments)} must have 1 or 2 dimensions, not 3")
    return [part.columns() for part in samples[0]]
