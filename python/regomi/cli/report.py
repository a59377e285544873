"""The command that makes a report: its arguments and help. The work is in `_reporting`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from regomi.cli._arguments import File, Keywords, Reading, Selection, Timing, Writing

_STDIN, _OUTPUT = Path("-"), Path("report.html")
_SELECTION, _TIMING, _READING, _KEYWORDS = Selection(), Timing(), Reading(), Keywords()


def report(
    file: File = _STDIN,
    /,
    *,
    target: str | None = None,
    output: Annotated[File, Parameter(name=["--output", "-o"])] = _OUTPUT,
    title: str | None = None,
    groups: str | None = None,
    quiet: Annotated[bool, Parameter(name=["--quiet", "-q"])] = False,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Make one page on what depends on what in a table.

    The page needs no network. Its pictures show some of the rows. Examples:

        regomi report penguins.csv
        regomi report sales.xlsx --target revenue -o sales.html

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    target
        A column to explain.
    output
        The page's file, or - for standard output. The default is report.html.
    title
        The page's heading. The default is the file's name.
    groups
        A column that says which rows belong together, such as a patient's visits.
    quiet
        Don't say how the file was read, or show progress.
    """
    from regomi.cli._reporting import Reporting

    analysis = Reporting(file, reading, Writing(quiet=quiet), keywords, groups, timing)
    analysis.report(target, selection, output, title)
