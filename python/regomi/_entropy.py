"""Shannon and Rényi entropy."""

from typing import Any, Unpack, overload

from regomi import _core
from regomi._input.columns import Column
from regomi._input.options import (
    EntropyKeywords,
    Floats,
    GraphName,
    Method,
    NanPolicy,
    Orders,
    Ranks,
    Report,
    Seed,
    checked,
    explained,
)
from regomi._input.questions import Question, by_name, one_column
from regomi._input.samples import GRAPH_LIMIT, Sample, read_together
from regomi._input.weights import weighed
from regomi._run.progress import reporting


@overload
def entropy(data: Any, *, alpha: float = ..., **keywords: Unpack[EntropyKeywords]) -> float: ...
@overload
def entropy(data: Any, *, alpha: Orders, **keywords: Unpack[EntropyKeywords]) -> Floats: ...
@explained
def entropy(
    data: Any,
    *,
    groups: Any = None,
    weights: Any = None,
    alpha: float | Orders = 1.0,
    graph: GraphName = "knn",
    k: Ranks = None,
    keep: float | None = None,
    method: Method = "calibrated",
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> float | Floats:
    """The joint entropy of the columns of `data`, in nats: H = log E[f^(alpha - 1)] / (1 - alpha).

    Numbers give differential entropy, in their own units; rounded ones give that of what was
    measured. Strings, categoricals and booleans give the discrete entropy of their shares. The
    graph estimator is that of Hero and Michel (1998), as in equation 5 of "REGO", AISTATS 2010.

    Parameters
    ----------
    data
        A column, a table of shape (n, d), or a batch of shape (batch, n, d).

    Returns
    -------
    A float. A batch adds a first axis, and a sequence of orders a last one.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> box = np.random.default_rng(0).uniform(0, 4, size=(20_000, 2))
    >>> regomi.entropy(box, alpha=[0.5, 1], base=2).round(1)
    array([4., 4.])
    >>> regomi.entropy(["heads", "tails"] * 50, base=2)
    1.0
    """
    options = checked(locals())
    arguments = by_name({"data": data, "groups": groups, "weights": weights})
    samples, is_batch = read_together(arguments, GRAPH_LIMIT)
    questions = [
        Question(_columns(own), [], [], one_column(labels), weighing)
        for (own, labels), weighing in map(weighed, samples)
    ]
    with reporting(progress, "samples") as report:
        values = _core.entropy(questions, is_batch, options, options.runner(report))
    found: float | Floats = options.finish(values if is_batch else values[0])
    return found


def _columns(sample: Sample) -> list[Column]:
    labels = [source for source in sample.sources if source.is_discrete()]
    if not labels:
        return [Column(source.name, source.numbers(), False) for source in sample.sources]
    if len(labels) < len(sample.sources):
        number = next(source for source in sample.sources if not source.is_discrete())
        raise ValueError(
            f"{labels[0].name} holds labels and {number.name} numbers, and discrete and "
            "differential entropy do not add up: take them apart, or make both labels"
        )
    # Information pools the rare labels of a nominal column; entropy counts each.
    return [column._replace(nominal=False) for column in sample.columns()]
