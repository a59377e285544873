"""The message for an optional dependency that is not installed."""

import re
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
            f"{error.name} is not installed. Add regomi's {extra} extra with: "
            f"python -m pip install {' '.join(_requirements(extra))}"
        ) from None


def _requirements(extra: str) -> list[str]:
    """The extra's own packages. Asked for "regomi[extra]", pip could look for regomi on PyPI."""
    from importlib.metadata import requires

    parts = (line.partition(";") for line in requires("regomi") or [])
    return [
        f'"{package.strip()}"'
        for package, _, marker in parts
        if re.search(rf"""extra == ['"]{extra}['"]""", marker)
    ]
