"""Tables whose rows have an order in time, and the p-values that allow for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.calendar import is_time_index
from regomi._input.columns import Column
from regomi._input.options import Floats, Options
from regomi._input.questions import Question, by_name, one_column
from regomi._input.samples import Sample, read_together


def read_time(
    arguments: Mapping[str, Any], time: Any, limit: tuple[int, str]
) -> tuple[dict[str, Any], Sample | None]:
    """The arguments, of which the first is a table, and the column that `time` holds or names."""
    if time is None or time is False:
        return dict(arguments), None
    if time is True:
        raise TypeError("time must be a column, its name, None or False, not True")
    others = by_name({**arguments, "time": time}, limit)
    first, time = next(iter(others)), others.pop("time")
    samples, is_batch = read_together({first: others[first], "time": time}, limit)
    if is_batch:
        raise ValueError(f"{first} must have 1 or 2 dimensions, not 3")
    [[others[first], times]] = samples
    [column] = one_column(times)
    if column.nominal:
        raise TypeError("time must hold dates, durations or numbers, not labels")
    whole(column, "time", "drop those rows")
    return others, times


def whole(column: Column, name: str, advice: str) -> NDArray[Any]:
    """The values of a column that may have no gaps."""
    if column.gaps().any():
        raise ValueError(f"{name} has missing values: {advice}")
    return column.dense()


def order_in_time(table: Sample, times: Sample | None, groups: list[Column]) -> Any:
    """The rows in order, group by group: by `times`, or by an ordered time index. Else None."""
    labels = [column.dense() for column in groups]
    if times is not None:
        return np.lexsort([times.columns()[0].dense(), *labels])
    index = table.index
    if not is_time_index(index) or index.nunique() < 2:
        return None
    order = np.lexsort([np.arange(table.rows), *labels])
    # A panel is in order if each of its groups is.
    is_inside = np.diff(labels[0][order]) == 0 if labels else slice(None)
    moves = np.diff(index.asi8[order][np.asarray(~index.isna())[order] | bool(labels)])[is_inside]
    return order if (moves >= 0).all() or (moves <= 0).all() else None


def allow_for_memory(
    question: Question, order: Any, cells: NDArray[Any], pvalues: Floats, options: Options
) -> dict[str, Floats]:
    """`pvalue` and `adjusted` for these cells of the question's table, from the plain `pvalues`."""
    found = _core.serial_pvalues(
        question.at(order), cells.astype(np.int64), pvalues, options, options.runner()
    )
    return dict(zip(("pvalue", "adjusted"), found, strict=True))
