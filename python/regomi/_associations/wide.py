"""The strongest pairs of a wide table: all are screened, and the likeliest are estimated."""

from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.copies import without_copies
from regomi._input.options import Options, Report
from regomi._input.questions import Question
from regomi._input.samples import MATRIX_LIMIT
from regomi._run.executor import run_blocks
from regomi._run.progress import reporting

# The pairs that are estimated: so many for each that is wanted, and so many more.
_CANDIDATES_EACH = 16
_MORE_CANDIDATES = 4096
# A table with fewer pairs than so many for each candidate is estimated whole.
_WORTH_SCREENING = 8
# A task for an executor holds about so many bytes of columns, and at least so many of them.
_TASK_BYTES = 16_000_000
_TASK_COLUMNS = 64

Places = NDArray[np.int64]
Screened = tuple[Places, NDArray[np.float32]]


def candidates(top: int) -> int:
    return _CANDIDATES_EACH * top + _MORE_CANDIDATES


def is_wide(width: int, top: int) -> bool:
    is_worth = width * (width - 1) // 2 > _WORTH_SCREENING * candidates(top)
    return is_worth or width > MATRIX_LIMIT[0]


def likeliest(
    question: Question,
    top: int,
    options: Options,
    executor: Executor | None,
    progress: bool | Report,
) -> tuple[Places, "_core.Measures"]:
    """The places of the candidates' two columns, in order, and their estimates and tests."""
    question, count = without_copies(question, options), candidates(top)
    with reporting(progress, "pairs screened") as report:
        if executor is None:
            pairs, _ = _screen(question, count, options, report)
        else:
            pairs, _ = _by_blocks(question, count, options, executor, report)
    pairs = pairs[np.lexsort(pairs.T[::-1])]
    used, places = np.unique(pairs.ravel(), return_inverse=True)
    with reporting(progress, "pairs") as report:
        own = question._replace(x=[question.x[at] for at in used])
        return pairs, _core.some_pair_tests(
            own, places.astype(np.int64), options, options.runner(report)
        )


def _screen(
    question: Question, count: int, options: Options, report: Report | None = None
) -> Screened:
    places, guesses = _core.screen_pairs(question, count, options, options.runner(report))
    return places.reshape(-1, 2).astype(np.int64), guesses


def _by_blocks(
    question: Question, count: int, options: Options, executor: Executor, report: Report | None
) -> Screened:
    columns = question.x
    step = max(_TASK_BYTES // (8 * len(columns[0].dense())), _TASK_COLUMNS) // 2
    blocks = list(combinations_with_replacement(range(0, len(columns), step), 2))

    def tasks() -> Iterator[tuple[tuple[int, int], tuple[Any, ...]]]:
        for a, b in blocks:
            others = [] if a == b else columns[b : b + step]
            yield (a, b), (question._replace(x=columns[a : a + step], y=others), count, options)

    pairs, guesses = np.empty((0, 2), np.int64), np.empty(0, np.float32)
    for done, (firsts, (more, theirs)) in enumerate(run_blocks(executor, _screen, tasks()), 1):
        pairs, guesses = np.r_[pairs, more + firsts], np.r_[guesses, theirs]
        best = np.lexsort((*pairs.T[::-1], -guesses))[:count]
        pairs, guesses = pairs[best], guesses[best]
        if report:
            report(done, len(blocks))
    return pairs, guesses
