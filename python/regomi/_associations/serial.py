"""Tables whose rows have an order in time, and the p-values that allow for it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.calendar import index_times
from regomi._input.columns import Column
from regomi._input.options import FALSE_DISCOVERIES, Floats, Options
from regomi._input.questions import Asked, Question, ask, by_name, one_column
from regomi._input.samples import Sample, read_together


def ask_in_time(
    sides: Mapping[str, Any],
    given: Any,
    groups: Any,
    limit: tuple[int, str],
    weights: Any,
    time: Any,
) -> tuple[Asked, Any]:
    """`ask` for one table, and the `order_in_time` of its rows."""
    others = {"given": given, "groups": groups, "weights": weights}
    sides, times = read_time({**sides, **others}, time, limit)
    given, groups, weights = map(sides.pop, others)
    asked = ask(sides, given, groups, limit, weights)
    if asked.is_batch:
        raise ValueError("table must have 1 or 2 dimensions, not 3")
    if time is False:
        return asked, None
    in_order = partial(order_in_time, asked.firsts[0], times, asked.questions[0].groups)
    if weights is not None and (times is not None or in_order() is not None):
        raise ValueError("weights can't be combined with an order in time: pass time=False")
    return asked, in_order()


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
    if (index := index_times(table.index)) is None:
        return None
    column, order = index.column(), np.lexsort([np.arange(table.rows), *labels])
    known = order[~column.gaps()[order]]
    keys = column.dense()[known]
    # A panel is in order if each of its groups is.
    is_inside = np.diff(labels[0][known]) == 0 if labels else slice(None)
    rises, falls = (keys[1:] > keys[:-1])[is_inside], (keys[1:] < keys[:-1])[is_inside]
    if rises.any() == falls.any():
        return None
    return order if rises.any() else order[::-1]


def allow_for_memory(
    question: Question, order: Any, cells: NDArray[Any], pvalues: Floats, options: Options
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """For these cells of the question's table, from their plain `pvalues`: the p-values, the
    adjusted ones, and which cells are linked through time."""
    places, runner = cells.astype(np.int64), options.runner()
    return _core.serial_pvalues(
        question.at(order), places, pvalues, FALSE_DISCOVERIES, options, runner
    )


def allow_for_time(
    asked: Asked, order: Any, level: float, options: Options, *, alone: bool = False
) -> tuple[Question, Floats]:
    """From what `ask_in_time` gave for features and a target: the question, in which any feature is
    blank that only memory links to the target, and the least p-value that memory allows each.

    Where features also count `alone`, one that the others free of suspicion is judged without them.
    """
    [question] = asked.questions
    if order is None:
        return question, np.zeros(len(question.x))
    ordered, count = question.at(order), len(question.x)
    least = _core.least_pvalues(ordered, level, options.runner())
    for at in np.flatnonzero(least == 0) if alone else ():
        single = ordered._replace(x=[ordered.x[at]])
        least[at] = min(count * _core.least_pvalues(single, level / count, options.runner())[0], 1)
    blank = np.zeros(len(order))
    pairs = zip(question.x, least, strict=True)
    x = [own if pvalue <= level else Column(own.name, blank, False) for own, pvalue in pairs]
    return question._replace(x=x), least
