"""The `progress=` keyword of long calls."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from regomi._input.options import Report
from regomi._run.extras import needs_extra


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
