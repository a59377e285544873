"""Arrays as images: their shapes, colours and missing pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._columns import Column, Source

MAX_PIXELS = 2**26
MAX_CHANNELS = 4

# The luma of ITU-R BT.601.
_LUMA = (0.299, 0.587, 0.114)


def size_excess(height: int, width: int) -> str | None:
    """The end of a sentence about an image that is too large, or None."""
    if height * width <= MAX_PIXELS:
        return None
    return f"is {height:,} by {width:,} pixels, over the limit of {MAX_PIXELS:,} pixels in all"


def as_image(image: Any, name: str) -> NDArray[Any]:
    """Checks an image's type and shape. A masked array stays one."""
    array = image if np.ma.isMaskedArray(image) else np.asarray(image)
    if array.dtype.kind not in "biuf":
        found = array.dtype if array.ndim else type(image).__name__
        raise TypeError(f"{name} must be an array of real numbers, not {found}")
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= MAX_CHANNELS)):
        raise ValueError(
            f"{name} must have shape (rows, columns), or (rows, columns, channels) with up to 4 "
            f"channels, not {array.shape}"
        )
    if not array.size:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if excess := size_excess(array.shape[0], array.shape[1]):
        raise ValueError(f"{name} {excess}")
    return array


def grey(image: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """One value for each pixel, and which pixels are neither masked nor transparent."""
    values = np.atleast_3d(np.ma.getdata(image))
    present = np.asarray(~np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2))
    # A last channel of nothing but zeros is padding, not transparency.
    if values.shape[2] in (2, 4) and values[..., -1].any():
        present &= values[..., -1] != 0
    if values.shape[2] < 3:
        return values[..., 0], present
    with np.errstate(invalid="ignore", over="ignore"):
        red, green, blue = (np.float64(share) * values[..., at] for at, share in enumerate(_LUMA))
        return red + green + blue, present


def as_column(image: NDArray[Any], mask: Any, name: str) -> Column:
    """The grey pixels row by row, with those outside `mask` missing."""
    values, present = grey(image)
    if mask is not None:
        mask = np.asarray(mask)
        if mask.dtype.kind not in "biuf":
            raise TypeError(f"{name}_mask must be an array of booleans, not {mask.dtype}")
        if mask.shape != values.shape:
            raise ValueError(f"{name}_mask must have shape {values.shape}, not {mask.shape}")
        present &= (mask != 0) & (mask == mask)
    if present.all():
        return Source(name, values.ravel()).column()
    return Source(name, values[present], present.ravel()).column()
