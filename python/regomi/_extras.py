"""The message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    """A feature needs one of regomi's extras."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import in the block into one line with the command that fixes it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed. Install it with: pip install "regomi[{extra}]"'
        ) from None
