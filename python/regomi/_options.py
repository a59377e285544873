"""The keywords that the public functions share: each is declared and checked here, once."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

GraphName = Literal["knn", "mst", "tsp", "kmst"]
Method = Literal["calibrated", "paper", "histogram"]
NanPolicy = Literal["omit", "raise", "propagate"]
Seed = int | np.random.Generator | None
Report = Callable[[int, int], object]

MAX_NEIGHBOURS = 1_000


class RunKeywords(TypedDict, total=False):
    workers: int


class TieKeywords(RunKeywords, total=False):
    rng: Seed


class SampleKeywords(TieKeywords, total=False):
    nan_policy: NanPolicy


class UnitKeywords(SampleKeywords, total=False):
    base: float | None


class EntropyKeywords(UnitKeywords, total=False):
    alpha: float | Sequence[float]
    graph: GraphName
    k: int | Sequence[int] | None
    keep: float | None
    method: Method


class InfoKeywords(EntropyKeywords, total=False):
    normalize: bool
    clip: bool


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
    nats_per_unit: float
    nan_policy: NanPolicy
    seed: int
    threads: int

    def runner(self, report: Report | None = None) -> Runner:
        return Runner(self.threads, report)

    def finish(self, values: NDArray[np.float64]) -> Any:
        """Puts the core's values, whose last axis is the order, in the caller's unit and shape."""
        if not self.normalize:
            values /= self.nats_per_unit
        if not self.many_orders:
            values = values[..., 0]
        return values if values.ndim else float(values)


def parse(function: str, keywords: Mapping[str, Any], accepted: type) -> Options:
    """Checks a function's keywords against the TypedDict that it accepts, and fills in defaults."""
    for name in keywords:
        if name not in accepted.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
    return _checked(**keywords)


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
    nan_policy: Any = "omit",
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
        nats_per_unit=1.0 if base is None else math.log(base),
        nan_policy=choice("nan_policy", nan_policy, get_args(NanPolicy)),
        seed=_seed(rng),
        threads=_threads(workers),
    )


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
