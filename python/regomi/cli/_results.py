"""Delivers a command's result: progress while it runs, then rows and a picture."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import polars as pl

from regomi._input.options import Report, integer
from regomi._show.text import printable
from regomi.cli._arguments import Format, Writing
from regomi.cli._errors import note
from regomi.cli._formats import write_csv, write_json, write_table
from regomi.cli._output import check_output, check_picture, output_file, progress_bar, save_picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TABLE_ROWS = 20
_FORMATS: dict[str, Format] = {".csv": "csv", ".json": "json", ".txt": "table", "": "table"}


class Results:
    """Checks the output options at once, so that a slip is found before the work and not after."""

    def __init__(self, writing: Writing, *sources: Path) -> None:
        self._writing = writing
        self.inputs: list[Path | int] = [0 if path == Path("-") else path for path in sources]
        self._output = None if writing.output == Path("-") else writing.output
        self._format = writing.format or _format_of(self._output)
        self._top = writing.top
        if self._top is not None:
            integer("--top", self._top, at_least=1)
        elif self._format == "table" and self._output is None:
            self._top = _TABLE_ROWS
        if self._output is not None:
            check_output(self._output, inputs=self.inputs)
        if writing.plot is not None:
            check_picture(writing.plot, self._output, inputs=self.inputs)

    def say(self, *lines: str) -> None:
        for line in [] if self._writing.quiet else lines:
            for part in textwrap.wrap(
                printable(line),
                _width(sys.stderr),
                subsequent_indent="    ",
                break_on_hyphens=False,
            ) or [""]:
                note(part)

    def progress(self, description: str) -> AbstractContextManager[Report | bool]:
        return progress_bar(description, quiet=self._writing.quiet)

    def write(
        self,
        rows: pl.DataFrame,
        for_reading: Callable[[pl.DataFrame], tuple[pl.DataFrame, Sequence[str]]],
    ) -> None:
        """`for_reading` turns the rows that are kept into a table's columns and its footer."""
        kept = rows.head(self._top or rows.height).fill_nan(None)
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
                write_table(table, footer, stream, _width(stream))

    def draw(self, picture: "Callable[[], Axes]") -> None:
        if self._writing.plot is not None:
            picture()
            save_picture(self._writing.plot, inputs=self.inputs)

    @contextmanager
    def _stream(self) -> Iterator[TextIO]:
        if self._output is None:
            yield sys.stdout
            return
        with (
            output_file(self._output, inputs=self.inputs) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as stream,
        ):
            yield stream


def _width(stream: TextIO) -> int:
    """A file or a pipe has room for lines of any length."""
    return shutil.get_terminal_size().columns if stream.isatty() else sys.maxsize


def _format_of(output: Path | None) -> Format:
    suffix = "" if output is None else output.suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(
            f"--output {output}: end the name in .csv, .json or .txt, or give --format"
        )
    return _FORMATS[suffix]
