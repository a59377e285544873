"""One page that explains a table."""

import html
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regomi._input.options import NanPolicy, Report, Seed, checked, explained
from regomi._run.extras import needs_extra
from regomi._run.progress import reporting


@dataclass(frozen=True, repr=False)
class Page:
    """A report. It shows itself in a notebook."""

    html: str
    """The whole page. It has no scripts, and needs no network."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file."""
        Path(path).write_text(self.html, "utf-8")

    def __repr__(self) -> str:
        return f"<regomi report of {len(self.html) / 1000:,.0f} kB: .save(path) writes it>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            f'<iframe title="regomi report" sandbox srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 80vh; min-height: 600px; border: 0"></iframe>'
        )


@explained
def report(
    table: Any,
    target: Any = None,
    *,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    title: str | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Page:
    """One page on what depends on what in a table. It needs the `report` extra.

    The page has the strongest pairs, each with its picture, shape and p-value; a heat map; the
    Chow-Liu tree; the columns that only restate others; and how each column was read. With a target
    it opens with what looks like a leak, what each feature tells by itself, how much each matters
    beside the others, and which act together.

    Its scatter plots show up to 1,000 rows, and it names some labels and extreme values.

    Parameters
    ----------
    table
        An array or data frame of shape (n, d), with up to 2,000 columns.
    target
        A column to explain, or its name in `table`.
    time
        Each row's time, or that column's name, as for `associations`.
    title
        The page's heading.

    Returns
    -------
    A `Page`, with `html` and `save(path)`.

    Examples
    --------
    >>> import numpy as np, pandas as pd, regomi
    >>> x, a, b = np.random.default_rng(0).normal(size=(3, 500))
    >>> page = regomi.report(pd.DataFrame({"x": x, "noise": a, "bowl": x**2 + b}))
    >>> "curved" in page.html
    True
    >>> page.save("report.html")
    """
    options = checked(locals())
    with needs_extra("report"):
        from regomi._report.findings import Findings
        from regomi._report.page import render
    with reporting(progress, "report") as tell:
        return Page(render(Findings(table, target, groups, weights, time, options, tell), title))
