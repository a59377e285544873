"""A test of conditional independence for causal discovery, and its ways into other libraries.

None of causal-learn, pgmpy and dowhy is needed to import this.
"""

import math
import sys
from dataclasses import replace
from typing import Any

from regomi import _core
from regomi._input.options import NanPolicy, Seed, checked, explained, resamples
from regomi._input.questions import ask
from regomi._input.samples import MATRIX_LIMIT, SET_LIMIT, read
from regomi.causal._tester import Tester

__all__ = ["PgmpyTest", "Tester", "pvalue", "register_causallearn"]


@explained
def pvalue(
    x: Any,
    y: Any,
    given: Any = None,
    *,
    groups: Any = None,
    weights: Any = None,
    n_resamples: int = 0,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
) -> float:
    """The p-value of `regomi.independence_test` alone, in the form that dowhy's `gcm` calls.

    Pass it there as `independence_test` and as `conditional_independence_test`.

    Parameters
    ----------
    x, y, given
        Each a column or a set of columns. `given` may have none.
    n_resamples
        The number of shuffles. 0 gives p-values in closed form, down to 1e-300.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> x, z, y = np.random.default_rng(0).normal(size=(3, 1_000)).cumsum(axis=0)
    >>> regomi.causal.pvalue(x, y) < 1e-9, regomi.causal.pvalue(x, y, z) > 0.05
    (True, True)
    """
    options, count = checked(locals()), resamples(n_resamples)
    is_empty = getattr(given, "shape", ())[1:] == (0,)
    asked = ask({"x": x, "y": y}, None if is_empty else given, groups, SET_LIMIT, weights)
    if asked.is_batch:
        raise ValueError("x and y must have 1 or 2 dimensions, not 3")
    [question], runner = asked.questions, options.runner()
    return _core.pvalue(question, count, options, runner)


def register_causallearn() -> None:
    """Makes "regomi" a test that causal-learn knows, as in `pc(data, indep_test="regomi")`.

    Further keywords of `pc`, `fci` and `CIT` go to `Tester`, such as `labels` and `groups`. The
    array may have gaps, and with `dtype=object` strings too.
    """
    try:
        from causallearn.utils.cit import register_ci_test

        from regomi.causal._causallearn import CausalLearnTest
    except ImportError as error:
        raise ImportError(
            f"{error}. Get it with: python -m pip install --upgrade causal-learn"
        ) from None
    register_ci_test("regomi", CausalLearnTest)


class PgmpyTest:
    """A `ci_test` for pgmpy, as in `PC(ci_test=PgmpyTest(frame)).fit(frame)`.

    It answers about the table that it was given, whatever pgmpy is fitted to. Keywords go to
    `Tester`.
    """

    __test__ = False

    p_value_: float
    """Of the last test."""
    effect_size_: float
    """After `run_test`, the link's score from 0 to 1. After `is_independent`, which makes no
    estimate, it is -ln(p) over the number of rows, by which pgmpy can rank separating sets."""

    def __init__(self, table: Any, **keywords: Any) -> None:
        table = read(table, "table", MATRIX_LIMIT)
        if table.labels is None:
            table = replace(table, labels=[f"x{at}" for at in range(len(table.sources))])
        self._tester, self._rows = Tester(table, **keywords), table.rows

    def is_independent(
        self, X: Any, Y: Any, Z: Any = (), significance_level: float = 0.05, **_: Any
    ) -> bool:
        """Whether the p-value is above the level."""
        self.p_value_ = found = self._tester([X], [Y], list(Z))
        self.effect_size_ = -math.log(max(found, sys.float_info.min)) / self._rows
        return found > significance_level

    __call__ = is_independent

    def run_test(self, X: Any, Y: Any, Z: Any = ()) -> tuple[float, float]:
        """The link's score and its p-value, which `edge_strength` and `ExpertInLoop` ask for."""
        self.is_independent(X, Y, Z)
        self.effect_size_ = self._tester.score([X], [Y], list(Z))
        return self.effect_size_, self.p_value_
