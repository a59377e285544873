"""Is it real? Tests of independence, and intervals."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._inputs import MATRIX_LIMIT, NO_LIMIT, Sample, read_together
from regomi._options import InfoKeywords, Options, Report, parse
from regomi._progress import reporting
from regomi._tables import PairMeasures


@dataclass(frozen=True)
class PairwiseTest:
    """Matrices over a table's columns, of the same kind as `pairwise` gives."""

    statistic: Any
    """`pairwise` of the table."""
    pvalue: Any
    adjusted: Any
    """The p-values after Benjamini and Hochberg's adjustment for all the pairs."""


@dataclass(frozen=True)
class PairEvidence(PairMeasures):
    """`PairMeasures`, with each pair's p-value, and that adjusted for all of them."""

    pvalue: NDArray[np.float64]
    adjusted: NDArray[np.float64]


def pairwise_test(
    table: Any,
    *,
    given: Any = None,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> PairwiseTest:
    """Tests every pair of columns for independence, each on the rows that are complete for it.

    The nulls are in closed form, so this costs little more than `pairwise`, and p-values go down to
    1e-300. Rows must be independent of each other: for time series, see `regomi.series`.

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
    for sample, condition in samples:
        found = _evidence(sample, None, condition, options, progress)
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
    """`measure_pairs` and the p-values of `pairwise_test`, from one pass."""
    options = parse("assess_pairs", keywords, InfoKeywords)
    if target is None:
        [[sample, condition]], _ = read_together({"table": table, "given": given}, MATRIX_LIMIT)
        return _evidence(sample, None, condition, options, progress)
    [parts], _ = read_together({"table": table, "target": target, "given": given}, NO_LIMIT)
    return _evidence(parts[0], parts[1], parts[2], options, progress)


def _evidence(
    table: Sample, target: Sample | None, given: Sample, options: Options, progress: bool | Report
) -> PairEvidence:
    right = None if target is None else target.columns()
    with reporting(progress, "pairs") as report:
        runner = options.runner(report)
        cells = _core.pair_tests(table.columns(), right, given.columns(), options, runner)
    if target is not None:
        cells = cells.squeeze(axis=1)
    info, score = np.split(cells[..., :-3], 2, axis=-1)
    if not options.many_orders:
        info, score = info[..., 0], score[..., 0]
    rows = np.nan_to_num(cells[..., -3]).astype(np.int64)
    return PairEvidence(info / options.nats_per_unit, score, rows, cells[..., -2], cells[..., -1])
