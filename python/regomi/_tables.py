"""Information for many pairs of columns at once."""

from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from regomi import _core
from regomi._input.copies import without_copies
from regomi._input.options import (
    Floats,
    GraphName,
    Method,
    NanPolicy,
    Options,
    Orders,
    Ranks,
    Report,
    Seed,
    checked,
    explained,
)
from regomi._input.questions import Asked, Question, ask
from regomi._input.samples import MATRIX_LIMIT, NO_LIMIT
from regomi._run.executor import run_blocks
from regomi._run.progress import reporting

# A task for an executor holds about this many bytes of columns, and between these numbers of them.
# It ranks each again, which costs about half of what a pair does.
_TASK_BYTES = 8_000_000
_TASK_COLUMNS = (8, 64)


@explained
def pairwise(
    table: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    executor: Executor | None = None,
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
) -> Any:
    """`mutual_info` of every pair of columns, each on the rows that are complete for it.

    Parameters
    ----------
    table
        An array or data frame of shape (n, d), or a batch of shape (batch, n, d).
    given
        A column or set to hold fixed in every pair, or names in `table`.

    Returns
    -------
    A symmetric d by d matrix: a frame for a frame, otherwise an array. The diagonal is NaN, or 1
    with `normalize`. A pair with too few complete rows is NaN. A sequence of orders adds a last
    axis, and always gives an array.

    Examples
    --------
    >>> import numpy as np, pandas as pd, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 5_000))
    >>> table = pd.DataFrame({"x": x, "square": x**2, "noise": noise})
    >>> regomi.pairwise(table, normalize=True).round(1)
              x  square  noise
    x       1.0     1.0    0.0
    square  1.0     1.0    0.0
    noise   0.0     0.0    1.0
    """
    options = checked(locals())
    asked = ask({"table": table}, given, groups, MATRIX_LIMIT, weights)
    found = []
    for cells in matrices(asked, options, executor, progress):
        if options.normalize:
            cells[np.diag_indices(len(cells))] = 1
        found.append(options.finish(cells))
    return np.array(found) if asked.is_batch else asked.firsts[0].like_matrix(found[0])


@explained
def scores(
    table: Any,
    target: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    executor: Executor | None = None,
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
) -> Any:
    """`mutual_info` of each column of `table` with the column `target`.

    A gap in a column is a value of its own, unless `nan_policy` says otherwise.

    Parameters
    ----------
    table
        An array, a data frame or a SciPy sparse matrix of shape (n, d), or a batch.
    target
        A column, or its name in `table`. A batch needs one of shape (batch, n, 1).
    given
        A column or set to hold fixed, or names in `table`.

    Returns
    -------
    One value for each column: a series for a frame, otherwise an array. A column with too few
    complete rows gets NaN. A sequence of orders adds a last axis.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> features = np.random.default_rng(0).normal(size=(5_000, 3))
    >>> label = np.where(abs(features[:, 1]) > 0.6745, "far", "near")
    >>> regomi.scores(features, label, base=2).round(1)
    array([0., 1., 0.])
    """
    options = checked(locals())
    asked = ask({"table": table, "target": target}, given, groups, NO_LIMIT, weights)
    values = [options.finish(cells[:, 0]) for cells in matrices(asked, options, executor, progress)]
    if asked.is_batch:
        return np.array(values)
    name = "score" if options.normalize else "info"
    return asked.firsts[0].like_scores(values[0], name, options.orders)


def matrices(
    asked: Asked, options: Options, executor: Executor | None, progress: bool | Report
) -> list[Floats]:
    """The core's matrix for each table. With no target, it is square."""
    features = any(question.y for question in asked.questions)
    with reporting(progress, "pairs") as report:
        if executor is None:
            return _core.pairs(asked.questions, features, options, options.runner(report))
        return [
            _by_blocks(without_copies(question, options), table.rows, options, executor, report)
            for question, table in zip(asked.questions, asked.firsts, strict=True)
        ]


def _by_blocks(
    question: Question, rows: int, options: Options, executor: Executor, report: Report | None
) -> Floats:
    """Sends out tasks that each hold only some columns of the table."""
    left, right = question.x, question.y
    size = int(np.clip(_TASK_BYTES // max(8 * rows, 1), *_TASK_COLUMNS))
    step = size if right else size // 2
    spans = [slice(start, start + step) for start in range(0, len(left), step)]
    blocks = (
        [(a, slice(1)) for a in spans] if right else list(combinations_with_replacement(spans, 2))
    )

    def tasks() -> Iterator[tuple[int, tuple[Any, ...]]]:
        for at, (a, b) in enumerate(blocks):
            others = right or ([] if a == b else left[b])
            yield at, (question._replace(x=left[a], y=others), bool(right), options)

    cells = np.empty((len(left), len(right or left), len(options.orders)))
    for done, (at, block) in enumerate(run_blocks(executor, _block, tasks()), start=1):
        a, b = blocks[at]
        cells[a, b] = block
        if not right:
            cells[b, a] = block.swapaxes(0, 1)
        if report:
            report(done, len(blocks))
    return cells


def _block(question: Question, features: bool, options: Options) -> Floats:
    return _core.pairs([question], features, options, options.runner())[0]
