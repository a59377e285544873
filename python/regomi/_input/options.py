"""The keywords that the public functions share: each is explained and checked here, once."""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from regomi._core import Measures

GraphName = Literal["knn", "mst", "tsp", "kmst"]
Method = Literal["calibrated", "paper", "histogram"]
NanPolicy = Literal["auto", "omit", "value", "raise", "propagate"]
Seed = int | np.random.Generator | None
Report = Callable[[int, int], object]

MAX_NEIGHBOURS = 1_000
MAX_RESAMPLES = 1_000_000
FALSE_DISCOVERIES = 0.05
"""A pair whose adjusted p-value is above this can't be told from noise, and has no shape."""

Floats = NDArray[np.float64]
Orders = Sequence[float] | Floats
Ranks = int | Sequence[int] | None

_Function = TypeVar("_Function", bound=Callable[..., Any])

_EXPLANATIONS = {
    "groups": "A label for each row, or a column's name. Rows of one group, such as a patient's "
    "visits, are not independent evidence.",
    "weights": "A sampling weight for each row, or a column's name. The result is then that of the "
    "population that the rows stand for, and the evidence is that of the rows that there are.",
    "alpha": "The Rényi order, above 0 and at most 100; 1 is Shannon's. A sequence adds a last "
    "axis. Sets, conditions and labels need 1.",
    "graph": 'The graph whose edges are measured: "knn", "mst", "tsp" or "kmst".',
    "k": 'The neighbours, for "knn": an int is 1 to k, and a sequence exactly those ranks. None '
    'is range(3, 9), or 3 for method="paper", shrunk to fit a small sample.',
    "keep": 'The share of the points in a k-MST. It goes with graph="kmst".',
    "method": '"calibrated", or the REGO paper\'s "paper" and "histogram".',
    "normalize": "Give a score from 0 to 1, which is abs(rho) for a Gaussian pair.",
    "clip": "Shrink noise away, and never go below 0. Turn it off for raw values to average.",
    "base": "Of the logarithm: None gives nats, and 2 bits.",
    "nan_policy": '"auto" makes a gap a value of its own in a feature or in a member of a set, and '
    'leaves out any other row with a gap. "omit" leaves out every such row, and "value" none. '
    '"raise" refuses gaps, and "propagate" gives NaN.',
    "rng": "The seed for ties, folds and shuffles. A Generator gives one seed a call, and None a "
    "fresh one.",
    "workers": "Threads; -1 is all that the process may use. They never change the result.",
    "executor": "Runs blocks of the work elsewhere, such as on a cluster, with the same result.",
    "progress": "True draws a bar. A function is called with (done, total).",
}


class EntropyKeywords(TypedDict, total=False):
    """For overloads. The functions themselves spell their keywords out."""

    groups: Any
    weights: Any
    graph: GraphName
    k: Ranks
    keep: float | None
    method: Method
    base: float | None
    nan_policy: NanPolicy
    rng: Seed
    workers: int
    progress: bool | Report


class InfoKeywords(EntropyKeywords, total=False):
    normalize: bool
    clip: bool


def explained(function: _Function) -> _Function:
    """Adds the shared keywords that a function takes to the parameters in its docstring."""
    text = inspect.cleandoc(function.__doc__ or "")
    own = {name for line in text.splitlines() for name in line.split(", ")}
    lines = [
        f"{name}\n{textwrap.indent(textwrap.fill(_EXPLANATIONS[name], 92), '    ')}\n"
        for name in inspect.signature(function).parameters
        if name in _EXPLANATIONS and name not in own
    ]
    before, heading, after = text.partition("Parameters\n----------\n")
    listed, gap, rest = after.partition("\n\n")
    function.__doc__ = f"{before}{heading}{listed}\n{''.join(lines).rstrip()}{gap}{rest}"
    return function


class Runner(NamedTuple):
    """How the core runs a call: on how many threads (0 is all), and where it reports progress."""

    threads: int
    report: Report | None = None


@dataclass(frozen=True)
class Options:
    """Checked keywords, in the form that the core reads."""

    orders: tuple[float, ...]
    many_orders: bool
    graph: GraphName
    ranks: tuple[int, ...] | None
    keep: float | None
    method: Method
    normalize: bool
    clip: bool
    base: float | None
    nan_policy: NanPolicy
    seed: int
    threads: int

    def runner(self, report: Report | None = None) -> Runner:
        return Runner(self.threads, report)

    @property
    def unit(self) -> str:
        """What the values are in."""
        return "score" if self.normalize else unit_name(self.base)

    def in_unit(self, nats: Floats) -> Any:
        """Puts the core's nats, whose last axis is the order, in the caller's unit and shape."""
        return self.shaped(nats if self.base is None else nats / math.log(self.base))

    def shaped(self, values: Floats) -> Any:
        if not self.many_orders:
            values = values[..., 0]
        return values if values.ndim else float(values)

    def finish(self, values: Floats) -> Any:
        """The same for values that are scores if the caller asked for those."""
        return self.shaped(values) if self.normalize else self.in_unit(values)

    def of(self, measures: "Measures", is_batch: bool = True) -> Any:
        """The values that the caller asked for: of each sample of a batch, or of the only one."""
        values = measures.score if self.normalize else measures.info
        return self.finish(values if is_batch else values[0])


def unit_name(base: float | None) -> str:
    return "nats" if base is None else "bits" if base == 2 else f"base {base:g}"


def checked(arguments: Mapping[str, Any]) -> Options:
    """The shared keywords among a function's `locals()`, with defaults for those that it lacks."""
    return _checked(**{name: arguments[name] for name in _CHECKED if name in arguments})


def _checked(
    *,
    alpha: Any = 1.0,
    graph: Any = "knn",
    k: Any = None,
    keep: Any = None,
    method: Any = "calibrated",
    normalize: Any = False,
    clip: Any = True,
    base: Any = None,
    nan_policy: Any = "auto",
    rng: Any = 0,
    workers: Any = -1,
) -> Options:
    many_orders = np.ndim(alpha) > 0
    orders = tuple(real("alpha", a, above=0) for a in (alpha if many_orders else [alpha]))
    if not orders:
        raise ValueError("alpha must hold at least one order")
    if base is not None and real("base", base, above=0) == 1:
        raise ValueError("base must not be 1")
    return Options(
        orders=orders,
        many_orders=many_orders,
        graph=choice("graph", graph, get_args(GraphName)),
        ranks=_ranks(k),
        keep=None if keep is None else real("keep", keep, above=0, at_most=1),
        method=choice("method", method, get_args(Method)),
        normalize=flag("normalize", normalize),
        clip=flag("clip", clip),
        base=base,
        nan_policy=choice("nan_policy", nan_policy, get_args(NanPolicy)),
        seed=_seed(rng),
        threads=_threads(workers),
    )


_CHECKED = tuple(inspect.signature(_checked).parameters)


def resamples(n_resamples: Any, *, at_least: int = 0) -> int:
    return integer("n_resamples", n_resamples, at_least=at_least, at_most=MAX_RESAMPLES)


def integer(name: str, value: Any, *, at_least: int, at_most: int = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < at_least:
        raise ValueError(f"{name} must be at least {at_least}, not {value}")
    if int(value) > at_most:
        raise ValueError(f"{name} = {value} is over the limit of {at_most}")
    return int(value)


def real(name: str, value: Any, *, above: float, at_most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (above < float(value) <= at_most and math.isfinite(value)):
        bound = "finite" if at_most == math.inf else f"at most {at_most}"
        raise ValueError(f"{name} must be above {above} and {bound}, not {value}")
    return float(value)


def confidence(level: Any) -> float:
    """The `level` of an interval."""
    if real("level", level, above=0, at_most=1) == 1:
        raise ValueError("level must be below 1")
    return float(level)


def choice(name: str, value: Any, choices: Sequence[str]) -> Any:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def neighbours(k: Any) -> int:
    return integer("k", k, at_least=1, at_most=MAX_NEIGHBOURS)


def _ranks(k: Any) -> tuple[int, ...] | None:
    if k is None:
        return None
    if not isinstance(k, range) and np.ndim(k) == 0:
        return tuple(range(1, neighbours(k) + 1))
    ranks = tuple(sorted({neighbours(rank) for rank in k}))
    if not ranks:
        raise ValueError("k must hold at least one neighbour rank")
    return ranks


def _seed(rng: Any) -> int:
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
    return integer("rng", rng, at_least=0, at_most=2**64 - 1)


def _threads(workers: Any) -> int:
    if integer("workers", workers, at_least=-1) == 0:
        raise ValueError("workers must be a number of threads, or -1 for all, not 0")
    return max(int(workers), 0)
