"""Output files that are complete or absent, and never replace an input."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def check_output(path: Path, *, inputs: Sequence[Path | int]) -> None:
    """Refuses a path that can't be written or is an input (a path or a file descriptor).

    Call it before long work, so that a typing slip does not cost the result.
    """
    if path.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file to write")
    if _is_stream(path):
        return
    if path.exists() and any(os.path.samestat(path.stat(), os.stat(read)) for read in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten: choose another name")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"can't write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"can't write {path}: permission denied")


@contextmanager
def output_file(path: Path, *, inputs: Sequence[Path | int]) -> Iterator[Path]:
    """Gives a scratch path of the same name, which becomes `path` if the block succeeds."""
    check_output(path, inputs=inputs)
    if _is_stream(path):
        yield path
        return
    target = path.resolve()
    with TemporaryDirectory(prefix=".regomi-", dir=target.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, is written to and never replaced."""
    return path.exists() and not path.is_file()
