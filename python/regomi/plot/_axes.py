"""What every plot needs: somewhere to draw, and labels that stay text."""

from matplotlib.axes import Axes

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
