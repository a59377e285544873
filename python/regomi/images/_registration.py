"""The result of a registration, and the aligned image."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._extras import needs_extra
from regomi._options import integer
from regomi.images._pixels import as_image

# SciPy resamples this many pixels at a time, since Ctrl-C has to wait for it.
_BAND_PIXELS = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """How the scene of `fixed` lies in `moving`."""

    matrix: NDArray[np.float64]
    """3 by 3. Takes (row, column, 1) in `fixed` to the same in `moving`, as
    `scipy.ndimage.affine_transform` expects."""
    information: float
    """What the aligned images' pixels share, in nats."""
    reliable: bool
    """False if the match is hardly better than chance, or another pose fits nearly as well, as with
    unrelated images or a symmetric subject."""
    shape: tuple[int, int]
    """The rows and columns of `fixed`."""
    moving: NDArray[Any]

    @property
    def angle(self) -> float:
        """Degrees by which the scene is turned in `moving`, anticlockwise, from -180 to 180."""
        (a, b), (c, d) = self.matrix[:2, :2]
        return math.degrees(math.atan2(c - b, a + d))

    @property
    def scale(self) -> float:
        """How many times larger the scene is in `moving`."""
        (a, b), (c, d) = self.matrix[:2, :2]
        return math.sqrt(a * d - b * c)

    @property
    def shift(self) -> tuple[float, float]:
        """How many pixels further down and right the centre of `fixed` lies in `moving`."""
        centre = (np.array(self.shape) - 1) / 2
        down, right = self.matrix[:2, :2] @ centre + self.matrix[:2, 2] - centre
        return float(down), float(right)

    def overlap(self) -> NDArray[np.bool_]:
        """True at the pixels of `fixed` that land inside `moving`."""
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        inside = np.ones(self.shape, bool)
        for (down, right, start), length in zip(self.matrix, self.moving.shape[:2], strict=False):
            place = (down * rows + start) + right * columns
            inside &= (place >= -0.5) & (place < length - 0.5)
        return inside

    def warp(self, image: Any = None, *, order: int = 1, fill: float = 0) -> NDArray[Any]:
        """`moving` on the grid of `fixed`, with its own type and channels.

        Parameters
        ----------
        image
            Another image on the grid of `moving` to warp instead, such as its labels.
        order
            Of the interpolating spline: 0 is the nearest pixel, which labels need, 1 is linear and
            3 is cubic.
        fill
            The value outside the overlap. NaN makes an image of integers one of floats.
        """
        order = integer("order", order, at_least=0, at_most=5)
        image = self.moving if image is None else as_image(image, "image")
        if image.shape[:2] != self.moving.shape[:2]:
            raise ValueError(
                f"image must have the rows and columns of moving, {self.moving.shape[:2]}, "
                f"not {image.shape[:2]}"
            )
        values, masked = np.atleast_3d(np.ma.getdata(image)), np.ma.getmaskarray(image)
        warped = np.empty((*self.shape, values.shape[2]), _type_with(image.dtype, fill))
        gaps = np.zeros(warped.shape, bool)
        for at in range(values.shape[2]):
            channel = values[..., at]
            if order == 0:
                warped[..., at] = self._nearest(channel)
                gaps[..., at] = self._nearest(np.atleast_3d(masked)[..., at])
                continue
            missing = np.atleast_3d(masked)[..., at] | ~np.isfinite(channel)
            smooth = self._resample(_filled(channel, missing), order)
            warped[..., at] = _cast(smooth, warped.dtype)
            if missing.any():
                gaps[..., at] = self._nearest(missing)
                warped[..., at][gaps[..., at]] = self._nearest(channel)[gaps[..., at]]
        outside = ~self.overlap()
        warped[outside], gaps[outside] = fill, True
        result = np.ma.array(warped, mask=gaps) if np.ma.isMaskedArray(image) else warped
        return result if image.ndim == 3 else result[..., 0]

    def _resample(self, channel: NDArray[Any], order: int) -> NDArray[Any]:
        with needs_extra("images"):
            from scipy.ndimage import affine_transform, spline_filter

        knots = spline_filter(channel, order, mode="reflect") if order > 1 else channel
        result = np.empty(self.shape, channel.dtype)
        linear, rows = self.matrix[:2, :2], _BAND_PIXELS // self.shape[1] + 1
        for top in range(0, self.shape[0], rows):
            band, start = result[top : top + rows], self.matrix[:2] @ [top, 0, 1]
            affine_transform(
                knots, linear, start, band.shape, band, order, "reflect", prefilter=False
            )
        return result

    def _nearest(self, channel: NDArray[Any]) -> NDArray[Any]:
        """Moves the pixels' numbers, since SciPy would round a large integer's value."""
        numbers = np.arange(channel.size, dtype=np.int32).reshape(channel.shape)
        return np.asarray(channel.ravel()[self._resample(numbers, 0)])

    def __repr__(self) -> str:
        down, right = self.shift
        return (
            f"Registration(angle={self.angle:z.2f}, shift=({down:z.2f}, {right:z.2f}), "
            f"scale={self.scale:.4f}, information={self.information:.3f}, "
            f"reliable={self.reliable})"
        )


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
