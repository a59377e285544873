"""Delivers a command's result: progress while it runs, then rows and a picture."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import polars as pl

from regomi._extras import needs_extra
from regomi._options import Report, integer
from regomi.cli._arguments import Format, Writing
from regomi.cli._errors import note
from regomi.cli._formats import write_csv, write_json, write_table
from regomi.cli._output import check_output, output_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TABLE_ROWS = 20
_FORMATS: dict[str, Format] = {".csv": "csv", ".json": "json", ".txt": "table", "": "table"}
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


class Results:
    """Checks the output options at once, so that a slip is found before the work and not after."""

    def __init__(self, writing: Writing, source: Path) -> None:
        self._writing = writing
        self._inputs: list[Path | int] = [0 if source == Path("-") else source]
        self._output = None if writing.output == Path("-") else writing.output
        self._format = writing.format or _format_of(self._output)
        self.top = writing.top
        if self.top is not None:
            integer("--top", self.top, at_least=1)
        elif self._format == "table" and self._output is None:
            self.top = _TABLE_ROWS
        for path in filter(None, [self._output, writing.plot]):
            check_output(path, inputs=self._inputs)
        if writing.plot is not None:
            if writing.plot.suffix.lower() not in _PICTURES:
                raise ValueError(f"--plot {writing.plot}: the name must end in .png, .svg or .pdf")
            if self._output and os.path.realpath(self._output) == os.path.realpath(writing.plot):
                raise ValueError("--output and --plot name the same file")
            with needs_extra("plot"):
                import matplotlib
            matplotlib.use("agg")

    def say(self, *lines: str) -> None:
        for line in [] if self._writing.quiet else lines:
            note(line)

    @contextmanager
    def progress(self, description: str) -> Iterator[Report | bool]:
        """A value for `progress=` that draws a passing bar on standard error, at a terminal."""
        if self._writing.quiet or not sys.stderr.isatty():
            yield False
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)

    def write(
        self,
        rows: pl.DataFrame,
        for_reading: Callable[[pl.DataFrame], tuple[pl.DataFrame, Sequence[str]]],
    ) -> None:
        """`for_reading` turns the rows that are kept into a table's columns and its footer."""
        kept = rows.head(self.top or rows.height).fill_nan(None)
        with self._stream() as stream:
            if self._format == "json":
                write_json(kept, stream)
            elif self._format == "csv":
                write_csv(kept, stream)
            else:
                table, footer = for_reading(kept)
                if kept.height < rows.height:
                    shown = f"The top {kept.height:,} of {rows.height:,}. --top N shows more."
                    footer = [*footer, shown]
                write_table(table, footer, stream)

    def draw(self, picture: "Callable[[], Axes]") -> None:
        if self._writing.plot is None:
            return
        from matplotlib import pyplot

        picture()
        with output_file(self._writing.plot, inputs=self._inputs) as scratch:
            pyplot.gcf().savefig(scratch, dpi=150)
        pyplot.close()

    @contextmanager
    def _stream(self) -> Iterator[TextIO]:
        if self._output is None:
            yield sys.stdout
            return
        with (
            output_file(self._output, inputs=self._inputs) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as stream,
        ):
            yield stream


def _format_of(output: Path | None) -> Format:
    suffix = "" if output is None else output.suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(
            f"--output {output}: end the name in .csv, .json or .txt, or give --format"
        )
    return _FORMATS[suffix]
