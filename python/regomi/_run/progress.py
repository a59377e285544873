"""The `progress=` keyword of long calls."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

import numpy as np

from regomi._input.options import Report
from regomi._run.extras import needs_extra


class Stages:
    """One count from 0 to 1,000 for a job of several calls, each with its expected cost."""

    _TOTAL = 1_000

    def __init__(self, report: Report | None, costs: Mapping[str, float]) -> None:
        self._report, self._costs, self._done = report, costs, 0

    def start(self, name: str) -> Report | Literal[False]:
        """Counts all stages before this one as done, and gives its own `progress`."""
        if (report := self._report) is None:
            return False
        costs = list(self._costs.values())
        before = sum(costs[: list(self._costs).index(name)])

        def own(done: int, total: int) -> None:
            # A call's total may still grow, so none is taken to be over until the next starts.
            share = (before + self._costs[name] * (done / total if done < total else 0)) / sum(
                costs
            )
            self._done = min(max(self._done, int(share * self._TOTAL)), self._TOTAL - 1)
            report(self._done, self._TOTAL)

        own(0, 1)
        return own

    def finish(self) -> None:
        if self._report:
            self._report(self._TOTAL, self._TOTAL)


@contextmanager
def reporting(progress: bool | Report, description: str) -> Iterator[Report | None]:
    """Gives the function to call with `(done, total)` during the block, or None for silence.

    True draws a bar, in a terminal or a notebook. A function is passed through.
    """
    if callable(progress):
        yield progress
        return
    if not isinstance(progress, bool | np.bool_):
        raise TypeError(
            f"progress must be True, False or a function of (done, total), not {progress!r}"
        )
    if not progress:
        yield None
        return

    with needs_extra("progress"):
        # The text bar works in a notebook too, where tqdm.auto warns unless ipywidgets is there.
        from tqdm import tqdm

    with tqdm(desc=description, unit="") as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report
        # Reports are periodic, so the last one may be short of the end, or never come.
        total = bar.total or 1
        report(total, total)
