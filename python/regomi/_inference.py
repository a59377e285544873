"""Is it real? Tests of independence, and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._information import side_columns
from regomi._inputs import MATRIX_LIMIT, NO_LIMIT, Sample, read_together
from regomi._options import InfoKeywords, Options, Report, integer, parse, real
from regomi._progress import reporting
from regomi._tables import table_columns

MAX_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Significance:
    """An estimate, and how often independence would give as much evidence."""

    statistic: Any
    pvalue: Any


@dataclass(frozen=True)
class Interval:
    """An estimate, and the ends of its confidence interval."""

    estimate: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class PairwiseTest:
    """Matrices over a table's columns, of the same kind as `pairwise` gives."""

    statistic: Any
    """`pairwise` of the table."""
    pvalue: Any
    adjusted: Any
    """The p-values after Benjamini and Hochberg's adjustment for all the pairs."""


@dataclass(frozen=True)
class PairEvidence:
    """Matrices over a table's columns, or vectors if there is a target."""

    info: NDArray[np.float64]
    score: NDArray[np.float64]
    n: NDArray[np.int64]
    pvalue: NDArray[np.float64]
    adjusted: NDArray[np.float64]


def independence_test(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    n_resamples: int = 999,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> Significance:
    """Tests whether `x` and `y` are independent, by shuffling.

    The evidence is the best of several clues, from a trend to a fine table of counts, corrected for
    taking the best. So the test can find a dependence that is too faint to lift the estimate off 0.
    Rows must be independent of each other: for time series, see `regomi.series`.

    Parameters
    ----------
    x, y, progress, **keywords
        As for `mutual_info`. The keywords that choose an estimator change `statistic` alone.
    given
        A column or group to hold fixed. Rows are shuffled among their neighbours in it.
    n_resamples
        The number of shuffles, up to a million.

    Returns
    -------
    `statistic`, which is `mutual_info`, and `pvalue`, which is at least 1 / (n_resamples + 1). A
    batch gives arrays.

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
    options = parse("independence_test", keywords, InfoKeywords)
    count = resamples(n_resamples)
    samples, is_batch = side_columns(x, y, given)
    with reporting(progress, "samples" if is_batch else "shuffles") as report:
        rows = _core.independence_test(samples, is_batch, count, options, options.runner(report))
    if is_batch:
        return Significance(options.finish(rows[:, :-1]), rows[:, -1])
    return Significance(options.finish(rows[0, :-1]), float(rows[0, -1]))


def confidence_interval(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    level: float = 0.95,
    n_resamples: int = 50,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> Interval:
    """`mutual_info` with a confidence interval, from how it differs between halves of the rows.

    The interval covers the spread from sample to sample. It does not cover the bias of a hard case,
    such as a curved dependence among many columns. Rows must be independent of each other.

    Parameters
    ----------
    x, y, given, progress, **keywords
        As for `mutual_info`.
    level
        The share of such intervals that should hold the true value, between 0 and 1.
    n_resamples
        How many times the rows are split in two. Each costs about one estimate.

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
    options = parse("confidence_interval", keywords, InfoKeywords)
    if real("level", level, above=0, at_most=1) == 1:
        raise ValueError("level must be below 1")
    count = resamples(n_resamples)
    samples, is_batch = side_columns(x, y, given)
    with reporting(progress, "samples" if is_batch else "splits") as report:
        runner = options.runner(report)
        rows = _core.confidence_interval(samples, is_batch, float(level), count, options, runner)
    return Interval(*map(options.finish, np.split(rows if is_batch else rows[0], 3, axis=-1)))


def pairwise_test(
    table: Any,
    *,
    given: Any = None,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> PairwiseTest:
    """Tests every pair of columns for independence, each on the rows that are complete for it.

    The nulls are in closed form, so this costs little more than `pairwise`, and p-values go down to
    1e-300. With `given`, each p-value takes some regressions, on at most 32,768 random rows. Rows
    must be independent of each other: for time series, see `regomi.series`.

    Among the pairs with `adjusted` <= q, a share of about q at most are false alarms (Benjamini and
    Hochberg, "Controlling the false discovery rate", 1995).

    Parameters
    ----------
    table, given, progress, **keywords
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
    options = parse("pairwise_test", keywords, InfoKeywords)
    samples, is_batch = read_together({"table": table, "given": given}, MATRIX_LIMIT)
    results = []
    for found in _evidence([(table, None, z) for table, z in samples], options, progress):
        if options.normalize:
            found.score[np.diag_indices(len(found.score))] = 1
        results.append(
            (found.score if options.normalize else found.info, found.pvalue, found.adjusted)
        )
    if is_batch:
        return PairwiseTest(*(np.array([result[at] for result in results]) for at in range(3)))
    return PairwiseTest(*(samples[0][0].like_matrix(matrix.copy()) for matrix in results[0]))


def assess_pairs(
    table: Any,
    target: Any = None,
    *,
    given: Any = None,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> PairEvidence:
    """Each pair's information, score, complete rows and p-values, from one pass."""
    options = parse("assess_pairs", keywords, InfoKeywords)
    if target is None:
        [[sample, condition]], _ = read_together({"table": table, "given": given}, MATRIX_LIMIT)
        return _evidence([(sample, None, condition)], options, progress)[0]
    samples, _ = read_together({"table": table, "target": target, "given": given}, NO_LIMIT)
    return _evidence(samples, options, progress)[0]


def resamples(n_resamples: Any) -> int:
    return integer("n_resamples", n_resamples, at_least=1, at_most=MAX_RESAMPLES)


def _evidence(
    samples: Sequence[Sequence[Sample | None]], options: Options, progress: bool | Report
) -> list[PairEvidence]:
    """For each table, target and condition. With no target, it is of all pairs."""
    tables = [table_columns(*sample) for sample in samples]
    with reporting(progress, "pairs") as report:
        matrices = _core.pair_tests(tables, options, options.runner(report))
    return [
        _unpack(cells if target is None else cells[:, 0], options)
        for cells, (_, target, _) in zip(matrices, tables, strict=True)
    ]


def _unpack(cells: NDArray[np.float64], options: Options) -> PairEvidence:
    info, score = np.split(cells[..., :-3], 2, axis=-1)
    if not options.many_orders:
        info, score = info[..., 0], score[..., 0]
    rows = np.nan_to_num(cells[..., -3]).astype(np.int64)
    return PairEvidence(info / options.nats_per_unit, score, rows, cells[..., -2], cells[..., -1])
