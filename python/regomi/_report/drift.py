"""Fills the template of a comparison's page. Jinja escapes all that goes in."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from regomi._core import __version__
from regomi._input.options import FALSE_DISCOVERIES
from regomi._report.page import environment
from regomi._report.sketches import Grid, Sketch, Sketches
from regomi._show.text import printable
from regomi._show.variables import name_of

_LISTED = 500
# The size of a histogram, in the units of its picture.
_WIDTH, _HEIGHT = 240, 120


def render(found: Any, sketches: Sketches, names: tuple[str, str]) -> str:
    """For a `Comparison`, and the `names` of its two tables."""
    is_array = isinstance(found.columns, dict)
    columns = found.columns if is_array else nw.from_native(found.columns).to_dict(as_series=False)

    def named(name: Any) -> str:
        return f"column {name}" if is_array else name_of(name)

    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows = [row | {"name": named(row["column"])} for row in rows]
    template = environment().get_template("drift.html")
    return template.render(
        found=found,
        sketches=sketches,
        names=[printable(name) for name in names],
        changed=[row for row in rows if row["adjusted"] <= FALSE_DISCOVERIES],
        listed=rows[:_LISTED],
        width=len(rows),
        selected=list(zip(map(named, found.selected), found.gains, strict=True)),
        outlines=_outlines,
        cells=_cells,
        box=f"0 -2 {_WIDTH} {_HEIGHT + 2}",
        level=FALSE_DISCOVERIES,
        version=__version__,
    )


def _outlines(sketch: Sketch) -> list[str]:
    """An SVG path for each table's histogram."""
    shares = np.array(sketch.shares)
    tops, step = _HEIGHT * (1 - shares / shares.max()), _WIDTH / shares.shape[1]
    steps = ("".join(f"V{top:.1f}h{step:.2f}" for top in own) for own in tops)
    return [f"M0 {_HEIGHT}{own}V{_HEIGHT}" for own in steps]


def _cells(grid: Grid) -> list[list[tuple[float, float, float]]]:
    """For each table, a square for each cell, as its corner and side. Its area shows the share."""
    shares = np.array(grid.shares)
    sides, height = 0.94 * np.sqrt(shares / shares.max()), shares.shape[2]
    return [
        [
            (round(x + (1 - side) / 2, 2), round(height - y - (1 + side) / 2, 2), round(side, 2))
            for (x, y), side in np.ndenumerate(own)
            if side
        ]
        for own in sides
    ]
