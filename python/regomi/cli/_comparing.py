"""What `regomi compare` does: reads two files, compares them, and lays out the rows."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

import regomi
from regomi._compare import page
from regomi._input.options import FALSE_DISCOVERIES
from regomi._run.extras import needs_extra
from regomi.cli._analyses import Analysis, chosen_columns, noise_marks
from regomi.cli._arguments import Keywords, Reading, Selection, Writing
from regomi.cli._output import check_output, output_file
from regomi.cli._together import Together
from regomi.cli.read import Table, described, open_table
from regomi.cli.read.names import find_columns, listing
from regomi.cli.read.source import STDIN


class Comparing(Analysis):
    def __init__(
        self,
        a: Path,
        b: Path,
        reading: Reading,
        writing: Writing,
        keywords: Keywords,
        groups: str | None,
    ) -> None:
        output = writing.output
        is_page = output and not writing.format and output.suffix.lower() in (".html", ".htm")
        self._other, self._page = b, output if is_page else None
        # The rows go to standard output beside a page.
        rows = replace(writing, output=None) if is_page else writing
        super().__init__(a, reading, rows, keywords, groups, others=[b])
        if self._page is not None:
            check_output(self._page, inputs=self._results.inputs)
            with needs_extra("report"):
                import regomi._report.drift  # noqa: F401

    def compare(self, target: str | None, selection: Selection) -> None:
        if self._file == self._other == STDIN:
            raise ValueError("only one of the two tables can come from standard input")
        with self._results.progress("Reading"):
            tables, chosen, notes = self._read_both(target, selection)
        frames, groups, weights = [], [], []
        for table in tables:
            frames += self._frames(table, chosen)
            groups.append(self._keywords.pop("groups", None))
            weights.append(self._keywords.pop("weights", None))
        self._results.say(*notes)
        a, a_target, b, b_target = frames
        with self._results.progress("Comparing") as progress:
            found = regomi.compare(
                a,
                b,
                target=None if target is None else (a_target, b_target),
                groups=None if self._groups is None else groups,
                weights=None if self._weights is None else weights,
                progress=progress,
                **self._keywords,
            )
        if self._page is not None:
            self._save(found, self._page)
        self._write(found, a_target.columns)
        self._results.draw(
            lambda: regomi.plot.bars(
                found.columns["score"],
                names=found.columns["column"].to_list(),
                top=self._writing.top or 30,
                unit="score of the difference",
            )
        )

    def _read_both(
        self, target: str | None, selection: Selection
    ) -> tuple[list[Table], list[list[str]], list[str]]:
        """The columns that both files have, their names as `_chosen` lists them, and notes."""

        def with_target(names: list[str], taken: list[str]) -> list[list[str]]:
            goal = [] if target is None else find_columns([target], names)
            if len(goal) > 1:
                raise ValueError("--target takes one column")
            return [chosen_columns(selection, names, goal + taken, fewest=1), goal]

        def choose(names: list[str]) -> list[list[str]]:
            return self._chosen(with_target, names)

        readers = [
            open_table(file, self._reading, lambda names: [*chain(*choose(names))], dated=False)[0]
            for file in (self._file, self._other)
        ]
        (first, *rest), (second, *_) = (choose(reader.body.names) for reader in readers)
        if not (shared := [name for name in first if name in readers[1].cells]):
            raise ValueError(f"{self._file} and {self._other} have no column in common")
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

    def _save(self, found: regomi.Comparison, output: Path) -> None:
        # The page may be passed on, so it names the files without their folders.
        a, b = ("standard input" if p == STDIN else p.name for p in (self._file, self._other))
        names = (a, b) if a != b else (f"the first {a}", f"the second {b}")
        with output_file(output, inputs=self._results.inputs) as scratch:
            page(found, names).save(scratch)
        self._results.say(f"Wrote {output}", "")

    def _write(self, found: regomi.Comparison, target: list[str]) -> None:
        first: list[Any] = [(None, found.info, found.score, found.pvalue, found.pvalue)]
        subject = "features" if target else "tables"
        if found.pvalue > FALSE_DISCOVERIES:
            whose = "features' " * len(target)
            footer = [f"The {whose}difference can't be told from noise (p > {FALSE_DISCOVERIES})."]
        elif found.selected:
            footer = [
                f"The {subject} differ. Enough to tell them apart: {listing(found.selected)}."
            ]
        else:
            footer = [f"The {subject} differ."]
        if relation := found.relation:
            first.append((*target, relation.info, None, relation.pvalue, relation.pvalue))
            footer.append(
                f"The way {listing(target)} follows them has changed."
                if relation.pvalue <= FALSE_DISCOVERIES
                else f"There is no sign that {listing(target)} follows them in another way."
            )
        rows = pl.concat([pl.DataFrame(first, found.columns.schema, orient="row"), found.columns])
        gains = dict(zip(found.selected, found.gains.tolist(), strict=True))
        rows = rows.with_columns(
            selected=pl.col("column").is_in(found.selected),
            gain=pl.Series([gains.get(name) for name in rows["column"]], dtype=pl.Float64),
        )

        def for_reading(kept: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
            name = pl.col("column").fill_null("(all features)" if target else "(whole rows)")
            table = kept.select(
                pl.when(name.is_in(target)).then(name + ", given them").otherwise(name),
                "score",
                pl.col("info").alias(f"info ({self._unit})"),
                *["gain"] * bool(gains),
                p="adjusted",
            )
            is_joint = kept["selected"].fill_null(False) & (kept["adjusted"] > FALSE_DISCOVERIES)
            marks = pl.when(is_joint & (found.pvalue <= FALSE_DISCOVERIES)).then(pl.lit("jointly"))
            marks_or_noise = marks.otherwise(noise_marks("p", FALSE_DISCOVERIES)).alias("")
            return table.with_columns(marks_or_noise), footer

        self._results.write(rows, for_reading)
