"""Information for many pairs of columns at once."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import combinations_with_replacement
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._columns import Column
from regomi._executor import run_blocks
from regomi._inputs import MATRIX_LIMIT, NO_LIMIT, Sample, read_together
from regomi._options import InfoKeywords, Options, Report, parse
from regomi._progress import reporting

_Columns = Sequence[Column]

# A task for an executor holds about this many bytes of columns, and between these numbers of them.
# It ranks each again, which costs about half of what a pair does.
_TASK_BYTES = 8_000_000
_TASK_COLUMNS = (8, 64)


def pairwise(
    table: Any,
    *,
    given: Any = None,
    executor: Executor | None = None,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> Any:
    """`mutual_info` of every pair of columns, each on the rows that are complete for it.

    Parameters
    ----------
    table
        An array or data frame of shape (n, d), or a batch of shape (batch, n, d).
    given
        A column or group to hold fixed in every pair.
    executor
        Runs blocks of pairs elsewhere, such as on a cluster, with the same result.
    progress, **keywords
        See "Keywords" in the reference.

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
    options = parse("pairwise", keywords, InfoKeywords)
    samples, is_batch = read_together({"table": table, "given": given}, MATRIX_LIMIT)
    matrices = []
    for cells in _cells([(table, None, z) for table, z in samples], options, executor, progress):
        if options.normalize:
            cells[np.diag_indices(len(cells))] = 1
        matrices.append(options.finish(cells))
    return np.array(matrices) if is_batch else samples[0][0].like_matrix(matrices[0])


def scores(
    table: Any,
    target: Any,
    *,
    given: Any = None,
    executor: Executor | None = None,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> Any:
    """`mutual_info` of each column of `table` with the column `target`.

    The other parameters are those of `pairwise`. A batch needs a target of shape (batch, n, 1).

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
    options = parse("scores", keywords, InfoKeywords)
    samples, is_batch = read_together({"table": table, "target": target, "given": given}, NO_LIMIT)
    values = [options.finish(cells[:, 0]) for cells in _cells(samples, options, executor, progress)]
    if is_batch:
        return np.array(values)
    name = "score" if options.normalize else "info"
    return samples[0][0].like_scores(values[0], name, options.orders)


def _cells(
    samples: Sequence[Sequence[Sample | None]],
    options: Options,
    executor: Executor | None,
    progress: bool | Report,
) -> list[NDArray[np.float64]]:
    """The core's matrix for each table, target and condition. With no target, it is square."""
    tables = [table_columns(*sample) for sample in samples]
    with reporting(progress, "pairs") as report:
        if executor is None:
            return _core.pairs(tables, options, options.runner(report))
        return [_by_blocks(*table, options, executor, report) for table in tables]


def table_columns(
    table: Any, target: Any, given: Any
) -> tuple[_Columns, _Columns | None, _Columns]:
    if target is not None and len(target.sources) != 1:
        raise ValueError(
            f"target must be one column, not {len(target.sources)}; mutual_info takes groups"
        )
    return table.columns(), None if target is None else target.columns(), given.columns()


def _by_blocks(
    left: _Columns,
    right: _Columns | None,
    given: _Columns,
    options: Options,
    executor: Executor,
    report: Report | None,
) -> NDArray[np.float64]:
    """Sends out tasks that each hold only some columns of the table."""
    size = int(np.clip(_TASK_BYTES // max(left[0].values.nbytes, 1), *_TASK_COLUMNS))
    step = size if right else size // 2
    spans = [slice(start, start + step) for start in range(0, len(left), step)]
    blocks = (
        [(a, slice(1)) for a in spans] if right else list(combinations_with_replacement(spans, 2))
    )

    def tasks() -> Iterator[tuple[int, tuple[Any, ...]]]:
        for at, (a, b) in enumerate(blocks):
            others = right or (None if a == b else left[b])
            yield at, (left[a], others, given, options)

    cells = np.empty((len(left), len(right or left), len(options.orders)))
    for done, (at, block) in enumerate(run_blocks(executor, _block, tasks()), start=1):
        a, b = blocks[at]
        cells[a, b] = block
        if not right:
            cells[b, a] = block.swapaxes(0, 1)
        if report:
            report(done, len(blocks))
    return cells


def _block(
    left: _Columns,
    right: _Columns | None,
    given: _Columns,
    options: Options,
) -> NDArray[np.float64]:
    return _core.pairs([(left, right, given)], options, options.runner())[0]
