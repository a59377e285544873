"""The work of `importance` and `interactions`: read a file, call the library, lay out rows."""

from collections.abc import Sequence

import polars as pl

import regomi
from regomi._input.options import FALSE_DISCOVERIES
from regomi.cli._analyses import Analysis, noise_marks
from regomi.cli._arguments import Selection
from regomi.cli.read.names import find_columns


class Explanation(Analysis):
    def importance(
        self,
        target: str,
        selection: Selection,
        given: Sequence[str],
        sets: Sequence[str],
        level: float,
    ) -> None:
        named = dict(own.split("=", 1) for own in sets if "=" in own)
        if len(named) < len(sets):
            raise ValueError("--sets takes NAME=COLUMN,COLUMN, with a new name for each set")
        table, goal, held = self._read_against(target, selection, given)
        with self._results.progress("Measuring") as progress:
            rows = regomi.importance(
                table,
                goal,
                sets={name: find_columns([own], table.columns) for name, own in named.items()},
                given=held if held.width else None,
                level=level,
                progress=progress,
                **self._keywords,
            )
        footer = [
            f"The shares add up to {rows['share'].sum():.3f} {self._unit} about "
            f"{goal.columns[0]}{_given(held)}.",
            "unique is what a feature adds to all the others, and p tests that.",
        ]
        headings = {"share": f"share ({self._unit})", "pvalue": "p"}
        self._results.write(rows, lambda kept: (kept.rename(headings), footer))
        self._results.draw(
            lambda: regomi.plot.importance(rows, top=self._writing.top or 20, unit=self._unit)
        )

    def interactions(
        self, target: str, selection: Selection, given: Sequence[str], level: float
    ) -> None:
        table, goal, held = self._read_against(target, selection, given)
        with self._results.progress("Searching") as progress:
            rows = regomi.interactions(
                table,
                goal,
                top=self._writing.top or 20,
                given=held if held.width else None,
                level=level,
                progress=progress,
                **self._keywords,
            )
        if not rows.height:
            raise ValueError("interactions need a target that varies, and two different columns")
        count = (rows["adjusted"] <= FALSE_DISCOVERIES).sum()
        verdict = f"{count} of these pairs act" if count > 1 else "1 pair acts"
        footer = [
            f"{verdict if count else 'No pair can be shown to act'} together on "
            f"{goal.columns[0]}{_given(held)}. p is adjusted for all the pairs."
        ]
        headings = {"info": f"info ({self._unit})", "adjusted": "p"}
        marks = noise_marks("p", FALSE_DISCOVERIES)
        self._results.write(
            rows, lambda kept: (kept.drop("pvalue").rename(headings).with_columns(marks), footer)
        )
        x, y = (table.get_column(rows[side][0]) for side in "xy")
        self._results.draw(lambda: regomi.plot.interaction(x, y, goal.to_series()))


def _given(held: pl.DataFrame) -> str:
    return f", given {', '.join(held.columns)}" if held.width else ""
