"""What every plot needs: somewhere to draw, and labels that stay text."""

from typing import Any

from matplotlib.axes import Axes

from regomi._input.samples import Sample
from regomi._show.text import printable, shorten

LABEL_WIDTH = 36


def get_axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """The caller's Axes, or those of a new figure of `size` inches."""
    if ax is None:
        # pyplot starts a backend, which callers with their own Figure may not want.
        from matplotlib import pyplot

        return pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes, not {type(ax).__name__}")
    return ax


def label(name: object, width: int = LABEL_WIDTH) -> str:
    """A user's name for something, on one short line that matplotlib won't read as math."""
    return shorten(printable(name), width).replace("$", r"\$")


def name_in(data: Any, sample: Sample) -> object:
    """A column's own name, or else its argument's."""
    name = getattr(data, "name", None) if sample.labels is None else sample.labels[0]
    return sample.name if name in (None, "") else name
