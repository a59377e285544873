from collections.abc import Sequence
from decimal import Decimal
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Column
from regomi._input.options import Options, Runner
from regomi._input.questions import Question
from regomi.images._solve import Problem

_Floats: TypeAlias = NDArray[np.float64]
_Columns: TypeAlias = Sequence[Column]
_Questions: TypeAlias = Sequence[Question]
_Graph: TypeAlias = tuple[NDArray[np.int64], _Floats]

__all__ = [
    "Alignment",
    "Compared",
    "Measures",
    "Selection",
    "Tester",
    "__version__",
    "clock_keys",
    "compare",
    "confidence_interval",
    "decimal_floats",
    "distinct_rows",
    "empirical_copula",
    "entropy",
    "importance",
    "independence_test",
    "interactions",
    "k_mst",
    "knn",
    "lagged_info",
    "least_information",
    "least_pvalues",
    "mst",
    "mutual_info",
    "network",
    "pair_tests",
    "pairs",
    "pvalue",
    "ranks_given",
    "register",
    "robust_entropy",
    "screen_pairs",
    "select",
    "serial_pvalues",
    "simd",
    "some_pair_tests",
    "suspects",
    "transfer_entropy",
    "trends",
    "tsp",
]

__version__: str
simd: str

@final
class Measures:
    @property
    def info(self) -> _Floats: ...
    @property
    def score(self) -> _Floats: ...
    @property
    def n(self) -> NDArray[np.int64]: ...
    @property
    def pvalue(self) -> _Floats: ...
    @property
    def adjusted(self) -> _Floats: ...

@final
class Selection:
    @property
    def places(self) -> list[int]: ...
    @property
    def gains(self) -> list[float]: ...
    @property
    def pvalues(self) -> list[float]: ...
    @property
    def information(self) -> float: ...

@final
class Compared:
    @property
    def whole(self) -> list[float]: ...
    @property
    def columns(self) -> list[list[float]]: ...
    @property
    def adjusted(self) -> list[float]: ...
    @property
    def places(self) -> list[int]: ...
    @property
    def gains(self) -> list[float]: ...
    @property
    def relation(self) -> list[float] | None: ...

def compare(
    question: Question, first: int, level: float, options: Options, runner: Runner
) -> Compared: ...
def pvalue(question: Question, count: int, options: Options, runner: Runner) -> float: ...

@final
class Tester:
    def __new__(cls, table: Question, options: Options, runner: Runner) -> Self: ...
    def pvalue(self, places: Sequence[Sequence[int]], count: int, runner: Runner) -> float: ...
    def score(self, places: Sequence[Sequence[int]], runner: Runner) -> float: ...

def knn(points: _Floats, k: int, runner: Runner) -> _Graph: ...
def mst(points: _Floats, algorithm: str, runner: Runner) -> _Graph: ...
def tsp(points: _Floats, runner: Runner) -> _Graph: ...
def k_mst(points: _Floats, n_keep: int, cells: int | None, runner: Runner) -> _Graph: ...
def empirical_copula(data: _Columns, options: Options, runner: Runner) -> _Floats: ...
def distinct_rows(
    table: Question, options: Options, runner: Runner
) -> tuple[NDArray[np.uint32], NDArray[np.float32] | None, NDArray[np.float32], bool] | None: ...
def mutual_info(
    questions: _Questions, is_batch: bool, options: Options, runner: Runner
) -> Measures: ...
def entropy(questions: _Questions, is_batch: bool, options: Options, runner: Runner) -> _Floats: ...
def pairs(
    tables: _Questions, features: bool, options: Options, runner: Runner
) -> list[_Floats]: ...
def screen_pairs(
    table: Question, count: int, options: Options, runner: Runner
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]: ...
def some_pair_tests(
    table: Question, places: NDArray[np.int64], options: Options, runner: Runner
) -> Measures: ...
def pair_tests(
    tables: _Questions, features: bool, options: Options, runner: Runner
) -> list[Measures]: ...
def select(
    question: Question, count: int | None, all: bool, level: float, options: Options, runner: Runner
) -> Selection: ...
def importance(
    question: Question,
    players: list[list[int]],
    level: float,
    unique: bool,
    options: Options,
    runner: Runner,
) -> _Floats: ...
def interactions(
    question: Question, top: int, level: float, options: Options, runner: Runner
) -> tuple[list[list[int]], _Floats]: ...
def trends(tables: _Floats, values: _Floats, runner: Runner) -> list[str]: ...
def least_information(table: _Floats) -> float: ...
def ranks_given(question: Question, runner: Runner) -> NDArray[np.float32]: ...
def independence_test(
    questions: _Questions, is_batch: bool, count: int, options: Options, runner: Runner
) -> tuple[Measures, _Floats]: ...
def confidence_interval(
    questions: _Questions,
    is_batch: bool,
    level: float,
    count: int,
    options: Options,
    runner: Runner,
) -> list[Measures]: ...
def lagged_info(
    question: Question,
    trials: Sequence[int],
    lags: Sequence[int],
    count: int,
    options: Options,
    runner: Runner,
) -> tuple[Measures, int, _Floats]: ...
def transfer_entropy(
    question: Question,
    trials: Sequence[int],
    lags: Sequence[Sequence[int]],
    asked: tuple[int, float],
    options: Options,
    runner: Runner,
) -> tuple[list[Measures], float, tuple[list[int], list[float], bool]]: ...
def suspects(
    question: Question,
    trials: Sequence[int],
    search: tuple[Sequence[int], float],
    targets: Sequence[int],
    options: Options,
    runner: Runner,
) -> list[list[tuple[int, int]]]: ...
def network(
    question: Question,
    trials: Sequence[int],
    search: tuple[Sequence[int], float],
    found: Sequence[Sequence[tuple[int, int]]] | None,
    options: Options,
    runner: Runner,
) -> list[dict[str, float]]: ...
def least_pvalues(question: Question, level: float, runner: Runner) -> _Floats: ...
def serial_pvalues(
    table: Question,
    cells: NDArray[np.int64],
    pvalues: _Floats,
    level: float,
    options: Options,
    runner: Runner,
) -> tuple[_Floats, _Floats, NDArray[np.bool_]]: ...
def robust_entropy(
    data: _Floats,
    orders: Sequence[float],
    keep: float | None,
    cells: int | None,
    seed: int,
    runner: Runner,
) -> tuple[_Floats, NDArray[np.uint32], _Floats]: ...

@final
class Alignment:
    @property
    def pose(self) -> list[list[float]]: ...
    @property
    def information(self) -> float: ...
    @property
    def reliable(self) -> bool: ...

def register(problem: Problem, runner: Runner) -> Alignment: ...
def decimal_floats(decimals: list[Decimal]) -> tuple[_Floats, bool]: ...
def clock_keys(clocks: list[object]) -> tuple[NDArray[np.uint64], bool]: ...
