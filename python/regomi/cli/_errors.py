"""Turns what a user can get wrong into one line on standard error, and an exit status."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from regomi._run.extras import MissingExtraError
from regomi._show.text import printable


def note(message: object) -> None:
    """Writes one line on standard error."""
    print(printable(message), file=sys.stderr)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Wraps every command, so a command only has to raise ValueError with a good message."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"regomi: warning: {message}")
            yield
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Keep Python's last flush from failing again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except (OSError, ValueError, TypeError, MemoryError, MissingExtraError) as error:
        note(f"regomi: {_describe(error)}")
        raise SystemExit(1) from None


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return str(error) if "memory" in str(error) else f"out of memory. {error}".rstrip(". ")
    return str(error)
