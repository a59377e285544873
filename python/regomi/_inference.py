"""Is it real? Tests of independence, and intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from regomi import _core
from regomi._input.options import (
    GraphName,
    Method,
    NanPolicy,
    Orders,
    Ranks,
    Report,
    Seed,
    checked,
    confidence,
    explained,
    resamples,
)
from regomi._input.questions import ask
from regomi._input.samples import MATRIX_LIMIT, SET_LIMIT
from regomi._run.progress import reporting

ASIDE = {"aside": True}


@dataclass(frozen=True)
class _Unpacks:
    """Unpacks into its fields, as SciPy's results do, except those that are set aside."""

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, own.name) for own in fields(self) if own.metadata != ASIDE)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, at: Any) -> Any:
        return tuple(self)[at]


@dataclass(frozen=True)
class Significance(_Unpacks):
    """An estimate, and how often independence would give as much evidence."""

    statistic: Any
    pvalue: Any
    n: Any = field(default=None, metadata=ASIDE)
    """The number of rows that were used."""
    power_lost: Any = field(default=None, metadata=ASIDE)
    """The share of the evidence that was put down to what the model has not learned of `given`.

    With a large p-value, a share near 1 says "can't tell", and one near 0 says "nothing there".
    """


@dataclass(frozen=True)
class Interval(_Unpacks):
    """An estimate, and the ends of its confidence interval."""

    estimate: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class PairwiseTest(_Unpacks):
    """Matrices over a table's columns, of the same kind as `pairwise` gives."""

    statistic: Any
    """`pairwise` of the table."""
    pvalue: Any
    adjusted: Any
    """The p-values after Benjamini and Hochberg's adjustment for all the pairs."""


@explained
def independence_test(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    n_resamples: int = 999,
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
) -> Significance:
    """Tests whether `x` and `y` are independent, by shuffling.

    The evidence is the best of several statistics, from a trend to a fine table of counts,
    corrected for taking the best. So the test can find a dependence that is too faint to lift the
    estimate off 0. Rows must be independent of each other, or in `groups`. For time series, see
    `regomi.series`.

    Parameters
    ----------
    x, y
        As for `mutual_info`. The keywords that choose an estimator change `statistic` alone.
    given
        A column or set to hold fixed. One with few values gives an exact test. Any other is taken
        out by a cross-fitted model, and the test allows for what that has missed.
    n_resamples
        The number of shuffles, up to a million. 0 gives a p-value in closed form. So does a
        plain pair of 10,000 rows or more, with the same least p-value. With `groups` or `weights`,
        each is a draw of the wild bootstrap.

    Returns
    -------
    `statistic`, which is `mutual_info`, and `pvalue`, which is at least 1 / (n_resamples + 1). It
    unpacks to those two, and also has `n` and `power_lost`. A batch gives arrays.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> cause, a, b = np.random.default_rng(0).normal(size=(3, 500))
    >>> x, y = cause + a, cause**2 + b
    >>> regomi.independence_test(x, y).pvalue
    0.001
    >>> regomi.independence_test(x, y, given=cause).pvalue > 0.05
    True
    """
    options, count = checked(locals()), resamples(n_resamples)
    questions, _, _, is_batch = ask({"x": x, "y": y}, given, groups, SET_LIMIT, weights)
    with reporting(progress, "samples" if is_batch else "shuffles") as report:
        runner = options.runner(report)
        found, lost = _core.independence_test(questions, is_batch, count, options, runner)
    details = (own if is_batch else own[0].item() for own in (found.pvalue, found.n, lost))
    return Significance(options.of(found, is_batch), *details)


@explained
def confidence_interval(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    level: float = 0.95,
    n_resamples: int = 50,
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
) -> Interval:
    """`mutual_info` with a confidence interval.

    For a set against a column, and with `given`, it comes from the rows' scores, and allows for
    what the model has not learned. For a pair or two sets, it comes from how the estimate differs
    between halves of the rows, and does not cover the bias of a hard case.

    Parameters
    ----------
    x, y, given
        As for `mutual_info`.
    level
        The share of such intervals that should hold the true value, between 0 and 1.
    n_resamples
        How many times the rows of a pair or of two sets are split. Each costs one estimate.

    Returns
    -------
    `estimate`, `low` and `high`, each shaped as `mutual_info`'s result.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1_000))
    >>> interval = regomi.confidence_interval(x, x + noise)
    >>> interval.low < 0.3466 < interval.high  # ln(2) / 2
    True
    """
    options = checked(locals())
    level = confidence(level)
    count = resamples(n_resamples, at_least=1)
    questions, _, _, is_batch = ask({"x": x, "y": y}, given, groups, SET_LIMIT, weights)
    with reporting(progress, "samples" if is_batch else "splits") as report:
        runner = options.runner(report)
        found = _core.confidence_interval(questions, is_batch, level, count, options, runner)
    return Interval(*(options.of(part, is_batch) for part in found))


@explained
def pairwise_test(
    table: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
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
) -> PairwiseTest:
    """Tests every pair of columns for independence, each on the rows that are complete for it.

    The nulls are in closed form, so this costs little more than `pairwise`, and p-values go down to
    1e-300. Rows must be independent of each other, or in `groups`. For time series, see
    `regomi.series`.

    Among the pairs with `adjusted` <= q, a share of about q at most are false alarms (Benjamini and
    Hochberg, "Controlling the false discovery rate", 1995).

    Parameters
    ----------
    table, given
        As for `pairwise`. The keywords that choose an estimator change `statistic` alone.

    Returns
    -------
    The symmetric matrices `statistic`, `pvalue` and `adjusted`. P-values are NaN on the diagonal
    and for a pair with too few complete rows, which does not count as a test.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> table = np.random.default_rng(0).normal(size=(300, 100))
    >>> table[:, 7] += table[:, 3] ** 2
    >>> np.argwhere(np.triu(regomi.pairwise_test(table).adjusted < 0.01))
    array([[3, 7]])
    """
    options = checked(locals())
    questions, tables, _, is_batch = ask({"table": table}, given, groups, MATRIX_LIMIT, weights)
    with reporting(progress, "pairs") as report:
        tested = _core.pair_tests(questions, False, options, options.runner(report))
    results = []
    for found, question in zip(tested, questions, strict=True):
        width = len(question.x)
        if options.normalize:
            found.score[:: width + 1] = 1
        cells = options.of(found), found.pvalue, found.adjusted
        results.append([own.reshape(width, width, *own.shape[1:]) for own in cells])
    if is_batch:
        return PairwiseTest(*(np.array([result[at] for result in results]) for at in range(3)))
    return PairwiseTest(*map(tables[0].like_matrix, results[0]))
