"""Runs the command line, as `regomi` or `python -m regomi`."""

from collections.abc import Sequence

from regomi._run.extras import needs_extra
from regomi.cli._capped import memory_cap, run_watched
from regomi.cli._errors import one_line_errors


def main(arguments: Sequence[str] | None = None) -> None:
    """Without `arguments`, the process is the command's own."""
    if arguments is None and (cap := memory_cap()):
        run_watched(lambda: _run(None), cap)
    _run(arguments)


def _run(arguments: Sequence[str] | None) -> None:
    # Commands import their libraries when they run, so that --help is quick.
    with one_line_errors(), needs_extra("cli"):
        from regomi.cli._app import run

        run(arguments)


if __name__ == "__main__":
    main()
