"""Transfer entropy."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

import numpy as np

from regomi import _core
from regomi._inference import ASIDE, Significance
from regomi._input.options import (
    GraphName,
    Method,
    NanPolicy,
    Orders,
    Ranks,
    Report,
    Seed,
    checked,
    choice,
    confidence,
    explained,
    integer,
    resamples,
)
from regomi._input.samples import GRAPH_LIMIT, MAX_ROWS
from regomi._run.progress import reporting
from regomi.series._recording import read


@dataclass(frozen=True)
class TransferEntropy(Significance):
    """A transfer entropy and its p-value, which unpack, and how they were found."""

    low: Any = field(default=None, metadata=ASIDE)
    high: Any = field(default=None, metadata=ASIDE)
    """With `low`, the ends of the confidence interval."""
    history: tuple[int, ...] = field(default=(), metadata=ASIDE)
    """The lags of the target that were held fixed."""
    cycles: tuple[float, ...] = field(default=(), metadata=ASIDE)
    """The periods, in steps, of the cycles whose phase was held fixed."""
    trend: bool = field(default=False, metadata=ASIDE)
    """Whether the time itself was held fixed, because a series drifts."""


@explained
def transfer_entropy(
    source: Any,
    target: Any,
    *,
    lag: int = 1,
    history: int | Iterable[int] | Literal["auto"] = "auto",
    source_history: int | Iterable[int] = 1,
    given: Any = None,
    groups: Any = None,
    level: float = 0.95,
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
) -> TransferEntropy:
    """What the source's past says about the target, beyond what the target's own past does.

    This is I(source[t - lag]; target[t] | target[t - 1], ..., target[t - history]), after
    Schreiber, "Measuring information transfer", 2000. Trends, cycles and responses that each trial
    evokes are held fixed too, so they make no transfer.

    Parameters
    ----------
    source, target
        Each a column or a set of columns, with one row for each step of time.
    lag
        How many steps the source leads by.
    history
        How many of the target's last values are held fixed, or their lags, such as [1, 2, 24].
        "auto" searches the last 10, or to one step beyond the source's farthest lag, and keeps
        only the first few if more would reconstruct the source. If the target remembers more than
        is held, a source that only echoes its older past shows as a transfer.
    source_history
        How many of the source's values are taken together, from `lag` back; or their lags, in place
        of `lag`.
    given
        Other series, which are held fixed at every lag from 1 to the farthest of either past.
    groups
        Each row's trial. No lag crosses from one to the next.
    level
        How often the interval should hold the truth.
    n_resamples
        The number of resamples in the test. 0 gives a p-value of NaN.

    Returns
    -------
    `statistic`, the estimate, and `pvalue`. Beside them are the interval's `low` and `high`, the
    number of rows `n`, and what was held fixed: `history`, `cycles` and `trend`.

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
    options = checked(locals())
    lag, count = integer("lag", lag, at_least=1), resamples(n_resamples)
    asked = count, confidence(level)
    if lag > 1 and np.iterable(source_history):
        raise ValueError("a sequence in source_history holds the lags themselves: leave out lag")
    is_auto = isinstance(history, str) and choice("history", history, ["auto"])
    lags = (
        _lags("source_history", source_history, lag),
        [] if is_auto else _lags("history", history),
    )
    question, trials, _ = read({"source": source, "the target": target}, given, groups)
    with reporting(progress, "resamples") as report:
        runner = options.runner(report)
        found = _core.transfer_entropy(question, trials, lags, asked, options, runner)
    measures, lost, (lags_held, cycles, trend) = found
    statistic, low, high = (options.of(measure, False) for measure in measures)
    return TransferEntropy(
        statistic,
        float(measures[0].pvalue[0]),
        int(measures[0].n[0]),
        power_lost=lost,
        low=low,
        high=high,
        history=tuple(lags_held),
        cycles=tuple(cycles),
        trend=trend,
    )


def _lags(name: str, wanted: Any, first: int = 1) -> list[int]:
    most = GRAPH_LIMIT[0]
    if not np.iterable(wanted) or isinstance(wanted, str):
        return list(range(first, first + integer(name, wanted, at_least=1, at_most=most)))
    lags = [
        integer(f"a lag in {name}", lag, at_least=1, at_most=MAX_ROWS)
        for lag in islice(wanted, most + 1)
    ]
    if not 1 <= len(lags) <= most:
        raise ValueError(f"{name} must hold from 1 to {most} lags")
    return sorted(set(lags))
