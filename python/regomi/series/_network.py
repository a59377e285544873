"""The links among many series."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from regomi import _core
from regomi._input.options import (
    NanPolicy,
    Options,
    Report,
    Seed,
    checked,
    explained,
    integer,
    real,
)
from regomi._input.questions import Question
from regomi._input.samples import MAX_ROWS
from regomi._run.executor import MAX_IN_FLIGHT, run_blocks
from regomi._run.progress import reporting
from regomi.series._recording import read, stacked

_KINDS = {
    "source": int,
    "target": int,
    "lag": int,
    "info": float,
    "pvalue": float,
    "directed": bool,
}


@explained
def network(
    table: Any,
    *,
    min_lag: int = 0,
    max_lag: int = 5,
    level: float = 0.05,
    groups: Any = None,
    time: Any = None,
    executor: Executor | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Any:
    """For each series, the past and present values of the others that tell about it, and its own.

    Trends, cycles and evoked responses are held fixed. A series that acts only through another of
    the table gets no link.

    Parameters
    ----------
    table
        An array or data frame of shape (steps, series), or an array or xarray of shape (trials,
        steps, series).
    min_lag
        The fewest steps by which a source may lead. With 0, links within a step are sought too.
        Above 1, the shorter lags from 1 on are still held fixed, but not listed.
    max_lag
        The most steps by which a source may lead.
    level
        The chance of any false link in the whole table.
    groups
        Each row's trial, or that column's name. No lag crosses from one to the next.
    time
        Each row's time, or that column's name. None reads a pandas time index, and False takes each
        row as one step.

    Returns
    -------
    One row for each link, the strongest first: a frame for a frame, and otherwise a dict of arrays.
    `source` and `target` are names or positions, and `lag` is in steps. `info` is what the link
    adds to the target's other links. `pvalue` allows for all the links that were possible.
    `directed` is false for a link within the step whose direction the data does not settle.

    Examples
    --------
    >>> import numpy as np, pandas as pd, regomi
    >>> rain, a, b = np.random.default_rng(0).normal(size=(3, 2_000))
    >>> river = np.roll(rain, 2) + a
    >>> table = pd.DataFrame({"rain": rain, "river": river, "lake": np.roll(river, 1) + b})
    >>> regomi.series.network(table)[["source", "target", "lag"]]
      source target  lag
    0  river   lake    1
    1   rain  river    2
    """
    options = checked(locals())
    max_lag = integer("max_lag", max_lag, at_least=1, at_most=MAX_ROWS)
    min_lag = integer("min_lag", min_lag, at_least=0, at_most=max_lag)
    search = (min_lag, max_lag), real("level", level, above=0, at_most=1)
    table, groups, time = stacked(table, groups, time)
    question, trials, first = read({"table": table}, None, groups, time)
    names, suspects = first.names(), None
    with reporting(progress, "steps") as report:
        if executor is not None:
            # Each task holds the whole table, so they are few.
            blocks = np.array_split(np.arange(len(names)), min(len(names), MAX_IN_FLIGHT))
            tasks = enumerate((question, trials, search, at.tolist(), options) for at in blocks)
            parts = {}
            for at, part in run_blocks(executor, _suspects, tasks):
                parts[at] = part
                if report:
                    report(len(parts), len(blocks))
            suspects, report = [own for at in sorted(parts) for own in parts[at]], None
        found = _core.network(question, trials, search, suspects, options, options.runner(report))
    links: dict[str, Any] = {
        key: np.array([link[key] for link in found], kind) for key, kind in _KINDS.items()
    }
    order = np.lexsort(
        [links[key] for key in ("lag", "source", "target", "pvalue")] + [-links["info"]]
    )
    links |= {key: names[links[key]] for key in ("source", "target")}
    links["info"] = options.in_unit(links["info"][:, None])
    return first.like_rows({key: values[order] for key, values in links.items()})


def _suspects(
    question: Question, trials: list[int], search: Any, targets: list[int], options: Options
) -> list[list[tuple[int, int]]]:
    return _core.suspects(question, trials, search, targets, options, options.runner())
