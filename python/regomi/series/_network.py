"""The links among many series."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
from regomi.series._recording import read

_Links = dict[str, NDArray[Any]]


@explained
def network(
    table: Any,
    *,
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
    """For each series, the past values of itself and of the others that tell about it.

    They are chosen by the search of `regomi.select`, with trends, cycles and evoked responses held
    fixed. A series that acts only through another of the table gets no link.

    Parameters
    ----------
    table
        An array or data frame of shape (steps, series).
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
    level = real("level", level, above=0, at_most=1)
    question, trials, first = read({"table": table}, None, groups, time)
    names, shared = first.names(), (question, trials, max_lag, level, options)
    with reporting(progress, "series") as report:
        if executor is None:
            parts = [_links(list(range(len(names))), *shared, report)]
        else:
            # Each task holds the whole table, so they are few.
            blocks = np.array_split(np.arange(len(names)), min(len(names), MAX_IN_FLIGHT))
            tasks = ((at, (block.tolist(), *shared)) for at, block in enumerate(blocks))
            parts = []
            for _, part in run_blocks(executor, _links, tasks):
                parts.append(part)
                if report:
                    report(len(parts), len(blocks))
    links = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    order = np.lexsort(
        [links[key] for key in ("lag", "source", "target", "pvalue")] + [-links["info"]]
    )
    links |= {key: names[links[key]] for key in ("source", "target")}
    links["info"] = options.in_unit(links["info"][:, None])
    return first.like_rows({key: values[order] for key, values in links.items()})


def _links(
    targets: list[int],
    question: Question,
    trials: list[int],
    max_lag: int,
    level: float,
    options: Options,
    report: Report | None = None,
) -> _Links:
    runner = options.runner(report)
    found = _core.network(question, trials, targets, (max_lag, level), options, runner)
    kinds = {"source": int, "target": int, "lag": int, "info": float, "pvalue": float}
    return {key: np.array([link[key] for link in found], kind) for key, kind in kinds.items()}
