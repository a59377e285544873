"""The commands, gathered into one application."""

import io
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from regomi import __version__
from regomi.cli import tables
from regomi.cli._errors import note
from regomi.cli.compare import compare
from regomi.cli.explain import importance, interactions
from regomi.cli.register import register
from regomi.cli.report import report

_EXAMPLES = """Examples:

    regomi report penguins.csv
    regomi pairs penguins.csv
    regomi rank sales.xlsx --target revenue
    regomi info weather.parquet temp humid --given month
    regomi register before.png after.png -o aligned.png
"""

app = App(
    name="regomi",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    help="Measure how strongly columns depend on each other, whatever the shape.",
    help_epilogue=_EXAMPLES,
)
_COMMANDS: list[Callable[..., None]] = [
    report,
    tables.pairs,
    tables.rank,
    tables.select,
    importance,
    interactions,
    compare,
    tables.network,
    tables.info,
    tables.entropy,
    register,
]
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position, help_epilogue="")


def run(arguments: Sequence[str] | None) -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe would get the system's code page, which lacks most letters.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        error.verbose = False
        note(f"regomi: {' '.join(str(error).split())}")
        raise SystemExit(2) from None
