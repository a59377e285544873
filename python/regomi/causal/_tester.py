"""Many tests of independence on one table."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from regomi import _core
from regomi._input.options import NanPolicy, Seed, checked, explained, resamples
from regomi._input.questions import ask, place_of
from regomi._input.samples import MATRIX_LIMIT
from regomi._run.panics import guarded

_Places = tuple[int, ...]


class Tester:
    """Tests of independence among one table's columns. It ranks them once, and remembers its fits.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> chain = np.random.default_rng(0).normal(size=(1_000, 3)).cumsum(axis=1)
    >>> test = regomi.causal.Tester(chain)
    >>> test(0, 2) < 1e-9, test(0, 2, given=[1]) > 0.05
    (True, True)
    """

    __test__ = False  # or pytest would collect it

    @explained
    def __init__(
        self,
        table: Any,
        *,
        labels: Any = (),
        groups: Any = None,
        weights: Any = None,
        n_resamples: int = 0,
        nan_policy: NanPolicy = "auto",
        rng: Seed = 0,
        workers: int = -1,
    ) -> None:
        """Prepares a table. Each test leaves out the rows with a gap in x, y or the condition.

        Parameters
        ----------
        table
            An array or data frame of shape (n, d), with columns of any kind.
        labels
            The columns whose numbers are codes with no order. Strings and categoricals need no
            declaring.
        n_resamples
            The number of shuffles. 0 gives p-values in closed form, down to 1e-300.
        """
        self._options, self._count = checked(locals()), resamples(n_resamples)
        asked = ask({"table": table}, None, groups, MATRIX_LIMIT, weights)
        if asked.is_batch:
            raise ValueError("table must have 1 or 2 dimensions, not 3")
        [self._question], [first] = asked.questions, asked.firsts
        self._table = replace(first, sources=[], index=None)
        self._names = frozenset(() if first.labels is None else first.labels)
        for at in self._places(labels, "labels"):
            self._question.x[at] = self._question.x[at]._replace(nominal=True)
        self._answers: dict[tuple[_Places, ...], float] = {}
        self._prepare()

    def __call__(self, x: Any, y: Any, given: Any = ()) -> float:
        """The p-value of `x` and `y` being independent, given other columns.

        Each is a column's name or position, or several of them.
        """
        places = self._asked(x, y, given)
        if places not in self._answers:
            try:
                self._answers[places] = self._core.pvalue(places, self._count, self._runner)
            except ValueError as error:
                x, y, given = (", ".join(self._question.x[at].name for at in own) for own in places)
                held = f" given {given}" if given else ""
                raise ValueError(f"testing {x} against {y}{held}: {error}") from None
        return self._answers[places]

    def score(self, x: Any, y: Any, given: Any = ()) -> float:
        """How strong their link is, from 0 to 1, as `mutual_info` gives with `normalize=True`."""
        return self._core.score(self._asked(x, y, given), self._runner)

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the table, and makes its own fits."""
        return {**vars(self), "_core": None, "_answers": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def _prepare(self) -> None:
        self._runner = self._options.runner()
        self._core: _core.Tester = guarded(_core.Tester)(
            self._question, self._options, self._runner
        )

    def _asked(self, x: Any, y: Any, given: Any) -> tuple[_Places, ...]:
        sides = sorted([self._places(x, "x"), self._places(y, "y")])
        if not sides[0]:
            raise ValueError("x and y must each name a column")
        return (*sides, self._places(given, "given"))

    def _places(self, columns: Any, argument: str) -> _Places:
        is_one = isinstance(columns, str) or not hasattr(columns, "__iter__")
        if is_one or (isinstance(columns, tuple) and columns in self._names):
            columns = [] if columns is None else [columns]
        return tuple(sorted({self._place(name, argument) for name in columns}))

    def _place(self, name: Any, argument: str) -> int:
        if not isinstance(name, int | Integral) or name in self._names:
            return place_of(self._table, name, argument)
        if isinstance(name, bool):
            raise TypeError(f"{argument} must hold names or positions, not a mask")
        width = len(self._question.x)
        if not -width <= int(name) < width:
            raise ValueError(f"{argument}: table has {width} columns, and none at {name}")
        return int(name) % width
