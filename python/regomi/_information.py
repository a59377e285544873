"""Information between columns, and the copula that it is read from."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._columns import Column
from regomi._inputs import NO_LIMIT, read_batch, read_together
from regomi._options import InfoKeywords, Report, TieKeywords, parse
from regomi._progress import reporting


def mutual_info(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    progress: bool | Report = False,
    **keywords: Unpack[InfoKeywords],
) -> Any:
    """How much `x` says about `y`, in nats: I = E[log p(x, y) / (p(x) p(y))].

    It is 0 for independent columns, whatever their distributions, and depends on ranks alone. The
    estimator builds on Póczos, Kirshner and Szepesvári, "REGO", AISTATS 2010.

    Parameters
    ----------
    x, y
        Each a column or a group of columns: numbers, dates or labels, with gaps or without. Arrays
        of shape (batch, n, d) are batches.
    given
        A column or group to hold fixed: the result is what `x` still says once this is known.
    progress, **keywords
        See "Keywords" in the reference.

    Returns
    -------
    A float. A batch adds a first axis, and a sequence of orders a last one.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    >>> round(regomi.mutual_info(x, x + noise), 1)  # ln(2) / 2
    0.3
    >>> round(regomi.mutual_info(x, noise), 2)
    0.0
    """
    options = parse("mutual_info", keywords, InfoKeywords)
    columns, is_batch = side_columns(x, y, given)
    with reporting(progress, "samples") as report:
        values = _core.mutual_info(columns, is_batch, options, options.runner(report))
    return options.finish(values if is_batch else values[0])


def side_columns(x: Any, y: Any, given: Any) -> tuple[list[list[list[Column]]], bool]:
    """The columns of `x`, `y` and `given` in each sample, and whether they are a batch."""
    samples, is_batch = read_together({"x": x, "y": y, "given": given})
    return [[part.columns() for part in sample] for sample in samples], is_batch


def total_correlation(
    data: Any, *, progress: bool | Report = False, **keywords: Unpack[InfoKeywords]
) -> Any:
    """The information among all the columns of `data`, in nats.

    This is I_alpha of Póczos, Kirshner and Szepesvári, "REGO", AISTATS 2010, equation 1: the Rényi
    divergence of the joint distribution from the product of its margins. For two columns it is
    `mutual_info`.

    Parameters
    ----------
    data
        A table of shape (n, d) with d >= 2, or a batch of shape (batch, n, d).
    progress, **keywords
        See "Keywords" in the reference.

    Returns
    -------
    A float. A batch adds a first axis, and a sequence of orders a last one.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> data = np.random.default_rng(0).normal(size=(20_000, 3)).cumsum(axis=1)
    >>> round(regomi.total_correlation(data), 1)  # ln(6) / 2
    0.9
    """
    options = parse("total_correlation", keywords, InfoKeywords)
    samples, is_batch = read_batch(data, "data")
    columns = [sample.columns() for sample in samples]
    with reporting(progress, "samples") as report:
        values = _core.total_correlation(columns, is_batch, options, options.runner(report))
    return options.finish(values if is_batch else values[0])


def copula(data: Any, **keywords: Unpack[TieKeywords]) -> NDArray[np.float64]:
    """The empirical copula: each value's rank in its column, over the number of values there.

    Ties are broken at random by `rng`, for each column independently. Missing values stay NaN.

    Returns
    -------
    An array of shape (n, d), or (batch, n, d) for a batch, with values in (0, 1].

    Examples
    --------
    >>> import regomi
    >>> regomi.copula([[1.0, 70], [9.5, 20], [3.0, None], [4.0, 50]]).round(2)
    array([[0.25, 1.  ],
           [1.  , 0.33],
           [0.5 ,  nan],
           [0.75, 0.67]])
    """
    options = parse("copula", keywords, TieKeywords)
    samples, is_batch = read_batch(data, "data", NO_LIMIT)
    copulas = [
        _core.empirical_copula(sample.columns(), options, options.runner()).reshape(
            sample.rows, len(sample.sources)
        )
        for sample in samples
    ]
    return np.reshape(copulas, np.shape(data)) if is_batch else copulas[0]
