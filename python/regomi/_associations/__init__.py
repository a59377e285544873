"""A table's pairs as rows, the strongest first."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from regomi import _core
from regomi._associations.serial import allow_for_memory, ask_in_time
from regomi._associations.shapes import shapes
from regomi._associations.wide import is_wide, likeliest
from regomi._input.options import (
    GraphName,
    Method,
    NanPolicy,
    Ranks,
    Report,
    Seed,
    checked,
    explained,
    integer,
)
from regomi._input.samples import MATRIX_LIMIT, NO_LIMIT, WIDE_LIMIT
from regomi._run.progress import reporting


@explained
def associations(
    table: Any,
    target: Any = None,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    top: int | None = None,
    time: Any = None,
    executor: Executor | None = None,
    alpha: float = 1.0,
    graph: GraphName = "knn",
    k: Ranks = None,
    keep: float | None = None,
    method: Method = "calibrated",
    clip: bool = True,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Any:
    """Every pair of columns, or each column against a target, with its strength and its p-value.

    It is `pairwise` or `scores`, in nats and as a score, and `pairwise_test`, all from one pass.

    Parameters
    ----------
    table
        An array or data frame of shape (n, d).
    target
        A column, or its name in `table`. None takes every pair.
    given
        A column or set to hold fixed in every pair, or names in `table`.
    top
        Keep only so many rows. A wide table's pairs are then screened, and only the likeliest are
        estimated, unless there is a `target`, `given`, `groups` or `weights`. It may then
        have 200,000 columns.
    executor
        Runs blocks of that screen elsewhere, such as on a cluster, with the same result.
    time
        Each row's time, or that column's name. The p-values then allow for the memory of both
        columns. None does so for a frame with an ordered time index, and False never.
    alpha
        The Rényi order, above 0 and at most 100; 1 is Shannon's. Conditions and labels need 1.

    Returns
    -------
    One row for each pair, the highest score first: a frame for a frame, and otherwise a dict of
    arrays. `x` and `y` are the columns' names or positions; `info` and `score` are what
    `mutual_info` gives without and with `normalize`; `n` counts the rows that were used; `pvalue`
    is in closed form, and `adjusted` allows for all the pairs, after Benjamini and Hochberg.

    `shape` is "rising", "falling", "curved", "spread" or "by label", and empty where `adjusted` is
    above 0.05. It is "gaps", "equal values" or "recurring values" where those carry most of the
    information. `plain_score` is then the score without them, and otherwise NaN. It is "through
    time", whatever the p-value, where both columns follow a trend or the same cycle, and nothing is
    left given that.

    Examples
    --------
    >>> import numpy as np, pandas as pd, regomi
    >>> x, a, b = np.random.default_rng(0).normal(size=(3, 2_000))
    >>> table = pd.DataFrame({"x": x, "noise": a, "bowl": x**2 + 0.5 * b})
    >>> regomi.associations(table, "bowl")[["x", "y", "score", "n", "shape"]].round(1)
           x     y  score     n   shape
    0      x  bowl    0.9  2000  curved
    1  noise  bowl    0.0  2000
    """
    options = checked(locals())
    if options.many_orders:
        raise ValueError("associations takes one order alpha; pairwise_test takes several")
    count = None if top is None else integer("top", top, at_least=1)
    sides = {"table": table} if target is None else {"table": table, "target": target}
    may_screen = count is not None and all(own is None for own in (target, given, groups, weights))
    limit = WIDE_LIMIT if may_screen else MATRIX_LIMIT if target is None else NO_LIMIT
    asked, rows = ask_in_time(sides, given, groups, limit, weights, time)
    [question], names = asked.questions, asked.firsts[0].names()
    width = len(names)
    if count is not None and may_screen and is_wide(width, count):
        pairs, found = likeliest(question, count, options, executor, progress)
        (x, y), cells = pairs.T, np.arange(len(pairs))
    else:
        with reporting(progress, "pairs") as report:
            runner = options.runner(report)
            [found] = _core.pair_tests([question], target is not None, options, runner)
        if target is None:
            x, y = np.triu_indices(width, 1)
            cells = x * width + y
        else:
            x = cells = np.arange(width)
            y = np.zeros_like(x)
    info, score = options.in_unit(found.info[cells]), found.score[cells, 0]
    order = np.lexsort((-info, -score))[:count]
    tests = {name: getattr(found, name)[cells] for name in ("n", "pvalue", "adjusted")}
    through_time = np.zeros(len(x), bool)
    if rows is not None:
        places = x if target is not None else x * width + y
        tests["pvalue"], tests["adjusted"], through_time = allow_for_memory(
            question, rows, places, tests["pvalue"], options
        )
    if target is None:
        # A pair that the screen passed over counts as a test with a p-value of 1.
        share = len(cells) / max(width * (width - 1) // 2, 1)
        tests["adjusted"], y_names = np.minimum(tests["adjusted"] / (share or 1), 1), names[y]
    else:
        y_names = np.full(width, name_of_target(target, asked.seconds[0].labels), object)
    columns = {"x": names[x], "y": y_names, "info": info, "score": score, **tests}
    kept = {name: values[order] for name, values in columns.items()}
    kept |= shapes(
        asked, x[order], y[order], found.info[cells[order], 0], kept["adjusted"], options
    )
    kept["shape"][through_time[order] & np.isnan(kept["plain_score"])] = "through time"
    return asked.firsts[0].like_rows(kept)


def name_of_target(target: Any, labels: Any) -> Any:
    name = getattr(target, "name", None) if labels is None else labels[0]
    return "target" if name is None or name == "" else name
