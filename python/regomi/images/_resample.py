"""Moves an image or a volume onto another grid."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.options import integer
from regomi._run.extras import needs_extra

Matrix = NDArray[np.float64]
Shape = tuple[int, ...]

# SciPy resamples this many pixels at a time, since Ctrl-C has to wait for it.
_BAND_PIXELS = 2**20


def lands_inside(matrix: Matrix, shape: Shape, other: Shape) -> NDArray[np.bool_]:
    """True at the indices of `shape` that `matrix` takes into a grid of the `other` shape."""
    indices, inside = np.indices(shape, sparse=True), np.ones(shape, bool)
    for (*steps, start), length in zip(matrix, other, strict=False):
        place = sum((step * index for step, index in zip(steps, indices, strict=True)), start)
        inside &= (place >= -0.5) & (place < length - 0.5)
    return inside


def warp(
    image: NDArray[Any], matrix: Matrix, shape: Shape, order: int, fill: float
) -> NDArray[Any]:
    """The values of `image` where `matrix` takes each index of `shape`. Channels come last."""
    order = integer("order", order, at_least=0, at_most=5)
    grid, channels = image.shape[: len(shape)], image.shape[len(shape) :]
    values, masked = np.ma.getdata(image), np.ma.getmaskarray(image)
    warped = np.empty(shape + channels, _type_with(image.dtype, fill))
    gaps = np.zeros(warped.shape, bool)
    for channel in np.ndindex(channels):
        at = (..., *channel)
        missing = masked[at] | ~np.isfinite(values[at]) if order else masked[at]
        if order:
            smooth = _interpolated(_filled(values[at], missing), matrix, shape, order)
            warped[at] = _cast(smooth, warped.dtype)
        if not order or missing.any():
            # Moves the pixels' numbers, since SciPy would round a large integer's value.
            numbers = np.arange(math.prod(grid), dtype=np.int32).reshape(grid)
            nearest = _interpolated(numbers, matrix, shape, 0)
            gaps[at] = missing.ravel()[nearest]
            np.copyto(warped[at], values[at].ravel()[nearest], where=gaps[at] | (order == 0))
    outside = ~lands_inside(matrix, shape, grid)
    warped[outside], gaps[outside] = fill, True
    return np.ma.array(warped, mask=gaps) if np.ma.isMaskedArray(image) else warped


def _interpolated(channel: NDArray[Any], matrix: Matrix, shape: Shape, order: int) -> NDArray[Any]:
    with needs_extra("images"):
        from scipy.ndimage import affine_transform, spline_filter

    knots = spline_filter(channel, order, mode="reflect") if order > 1 else channel
    result = np.empty(shape, channel.dtype)
    linear, rows = matrix[:-1, :-1], _BAND_PIXELS // math.prod(shape[1:]) + 1
    for top in range(0, shape[0], rows):
        band, start = result[top : top + rows], matrix[:-1, -1] + top * linear[:, 0]
        affine_transform(knots, linear, start, band.shape, band, order, "reflect", prefilter=False)
    return result


def _type_with(dtype: np.dtype[Any], fill: Any) -> np.dtype[Any]:
    """The image's type if it can hold `fill`, or else floats."""
    if np.ndim(fill) or np.asarray(fill).dtype.kind not in "biuf":
        raise TypeError(f"fill must be a number, not {fill!r}")
    with np.errstate(invalid="ignore", over="ignore"):
        held = np.asarray(fill).astype(dtype)
    fits = np.isfinite(held) == np.isfinite(fill) if dtype.kind == "f" else held == fill
    return dtype.newbyteorder("=") if fits else np.dtype(np.float64)


def _filled(channel: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Floats, with the nearest value in each gap: a spline would spread NaN over the image."""
    if missing.any():
        with needs_extra("images"):
            from scipy.ndimage import distance_transform_edt

        sources = distance_transform_edt(missing, return_distances=False, return_indices=True)
        channel = channel[tuple(sources)]
    return channel.astype(np.float64)


def _cast(values: NDArray[np.float64], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Rounds, and clips what a spline overshoots."""
    if dtype.kind == "b":
        return values >= 0.5
    if dtype.kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max)
    limits = np.iinfo(dtype)
    # The greatest 64-bit integers round up as floats, and would wrap.
    highest = float(limits.max) if limits.bits < 64 else np.nextafter(float(limits.max), 0)
    return np.rint(values).clip(limits.min, highest)
