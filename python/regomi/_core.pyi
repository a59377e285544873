from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from regomi._columns import Column
from regomi._options import Options, Runner

_Floats: TypeAlias = NDArray[np.float64]
_Columns: TypeAlias = Sequence[Column]
_Table: TypeAlias = tuple[_Columns, _Columns | None, _Columns]
_Graph: TypeAlias = tuple[NDArray[np.int64], _Floats]

__all__ = [
    "__version__",
    "confidence_interval",
    "empirical_copula",
    "entropy",
    "independence_test",
    "k_mst",
    "knn",
    "lagged_info",
    "mst",
    "mutual_info",
    "pair_tests",
    "pairs",
    "register",
    "robust_entropy",
    "simd",
    "total_correlation",
    "transfer_entropy",
    "tsp",
]

__version__: str
simd: str

def knn(points: _Floats, k: int, runner: Runner) -> _Graph: ...
def mst(points: _Floats, algorithm: str, runner: Runner) -> _Graph: ...
def tsp(points: _Floats, runner: Runner) -> _Graph: ...
def k_mst(points: _Floats, n_keep: int, cells: int | None, runner: Runner) -> _Graph: ...
def empirical_copula(data: _Columns, options: Options, runner: Runner) -> _Floats: ...
def mutual_info(
    samples: Sequence[Sequence[_Columns]], is_batch: bool, options: Options, runner: Runner
) -> _Floats: ...
def total_correlation(
    samples: Sequence[_Columns], is_batch: bool, options: Options, runner: Runner
) -> _Floats: ...
def entropy(
    samples: Sequence[_Columns], is_batch: bool, options: Options, runner: Runner
) -> _Floats: ...
def pairs(tables: Sequence[_Table], options: Options, runner: Runner) -> list[_Floats]: ...
def independence_test(
    samples: Sequence[Sequence[_Columns]],
    is_batch: bool,
    count: int,
    options: Options,
    runner: Runner,
) -> _Floats: ...
def confidence_interval(
    samples: Sequence[Sequence[_Columns]],
    is_batch: bool,
    level: float,
    count: int,
    options: Options,
    runner: Runner,
) -> _Floats: ...
def lagged_info(
    series: Sequence[_Columns], lags: Sequence[int], count: int, options: Options, runner: Runner
) -> tuple[_Floats, int, _Floats]: ...
def transfer_entropy(
    series: Sequence[_Columns], lag: int, history: int, count: int, options: Options, runner: Runner
) -> tuple[_Floats, int, _Floats]: ...
def pair_tests(tables: Sequence[_Table], options: Options, runner: Runner) -> list[_Floats]: ...
def robust_entropy(
    data: _Floats,
    orders: Sequence[float],
    keep: float | None,
    cells: int | None,
    seed: int,
    runner: Runner,
) -> tuple[_Floats, NDArray[np.uint32], _Floats]: ...
def register(
    images: _Columns, shapes: Sequence[Sequence[int]], transform: str, seed: int, runner: Runner
) -> tuple[list[list[float]], float, bool]: ...
