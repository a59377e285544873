"""How much each column matters for a target, and which act together."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from regomi import _core
from regomi._associations.serial import allow_for_time, ask_in_time
from regomi._input.options import (
    FALSE_DISCOVERIES,
    NanPolicy,
    Report,
    Seed,
    checked,
    confidence,
    explained,
    flag,
    integer,
)
from regomi._input.questions import place_of
from regomi._input.samples import SET_LIMIT, Sample
from regomi._run.progress import reporting
from regomi._tables import matrices

_MAX_PAIRS = 10_000


@explained
def importance(
    table: Any,
    target: Any,
    *,
    sets: Mapping[Any, Any] | None = None,
    given: Any = None,
    level: float = 0.95,
    unique: bool = True,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    executor: Executor | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Any:
    """How much each column says about a target: alone, beside all the others, and as a fair share.

    It describes the data, and no model of yours. None of its numbers says what causes the target.

    Parameters
    ----------
    table
        An array, sparse matrix or data frame of shape (n, d). It may have more columns than rows.
    target
        A column, or its name in `table`.
    sets
        Columns that count as one feature, as {"name": [columns]}, by their names or positions.
    given
        A column or set that is always known, or names in `table`. Every number is then what a
        feature adds to that.
    level
        The chance that a share's interval holds its true value.
    unique
        False leaves `unique` and `pvalue` NaN. They can take most of the time.
    time
        As for `select`. A column that only memory links to the target has no share.
    executor
        Runs blocks of the columns' `alone` elsewhere, such as on a cluster, with the same result.

    Returns
    -------
    One row for each `feature`, the greatest share first: a frame for a frame, and otherwise a dict
    of arrays. `share` is its Shapley value, from `low` to `high`: what it adds to the features
    before it, on average over all their orders. The shares add up to the table's information.
    `alone` is what `scores` gives. `unique` is what it adds to all the others, and `pvalue` tests
    whether that is 0. A part that can't be told from noise counts as 0.

    Examples
    --------
    >>> import numpy as np, pandas as pd, regomi
    >>> a, b, idle = np.random.default_rng(0).integers(2, size=(3, 2_000))
    >>> table = pd.DataFrame({"a": a, "b": b, "idle": idle})
    >>> found = regomi.importance(table, a ^ b, base=2).set_index("feature").sort_index()
    >>> found[["share", "alone", "unique"]].round(1)
             share  alone  unique
    feature
    a          0.5    0.0     1.0
    b          0.5    0.0     1.0
    idle       0.0    0.0     0.0
    """
    options, level = checked(locals()), confidence(level)
    sides = {"table": table, "target": target}
    asked, in_time = ask_in_time(sides, given, groups, SET_LIMIT, weights, time)
    credible, _ = allow_for_time(asked, in_time, FALSE_DISCOVERIES, options, alone=True)
    [question], (names, players) = asked.questions, _players(asked.firsts[0], sets)
    with reporting(progress, "steps") as report:
        runner = options.runner(report)
        found = _core.importance(credible, players, level, flag("unique", unique), options, runner)
    if not unique:
        found[:, 3:] = np.nan
    alone = np.empty((len(players), 1))
    singles = [at for at, own in enumerate(players) if len(own) == 1]
    if singles:
        columns = [question.x[players[at][0]] for at in singles]
        single = asked._replace(questions=[question._replace(x=columns)])
        alone[singles] = matrices(single, options, executor, False)[0][:, 0]
    for at in set(range(len(players))).difference(singles):
        own = question._replace(x=[question.x[place] for place in players[at]])
        alone[at] = _core.mutual_info([own], True, options, options.runner()).info[0]
    nats = dict(zip(("share", "low", "high", "unique"), found.T[:4, :, None], strict=True))
    nats["alone"] = alone
    order = np.lexsort((found[:, 4], -alone[:, 0], -found[:, 0]))
    rows = {
        name: options.in_unit(nats[name])[order]
        for name in ("share", "low", "high", "alone", "unique")
    }
    return asked.firsts[0].like_rows({"feature": names[order], **rows, "pvalue": found[order, 4]})


@explained
def interactions(
    table: Any,
    target: Any,
    *,
    top: int = 20,
    given: Any = None,
    level: float = 0.95,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Any:
    """The pairs of columns that act together on a target: the effect of one depends on the other.

    The null is that some increasing function of the target is a sum of one effect for each column,
    plus independent noise. For classes it is an additive logit. So neither a + b nor exp(a + b) is
    an interaction.

    Parameters
    ----------
    table
        An array, sparse matrix or data frame of shape (n, d).
    target
        A column, or its name in `table`.
    top
        Keep only so many rows.
    given
        A column or set to allow for, or names in `table`. Its own pairs are not listed.
    level
        The chance that an interval holds its true value.
    time
        As for `select`. A column that only memory links to the target is left out.

    Returns
    -------
    One row for each pair, the strongest first: a frame for a frame, and otherwise a dict of arrays.
    `x` and `y` are the columns' names or positions. `info`, from `low` to `high`, is what the pair
    adds by acting together, beside each column's own effect and the other pairs that were found.
    `pvalue` tests whether that is 0, and `adjusted` allows for all the table's pairs, after
    Benjamini and Hochberg. Where that is above 0.05, `info` is 0. Constant columns and copies are
    left out, and a constant target has no rows.

    Examples
    --------
    >>> import numpy as np, pandas as pd, regomi
    >>> a, b, c, noise = np.random.default_rng(0).normal(size=(4, 2_000))
    >>> table = pd.DataFrame({"a": a, "b": b, "c": c})
    >>> found = regomi.interactions(table, np.exp(a + b + a * c + noise))
    >>> found[found.adjusted < 0.01][["x", "y"]]
       x  y
    0  a  c
    """
    options, level = checked(locals()), confidence(level)
    top = integer("top", top, at_least=1, at_most=_MAX_PAIRS)
    sides = {"table": table, "target": target}
    asked, in_time = ask_in_time(sides, given, groups, SET_LIMIT, weights, time)
    credible, _ = allow_for_time(asked, in_time, FALSE_DISCOVERIES, options)
    with reporting(progress, "steps") as report:
        runner = options.runner(report)
        pairs, found = _core.interactions(credible, top, level, options, runner)
    x, y = asked.firsts[0].names()[np.array(pairs, np.intp).reshape(-1, 2).T]
    info, low, high = options.in_unit(found.T[:3, :, None])
    return asked.firsts[0].like_rows(
        {"x": x, "y": y, "info": info, "low": low, "high": high}
        | {"pvalue": found[:, 3], "adjusted": found[:, 4]}
    )


def _players(table: Sample, sets: Mapping[Any, Any] | None) -> tuple[Any, list[list[int]]]:
    """The name and the columns of each set, and then of each column that is in none."""
    if sets is not None and not isinstance(sets, Mapping):
        raise TypeError(f"sets must map names to lists of columns, not be a {type(sets).__name__}")
    names, players = table.names(), list[list[int]]()
    owners: dict[int, Any] = {}
    for name, members in (sets or {}).items():
        argument = f"sets[{name!r}]"
        if isinstance(members, str) or not np.iterable(members):
            raise TypeError(f"{argument} must be a list of columns, not {members!r}")
        players.append([_place(table, member, argument) for member in members])
        if not players[-1]:
            raise ValueError(f"{argument} has no columns")
        for place in players[-1]:
            if place in owners:
                raise ValueError(f"{argument}: {names[place]!r} is already in {owners[place]!r}")
            owners[place] = name
    rest = [at for at in range(len(names)) if at not in owners]
    if not sets:
        return names, [[at] for at in rest]
    labels = [*sets, *names[rest].tolist()]
    if clashes := set(sets) & set(labels[len(sets) :]):
        raise ValueError(f"sets: {clashes.pop()!r} is also the name of a column outside that set")
    return np.fromiter(labels, object, len(labels)), players + [[at] for at in rest]


def _place(table: Sample, member: Any, argument: str) -> int:
    if table.labels is not None or isinstance(member, str):
        return place_of(table, member, argument)
    return integer(argument, member, at_least=0, at_most=len(table.sources) - 1)
