"""Which columns are worth keeping for a target."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from regomi import _core
from regomi._associations.serial import allow_for_time, ask_in_time
from regomi._input.options import (
    Floats,
    NanPolicy,
    Report,
    Seed,
    checked,
    choice,
    explained,
    integer,
    real,
)
from regomi._input.samples import SET_LIMIT
from regomi._run.progress import reporting

Mode = Literal["minimal", "all"]


@dataclass(frozen=True)
class Selection:
    """The chosen features, in the order in which they were taken."""

    features: list[Any]
    """Their names, or their positions in an array."""
    gains: Floats
    """What each adds to those before it."""
    pvalues: Floats
    """How often the best of so many idle columns would do as well."""
    information: float
    """What they say about the target together: the sum of the gains."""
    unit: str


@explained
def select(
    table: Any,
    target: Any,
    *,
    n_features: int | None = None,
    mode: Mode = "minimal",
    level: float = 0.05,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Selection:
    """The columns that hold what a table says about a target.

    It takes features by what each adds to those before it, I(feature; target | chosen), and drops
    any that later ones make needless. It finds two that act only together, and a third that acts
    only with those. It stops when no gain can be told from the best of so many idle columns.

    Parameters
    ----------
    table
        An array, sparse matrix or data frame of shape (n, d). It may have more columns than rows.
    target
        A column, or its name in `table`.
    n_features
        Keep exactly so many, or all if there are fewer. None lets the search decide.
    mode
        "minimal" is a smallest set that holds the information. "all" goes on to every other feature
        that bears on the target, near-copies included. Those add nothing, so their gains are 0.
    level
        The chance of taking any feature that adds nothing.
    given
        A column or set that you already have, or names in `table`. Features are then chosen for
        what they add to it, and the gains and their sum leave out what it says itself.
    time
        Each row's time, or that column's name. By default an ordered time index is read, and False
        turns that off. A feature is then not taken for a likeness that slow series have by chance.
    nan_policy
        "auto" makes a feature's gap a value of its own, and leaves out rows that lack the target.
        "omit" leaves out every row with a gap, and "value" none. "raise" refuses gaps.

    Returns
    -------
    A `Selection`, with `features`, `gains`, `pvalues` and `information`. Of two features that act
    only together, the second has the gain.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> X = np.random.default_rng(0).normal(size=(1_000, 50))
    >>> found = regomi.select(X, (X[:, 7] > 0) ^ (X[:, 30] > 0), base=2)
    >>> sorted(found.features), round(found.information)
    ([7, 30], 1)
    """
    options = checked(locals())
    count = None if n_features is None else integer("n_features", n_features, at_least=1)
    wants_all = choice("mode", mode, get_args(Mode)) == "all"
    level = real("level", level, above=0, at_most=0.5)
    sides = {"table": table, "target": target}
    asked, order = ask_in_time(sides, given, groups, SET_LIMIT, weights, time)
    question, least = allow_for_time(asked, order, level, options)
    with reporting(progress, "steps") as report:
        runner = options.runner(report)
        found = _core.select(question, count, wants_all, level, options, runner)
    return Selection(
        features=asked.firsts[0].names()[found.places].tolist(),
        gains=options.in_unit(np.array(found.gains)[:, None]),
        pvalues=np.maximum(found.pvalues, least[found.places]),
        information=options.in_unit(np.array([found.information])),
        unit=options.unit,
    )
