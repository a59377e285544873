"""Have two tables the same distribution, and if not, where do they differ?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.columns import Column
from regomi._input.options import NanPolicy, Report, Seed, checked, explained
from regomi._input.questions import Question, by_name, one_column
from regomi._input.samples import FEWEST_ROWS, SET_LIMIT, Sample, read
from regomi._input.stack import stacked
from regomi._run.progress import reporting
from regomi._shapes import FALSE_DISCOVERIES

# The mean over m parts of the larger table has (1 + 1/m) / 2 of one part's variance, at m times the
# cost.
_MOST_PARTS = 4


@dataclass(frozen=True)
class Comparison:
    """How two tables differ."""

    info: float
    """The Jensen-Shannon divergence of whole rows: 0 for one law, and ln 2 nats for no overlap."""
    score: float
    """The same from 0 to 1."""
    pvalue: float
    """How often two samples of one law would differ as much."""
    columns: Any
    """A row for each column by itself, the highest score first: `column`, `info`, `score`,
    `pvalue`, and `adjusted` after Benjamini and Hochberg."""
    selected: list[Any]
    """A smallest set of columns that tells the tables apart, as `select` finds it. It names those
    that differ only together."""
    unit: str


@explained
def compare(
    a: Any,
    b: Any,
    *,
    groups: Any = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Comparison:
    """Whether two tables have the same distribution, and where they differ.

    It measures what a row says about which table it is from, as if both were of one size. That is
    the Jensen-Shannon divergence H((P + Q) / 2) - (H(P) + H(Q)) / 2. The p-value uses all the rows.
    It is three times the least of those of three tests: of each column, of all as a set, and of a
    search among pairs.

    Parameters
    ----------
    a, b
        Arrays or data frames with the same columns, which frames may have in any order.
    groups
        The name of a column of both tables, or a label for each row of `a` and for each of `b`, as
        a pair. Rows of one group are not independent evidence. Equal labels are one group.
    nan_policy
        "auto" and "value" make a gap a value of its own, so that a change in the share of gaps
        shows. "omit" leaves out every row with a gap, and "raise" refuses gaps.

    Returns
    -------
    A `Comparison`, with `info`, `score`, `pvalue`, `columns` and `selected`.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> a, b = np.random.default_rng(0).normal(size=(2, 2_000, 10))
    >>> b[:, 4] = 0.6 * b[:, 2] + 0.8 * b[:, 4]  # each column alone is as it was
    >>> found = regomi.compare(a, b)
    >>> found.pvalue < 0.001, sorted(found.selected)
    (True, [2, 4])
    """
    options = checked(locals())
    table, question = _question(a, b, groups)
    if options.nan_policy == "propagate":
        raise ValueError("compare takes nan_policy 'auto', 'value', 'omit' or 'raise'")
    if options.nan_policy == "auto":
        options = replace(options, nan_policy="value")
    if options.nan_policy == "omit":
        question = question.at(np.flatnonzero(~np.any([c.gaps() for c in question.x], axis=0)))
    parts = [question.at(rows) for rows in _balanced(question.y[0].dense(), options.seed)]
    runner = options.runner()

    [tests] = _core.pair_tests([question], True, options, runner)
    each = _core.pair_tests(parts, True, options, runner) if parts else [tests]
    info = np.mean([part.info for part in each], axis=0)
    score = _score(info[:, 0])
    with reporting(progress, "steps") as report:
        search = _core.select(
            question, None, False, FALSE_DISCOVERIES, options, options.runner(report)
        )
    whole, _ = _core.independence_test([question], False, 0, options, runner)
    pvalues = [whole.pvalue[0], np.nanmin(tests.adjusted), *search.pvalues[:1]]

    # A set says no less than any of its subsets.
    found = _core.mutual_info(parts, True, options, runner) if parts else whole
    total = max(found.info.mean(), info.max())
    if 1 < len(search.places) < len(question.x):
        subsets = [p._replace(x=[p.x[at] for at in search.places]) for p in parts or [question]]
        total = max(total, _core.mutual_info(subsets, True, options, runner).info.mean())

    names, order = table.names(), np.lexsort((tests.pvalue, -score))
    columns = {"column": names, "info": options.in_unit(info), "score": score}
    columns |= {"pvalue": tests.pvalue, "adjusted": tests.adjusted}
    return Comparison(
        info=options.in_unit(np.array([total])),
        score=float(_score(total)),
        pvalue=float(min(3 * min(pvalues), 1)),
        columns=table.like_rows({name: values[order] for name, values in columns.items()}),
        selected=names[search.places].tolist(),
        unit=options.unit,
    )


def _score(nats: Any) -> Any:
    """sqrt(1 - exp(-2 I)), over its value at ln 2."""
    return np.sqrt(np.minimum(-np.expm1(-2 * nats) / 0.75, 1))


def _question(a: Any, b: Any, groups: Any) -> tuple[Sample, Question]:
    """Both tables as one, and what its rows say about which they are from."""
    is_pair = isinstance(groups, tuple | list) and len(groups) == 2
    tables, labels = [], []
    for name, data, own in zip("ab", (a, b), groups if is_pair else [groups] * 2, strict=True):
        found = by_name({name: data, "groups": own}, SET_LIMIT)
        tables.append(table := read(found[name], name, SET_LIMIT))
        if groups is None:
            continue
        if not is_pair and found["groups"] is own:
            raise TypeError("groups must be a column's name, or a pair: the labels of a and of b")
        labels.append(replace(read(found["groups"], "groups"), labels=None))
        if labels[-1].rows != table.rows:
            raise ValueError(f"{name} has {table.rows} rows, but its groups have {labels[-1].rows}")
    table = stacked(*tables)
    side = Column("the table", np.repeat([0.0, 1.0], [each.rows for each in tables]), False)
    return table, Question(
        table.columns(), [side], [], one_column(stacked(*labels)) if labels else []
    )


def _balanced(sides: NDArray[Any], seed: int) -> list[NDArray[np.intp]]:
    """The smaller table's rows, with each of some random parts of the larger that are as large.

    There are none if the two are of one size already.
    """
    rows = [np.flatnonzero(sides == side) for side in (0, 1)]
    for name, own in zip("ab", rows, strict=True):
        if len(own) < FEWEST_ROWS:
            raise ValueError(f"a comparison needs {FEWEST_ROWS} rows, and {name} has {len(own)}")
    few, many = sorted(rows, key=len)
    if len(few) == len(many):
        return []
    many = np.random.default_rng(seed).permutation(many)
    count = min(len(many) // len(few), _MOST_PARTS)
    return [np.sort(np.r_[few, part]) for part in np.split(many[: count * len(few)], count)]
