"""The arguments of a question, read together: its sides, its condition, groups and weights."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Column
from regomi._input.samples import GRAPH_LIMIT, NO_LIMIT, Sample, read_batch, read_together
from regomi._input.weights import weighed


class Question(NamedTuple):
    """In the form that the core reads."""

    x: list[Column]
    y: list[Column]
    given: list[Column]
    groups: list[Column]
    weights: NDArray[np.float32] | None = None
    """Sampling weights: above 0, with a mean of 1, and not all equal."""
    copies: tuple[NDArray[np.float32], bool] | None = None
    """What `_core.distinct_rows` found, if it has looked: an empty array for no copies."""

    def at(self, rows: NDArray[np.integer[Any]]) -> "Question":
        """The same question on these rows, without what was found of copies."""
        x, y, given, groups = ([column.at(rows) for column in part] for part in self[:4])
        return Question(x, y, given, groups, None if self.weights is None else self.weights[rows])


class Asked(NamedTuple):
    """One question for each sample of a batch, and the first argument of each as it was read."""

    questions: list[Question]
    firsts: list[Sample]
    seconds: list[Sample]
    is_batch: bool


def ask(
    sides: Mapping[str, Any], given: Any, groups: Any, limit: tuple[int, str], weights: Any = None
) -> Asked:
    """Reads one or two sides, by their names in errors.

    If the first is a frame, the other arguments may name its columns, which then leave it.
    """
    samples, is_batch = read_together(
        by_name({**sides, "given": given, "groups": groups, "weights": weights}, limit), limit
    )
    questions, firsts, seconds = [], [], []
    for (first, *others, condition, labels), own in map(weighed, samples):
        firsts.append(first)
        second = others[0] if others else Sample("", [], 0)
        seconds.append(second)
        if "y" in sides:
            _check_graph(*(len(sample.sources) for sample in (first, second, condition)))
        questions.append(
            Question(
                first.columns(),
                one_column(second) if "target" in sides else second.columns(),
                condition.columns(),
                one_column(labels),
                own,
            )
        )
    return Asked(questions, firsts, seconds, is_batch)


def _check_graph(x: int, y: int, given: int) -> None:
    """The core's check, before any column is copied. A set against one column makes no graph."""
    (most, what), columns = GRAPH_LIMIT, given + (1 if min(x, y) == 1 else x + y)
    if columns > most:
        raise ValueError(f"{columns} {what} is over the limit of {most}")


def one_column(sample: Sample) -> list[Column]:
    """The columns of an argument that may have one at most."""
    if len(sample.sources) > 1:
        hint = "; mutual_info takes sets" * (sample.name == "target")
        raise ValueError(f"{sample.name} must be one column, not {len(sample.sources)}{hint}")
    return sample.columns()


def by_name(arguments: Mapping[str, Any], limit: tuple[int, str] = NO_LIMIT) -> dict[str, Any]:
    """The arguments, with any that names columns of the first replaced by those columns."""
    (name, data), *others = arguments.items()
    if not any(isinstance(value, str | int | list | tuple) for _, value in others):
        return dict(arguments)
    samples, is_batch = read_batch(data, name, limit)
    if is_batch:
        return dict(arguments)
    table, found, taken = samples[0], {}, set()
    for argument, value in others:
        places = places_of(table, value, argument)
        taken.update(places or [])
        found[argument] = value if places is None else table.only(places) if places else None
    rest = [at for at in range(len(table.sources)) if at not in taken]
    if not rest:
        raise ValueError(f"{name} has no columns left beside those that are named")
    return {name: table.only(rest) if taken else table, **found}


def places_of(table: Sample, value: Any, argument: str) -> list[int] | None:
    """The places of the columns that `value` names, or None if it is data."""
    labels = [] if table.labels is None else list(table.labels)
    is_list = isinstance(value, list | tuple)
    if is_list and len(value) == table.rows and not _are_names(value, labels):
        return None
    if is_list and not value and argument == "given":
        return []
    if not isinstance(value, str) and not (labels and isinstance(value, int | list | tuple)):
        return None
    names: Any = (
        [value]
        if not is_list or (isinstance(value, tuple) and _are_names([value], labels))
        else value
    )
    if (
        is_list
        and not all(isinstance(name, str) for name in names)
        and not _are_names(names, labels)
    ):
        return None
    return [place_of(table, name, argument) for name in names]


def place_of(table: Sample, name: Hashable, argument: str) -> int:
    if table.labels is None:
        raise TypeError(f"{argument} is the name {name!r}, but {table.name} is no frame with names")
    places = [at for at, label in enumerate(table.labels) if label == name]
    if len(places) != 1:
        count = f"{len(places)} columns" if places else "no column"
        raise ValueError(f"{argument}: {table.name} has {count} called {name!r}")
    return places[0]


def _are_names(values: Any, labels: list[Any]) -> bool:
    """Whether they are different names of columns, as a column of labels hardly ever is."""
    try:
        return len(values) < len(labels) and len(set(values) & set(labels)) == len(values)
    except TypeError:
        return False
