"""What `regomi compare` does: reads two files, compares them, and lays out the rows."""

from itertools import chain
from pathlib import Path

import polars as pl

import regomi
from regomi._shapes import FALSE_DISCOVERIES
from regomi.cli._analyses import Analysis, chosen_columns, noise_marks
from regomi.cli._arguments import Selection
from regomi.cli._together import Together
from regomi.cli.read import Table, described, open_table
from regomi.cli.read.names import listing
from regomi.cli.read.source import STDIN


class Comparing(Analysis):
    def compare(self, other: Path, selection: Selection) -> None:
        if self._file == other == STDIN:
            raise ValueError("only one of the two tables can come from standard input")
        with self._results.progress("Reading"):
            tables, chosen, notes = self._read_both(other, selection)
        frames, groups = [], []
        for table in tables:
            frames += self._frames(table, chosen)
            groups.append(self._keywords.pop("groups", None))
        self._results.say(*notes)
        a, b = frames
        with self._results.progress("Comparing") as progress:
            labels = None if self._groups is None else groups
            found = regomi.compare(a, b, groups=labels, progress=progress, **self._keywords)
        self._write(found)
        self._results.draw(
            lambda: regomi.plot.bars(
                found.columns["score"],
                names=found.columns["column"].to_list(),
                top=self._writing.top or 30,
                unit="score of the difference",
            )
        )

    def _read_both(
        self, other: Path, selection: Selection
    ) -> tuple[list[Table], list[list[str]], list[str]]:
        """The columns that both files have, their names as `_chosen` lists them, and notes."""

        def choose(names: list[str]) -> list[list[str]]:
            return self._chosen(
                lambda names, taken: [chosen_columns(selection, names, taken, fewest=1)], names
            )

        readers = [
            open_table(file, self._reading, lambda names: [*chain(*choose(names))], dated=False)[0]
            for file in (self._file, other)
        ]
        (first, *rest), (second, *_) = (choose(reader.body.names) for reader in readers)
        if not (shared := [name for name in first if name in readers[1].cells]):
            raise ValueError(f"{self._file} and {other} have no column in common")
        notes = []
        for reader, names in zip(readers, (first, second), strict=True):
            if own := [name for name in names if not all(name in r.cells for r in readers)]:
                notes += [f"Only in {reader.source}, and left out: {listing(own)}", ""]
        names = [*chain(shared, *rest)]
        pairs = list(map(Together(readers, names, self._reading).read, names))
        tables = [
            described(reader, dict(zip(names, parsed, strict=True)))
            for reader, *parsed in zip(readers, *pairs, strict=True)
        ]
        return tables, [shared, *rest], notes

    def _write(self, found: regomi.Comparison) -> None:
        whole = [(None, found.info, found.score, found.pvalue, found.pvalue)]
        rows = pl.concat([pl.DataFrame(whole, found.columns.schema, orient="row"), found.columns])
        rows = rows.with_columns(selected=pl.col("column").is_in(found.selected))
        if found.pvalue > FALSE_DISCOVERIES:
            footer = [f"The difference can't be told from noise (p > {FALSE_DISCOVERIES})."]
        elif found.selected:
            footer = [f"The tables differ. Enough to tell them apart: {listing(found.selected)}."]
        else:
            footer = ["The tables differ."]

        def for_reading(kept: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
            table = kept.select(
                pl.col("column").fill_null("(whole rows)"),
                "score",
                pl.col("info").alias(f"info ({self._unit})"),
                p="adjusted",
            )
            return table.with_columns(noise_marks("p", FALSE_DISCOVERIES)), footer

        self._results.write(rows, for_reading)
