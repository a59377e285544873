"""Series laid out for the core: trial after trial, with a row for every step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._associations.serial import read_time, whole
from regomi._input.calendar import Steps, steps_of, steps_of_index
from regomi._input.columns import MISSING_KEY, Column
from regomi._input.questions import Question, ask
from regomi._input.samples import GRAPH_LIMIT, Sample
from regomi._input.samples import read as read_one

# Two arrays that both have this many columns are likelier to hold trials than two sets.
_LIKE_TRIALS = 4


class Recording(NamedTuple):
    question: Question
    trials: list[int]
    """The number of rows of each."""
    first: Sample


def read(sides: Mapping[str, Any], given: Any, groups: Any, time: Any = None) -> Recording:
    """Reads one or two sides, by their names in errors."""
    arguments, times = read_time({**sides, "given": given, "groups": groups}, time, GRAPH_LIMIT)
    given, groups = arguments.pop("given"), arguments.pop("groups")
    asked, names = ask(arguments, given, groups, GRAPH_LIMIT), " and ".join(sides)
    if asked.is_batch:
        raise ValueError(f"{names} must have 1 or 2 dimensions, not 3. Mark trials with groups=")
    [question], [first], [second] = asked.questions, asked.firsts, asked.seconds
    width = len(question.x)
    are_alike = first.labels is None and second.labels is None and width == len(question.y)
    if are_alike and width >= _LIKE_TRIALS and not question.groups:
        raise ValueError(
            f"{names} both have {width} columns, which may be trials or a set of series. For time "
            "by trials, pass x.T.ravel() and groups=np.arange(trials).repeat(steps). For sets, "
            "pass data frames"
        )
    steps = _steps(times, first.index if first.index is not None else second.index, time)
    if (steps is None and not question.groups) or not first.rows:
        return Recording(question, [first.rows], first)
    rows, trials = _lay_out(_trials(question.groups, first.rows), steps)
    x, y, held = ([_at(c, rows, sum(trials)) for c in part] for part in question[:3])
    return Recording(Question(x, y, held, []), trials, first)


def _steps(times: Sample | None, index: Any, time: Any) -> Steps | None:
    if times is not None:
        return steps_of(times.sources[0])
    return None if time is False else steps_of_index(index)


def stacked(table: Any, groups: Any, time: Any) -> tuple[Any, Any, Any]:
    """The same arguments with one trial after another, if the table is (trial, time, series)."""
    if getattr(table, "ndim", None) != 3:
        return table, groups, time
    if groups is not None:
        raise ValueError("with 3 dimensions, the first axis is the trial: leave out groups")
    if hasattr(table, "dims"):
        if "time" in table.dims:
            first, last = (name for name in table.dims if name != "time")
            table = table.transpose(first, "time", last)
        if time is None:
            time = steps_of_index(table.indexes.get(table.dims[1]))
        elif isinstance(time, str):
            time = table[time]
    values = np.asanyarray(table)
    trials, steps, width = values.shape
    if time is not None and not isinstance(time, bool):
        if np.shape(time) != (steps,):
            raise ValueError(f"time must hold one time for each of a trial's {steps} steps")
        time = np.tile(steps_of(read_one(time, "time").sources[0]), trials)
    return values.reshape(trials * steps, width), np.arange(trials).repeat(steps), time


def _trials(groups: list[Column], rows: int) -> Steps:
    """Each row's trial, numbered as they first appear."""
    if not groups:
        return np.zeros(rows, np.int64)
    labels = whole(groups[0], "groups", "each row needs its trial")
    _, firsts, trials = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[trials], np.int64)


def _lay_out(trials: Steps, steps: Steps | None) -> tuple[Steps, list[int]]:
    """The new place of each row, and the length of each trial."""
    order = np.argsort(trials, kind="stable") if steps is None else np.lexsort((steps, trials))
    in_order = np.arange(len(order)) if steps is None else steps[order]
    starts = np.flatnonzero(np.diff(trials[order], prepend=-1))
    within = in_order - in_order[starts][trials[order]]
    lengths = np.maximum.reduceat(within, starts) + 1
    places = np.empty(len(order), np.int64)
    places[order] = within + (lengths.cumsum() - lengths)[trials[order]]
    if repeats := np.count_nonzero(np.diff(places[order]) == 0):
        raise ValueError(
            f"{repeats} rows have the time of another. If they are separate series or trials, say "
            "which is which with groups; or pass .to_numpy() to take each row as one step"
        )
    return places, lengths.tolist()


def _at(column: Column, places: Steps, rows: int) -> Column:
    values: NDArray[Any] = column.dense()
    laid_out = np.full(rows, np.nan if values.dtype.kind == "f" else MISSING_KEY, values.dtype)
    laid_out[places] = values
    return column._replace(values=laid_out)
