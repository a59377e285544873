"""Information between columns, and the copula that it is read from."""

from collections.abc import Mapping
from typing import Any, Unpack, overload

import numpy as np

from regomi import _core
from regomi._input.options import (
    Floats,
    GraphName,
    InfoKeywords,
    Method,
    NanPolicy,
    Options,
    Orders,
    Ranks,
    Report,
    Seed,
    checked,
    explained,
)
from regomi._input.questions import Asked, ask
from regomi._input.samples import GRAPH_LIMIT, NO_LIMIT, SET_LIMIT, read_batch
from regomi._run.progress import reporting


@overload
def mutual_info(
    x: Any, y: Any, *, given: Any = ..., alpha: float = ..., **keywords: Unpack[InfoKeywords]
) -> float: ...
@overload
def mutual_info(
    x: Any, y: Any, *, given: Any = ..., alpha: Orders, **keywords: Unpack[InfoKeywords]
) -> Floats: ...
@explained
def mutual_info(
    x: Any,
    y: Any,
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
) -> float | Floats:
    """How much `x` says about `y`, in nats: I = E[log p(x, y) / (p(x) p(y))].

    It is 0 for independent columns, whatever their distributions. A pair depends on ranks alone.
    The estimator builds on Póczos, Kirshner and Szepesvári, "REGO", AISTATS 2010.

    Parameters
    ----------
    x, y
        Each a column or a set of columns: numbers, dates or labels, with gaps or without. Arrays
        of shape (batch, n, d) are batches. If `x` is a frame, `y` may name columns of it.
    given
        A column or set to hold fixed, or names in `x`: the result is what `x` still says once this
        is known.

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
    return _measure(
        checked(locals()), ask({"x": x, "y": y}, given, groups, SET_LIMIT, weights), progress
    )


def _measure(options: Options, asked: Asked, progress: bool | Report) -> float | Floats:
    with reporting(progress, "samples") as report:
        found = _core.mutual_info(asked.questions, asked.is_batch, options, options.runner(report))
    values: float | Floats = options.of(found, asked.is_batch)
    return values


def measured(x: Any, y: Any, given: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`mutual_info` of one sample as a row of `associations`, without the p-values."""
    options, asked = (
        checked(keywords),
        ask({"x": x, "y": y}, given, keywords.get("groups"), SET_LIMIT, keywords.get("weights")),
    )
    found = _core.mutual_info(asked.questions, False, options, options.runner())
    return {"info": options.in_unit(found.info), "score": found.score[:, 0], "n": found.n}


@overload
def total_correlation(
    data: Any, *, alpha: float = ..., **keywords: Unpack[InfoKeywords]
) -> float: ...
@overload
def total_correlation(data: Any, *, alpha: Orders, **keywords: Unpack[InfoKeywords]) -> Floats: ...
@explained
def total_correlation(
    data: Any,
    *,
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
) -> float | Floats:
    """The information among all the columns of `data`, in nats.

    This is I_alpha of Póczos, Kirshner and Szepesvári, "REGO", AISTATS 2010, equation 1: the Rényi
    divergence of the joint distribution from the product of its margins. For two columns it is
    `mutual_info`.

    Parameters
    ----------
    data
        A table of shape (n, d) with d >= 2, or a batch of shape (batch, n, d).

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
    return _measure(
        checked(locals()), ask({"data": data}, None, groups, GRAPH_LIMIT, weights), progress
    )


@explained
def copula(data: Any, *, rng: Seed = 0, workers: int = -1) -> Floats:
    """The empirical copula: each value's rank in its column, over the number of values there.

    Ties are broken at random by `rng`, for each column independently. Missing values stay NaN.

    Parameters
    ----------
    data
        A table of shape (n, d), or a batch of shape (batch, n, d).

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
    options = checked(locals())
    samples, is_batch = read_batch(data, "data", NO_LIMIT)
    copulas = [
        _core.empirical_copula(sample.columns(), options, options.runner()).reshape(
            sample.rows, len(sample.sources)
        )
        for sample in samples
    ]
    return np.reshape(copulas, np.shape(data)) if is_batch else copulas[0]
