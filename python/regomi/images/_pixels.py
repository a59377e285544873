"""Arrays as images and volumes: their shapes, colours and missing pixels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Column, Source
from regomi.images._simpleitk import is_simpleitk, to_array

MAX_PIXELS = 2**26
MAX_VOXELS = 2**27
MAX_CHANNELS = 4

# The luma of ITU-R BT.601.
_LUMA = (0.299, 0.587, 0.114)


def describe(shape: Sequence[int]) -> str:
    """Such as "1,024 by 768 pixels"."""
    return f"{' by '.join(f'{length:,}' for length in shape)} {_cells(shape)}"


def size_excess(shape: Sequence[int]) -> str | None:
    """The end of a sentence about an image or a volume that is too large, or None."""
    limit = MAX_PIXELS if len(shape) == 2 else MAX_VOXELS
    if math.prod(map(int, shape)) <= limit:
        return None
    return f"is {describe(shape)}, over the limit of {limit:,} {_cells(shape)} in all"


def _cells(shape: Sequence[int]) -> str:
    return "pixels" if len(shape) == 2 else "voxels"


def as_image(image: Any, name: str) -> NDArray[Any]:
    """Checks an image's type and shape. A masked array stays one."""
    array = _as_numbers(_unwrapped(image, 2, name), name)
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= MAX_CHANNELS)):
        raise ValueError(
            f"{name} must have shape (rows, columns), or (rows, columns, channels) with up to 4 "
            f"channels, not {array.shape}"
            + ". For volumes, use register_volumes"
            * (array.ndim == 3)
        )
    _check_size(array.shape[:2], array.shape, name)
    return array


def as_volume(volume: Any, name: str) -> NDArray[Any]:
    """The same for a volume. A nibabel image's size is checked before its voxels are read."""
    source = (
        volume.dataobj if is_nibabel(volume) else _as_numbers(_unwrapped(volume, 3, name), name)
    )
    shape = tuple(map(int, source.shape))
    if len(shape) < 3 or any(length != 1 for length in shape[3:]):
        advice = "for flat images, use register" if len(shape) < 3 else "choose one of its volumes"
        raise ValueError(f"{name} must have three axes, not the shape {shape}: {advice}")
    _check_size(shape[:3], shape, name)
    return _as_numbers(source, name).reshape(shape[:3])


def is_nibabel(volume: Any) -> bool:
    return hasattr(volume, "dataobj") and hasattr(volume, "affine")


def _unwrapped(image: Any, axes: int, name: str) -> Any:
    """A SimpleITK image's array, whose shape alone would not tell its channels from an axis."""
    if not is_simpleitk(image):
        return image
    if (own := image.GetDimension()) != axes:
        others = {2: "for flat images, use register", 3: "for volumes, use register_volumes"}
        advice = others.get(own, "choose one of its volumes")
        raise ValueError(f"{name} must have {axes} axes, not {own}: {advice}")
    if excess := size_excess(image.GetSize()[::-1]):
        raise ValueError(f"{name} {excess}")
    return to_array(image)


def _as_numbers(image: Any, name: str) -> NDArray[Any]:
    array = image if np.ma.isMaskedArray(image) else np.asarray(image)
    if array.dtype.kind not in "biuf":
        found = array.dtype if array.ndim else type(image).__name__
        raise TypeError(f"{name} must be an array of real numbers, not {found}")
    return array


def _check_size(grid: Sequence[int], shape: Sequence[int], name: str) -> None:
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}")
    if excess := size_excess(grid):
        raise ValueError(f"{name} {excess}")


def grey(image: NDArray[Any]) -> NDArray[Any]:
    """One value for each pixel, masked where the pixel is masked or transparent."""
    values = np.atleast_3d(np.ma.getdata(image))
    hidden = np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)
    # A last channel of nothing but zeros is padding, not transparency.
    if values.shape[2] in (2, 4) and values[..., -1].any():
        hidden |= values[..., -1] == 0
    if values.shape[2] < 3:
        return np.ma.array(values[..., 0], mask=hidden)
    with np.errstate(invalid="ignore", over="ignore"):
        red, green, blue = (np.float64(share) * values[..., at] for at, share in enumerate(_LUMA))
        return np.ma.array(red + green + blue, mask=hidden)


def as_column(image: NDArray[Any], mask: Any, name: str) -> Column:
    """A grey image's or a volume's values in C order, with those outside `mask` missing."""
    values, present = np.ma.getdata(image), ~np.ma.getmaskarray(image)
    if mask is not None:
        mask = np.asarray(mask)
        if mask.shape != values.shape:
            raise ValueError(f"{name}_mask must have shape {values.shape}, not {mask.shape}")
        present &= (mask != 0) & (mask == mask)
    if present.all():
        return Source(name, values.ravel()).column()
    return Source(name, values[present], present.ravel()).column()
