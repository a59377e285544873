"""Runs the command line, as `regomi` or `python -m regomi`."""

from collections.abc import Sequence

from regomi._run.extras import needs_extra
from regomi.cli._errors import one_line_errors


def main(arguments: Sequence[str] | None = None) -> None:
    # Commands import their libraries when they run, so that --help is quick.
    with one_line_errors(), needs_extra("cli"):
        from regomi.cli._app import run

        run(arguments)


if __name__ == "__main__":
    main()
