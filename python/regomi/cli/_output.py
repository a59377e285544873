"""Output files that are complete or absent and never replace an input, and a progress bar."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from regomi._input.options import Report
from regomi._run.extras import needs_extra

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_output(path: Path, *, inputs: Sequence[Path | int]) -> None:
    """Refuses a path that can't be written or is an input (a path or a file descriptor).

    Call it before long work, so that a typing slip does not cost the result.
    """
    if path.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file to write")
    if _is_stream(path):
        return
    # An input may be a folder of files.
    places = [path, *path.resolve().parents] if path.exists() else []
    if any(os.path.samestat(place.stat(), os.stat(read)) for place in places for read in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten: choose another name")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"can't write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"can't write {path}: permission denied")


@contextmanager
def output_file(path: Path, *, inputs: Sequence[Path | int]) -> Iterator[Path]:
    """Gives a scratch path with the same ending, which becomes `path` if the block succeeds."""
    check_output(path, inputs=inputs)
    if _is_stream(path):
        yield path
        return
    target = path.resolve()
    # Made in the folder itself, and not by `tempfile`, it gets that folder's usual permissions.
    scratch = target.with_name(f".regomi-{os.urandom(8).hex()}-{path.name[-50:]}")
    scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def check_picture(plot: Path, output: Path | None, *, inputs: Sequence[Path | int]) -> None:
    """`check_output` for --plot, which also readies matplotlib to draw without a screen."""
    check_output(plot, inputs=inputs)
    if plot.suffix.lower() not in _PICTURES:
        raise ValueError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
    if output and os.path.realpath(output) == os.path.realpath(plot):
        raise ValueError("--output and --plot name the same file")
    with needs_extra("plot"):
        import matplotlib

        import regomi.plot  # noqa: F401
    matplotlib.use("agg")


def save_picture(plot: Path, *, inputs: Sequence[Path | int]) -> None:
    """Saves and closes pyplot's current figure."""
    from matplotlib import pyplot

    with output_file(plot, inputs=inputs) as scratch:
        pyplot.gcf().savefig(scratch, dpi=150)
    pyplot.close()


@contextmanager
def progress_bar(description: str, *, quiet: bool) -> Iterator[Report | bool]:
    """A value for `progress=` that draws a passing bar on standard error, at a terminal."""
    if quiet or not sys.stderr.isatty():
        yield False
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, is written to and never replaced."""
    return path.exists() and not path.is_file()
