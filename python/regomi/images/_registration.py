"""The result of a registration."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._run.extras import needs_extra
from regomi.images import _simpleitk
from regomi.images._geometry import Grid, on_grid
from regomi.images._pixels import describe, is_nibabel
from regomi.images._resample import Matrix, Shape, lands_inside, warp


@dataclass(frozen=True, eq=False, repr=False)
class _Result:
    matrix: Matrix
    """Takes an index of `fixed`, with a 1 appended, to the same in `moving`, as
    `scipy.ndimage.affine_transform` expects. It is 3 by 3 for images, and 4 by 4 for volumes."""
    information: float
    """What the aligned pixels share, in nats."""
    reliable: bool
    """True if the match is better than chance would give, no other pose fits nearly as well, and
    the parts of the overlap agree on this one to about a pixel."""
    shape: Shape
    """The grid of `fixed`."""
    moving: NDArray[Any]
    _to_world: tuple[Matrix, Matrix]
    _grids: tuple[Grid, Grid] | None = field(default=None, kw_only=True)
    """Where `_to_world` came from. None stands for two arrays."""

    @property
    def world_matrix(self) -> Matrix:
        """The same map between places: in the world coordinates of nibabel's or SimpleITK's
        images, or else in the unit of the spacings, from each array's first pixel."""
        fixed, moving = self._to_world
        return np.asarray(moving @ self.matrix @ np.linalg.inv(fixed))

    @property
    def scale(self) -> float:
        """How many times larger the scene is in `moving`."""
        return float(np.linalg.det(self.world_matrix) ** (1 / len(self.shape)))

    @property
    def shift(self) -> tuple[float, ...]:
        """How much further along each axis the centre of `fixed` lies in `moving`, in the
        coordinates of `world_matrix`. With no spacing, that is pixels down and right."""
        centre = self._to_world[0] @ [*(np.array(self.shape) - 1) / 2, 1]
        return tuple((self.world_matrix @ centre - centre)[:-1].tolist())

    def overlap(self) -> NDArray[np.bool_]:
        """True at the pixels of `fixed` that land inside `moving`."""
        return lands_inside(self.matrix, self.shape, self.moving.shape[: len(self.shape)])

    def _warp(self, image: Any, order: int, fill: float) -> Any:
        grids = self._grids or [Grid(each, None, is_oriented=False) for each in self._to_world]
        pixels = self.moving if image is None else on_grid(image, grids[1], "image", "moving")
        own, given = (array.shape[: len(self.shape)] for array in (self.moving, pixels))
        if given != own:
            raise ValueError(f"image must be {describe(own)}, as moving is, not {describe(given)}")
        warped = warp(pixels, self.matrix, self.shape, order, fill)
        is_pair = grids[0].library == grids[1].library == "SimpleITK"
        if is_pair and (image is None or _simpleitk.is_simpleitk(image)):
            return _simpleitk.from_array(warped, grids[0].to_world)
        return warped

    def _describe(self, turn: str) -> str:
        return (
            f"{type(self).__name__}({turn}, shift={_listed(self.shift)}, scale={self.scale:.4f}, "
            f"information={self.information:.3f}, reliable={self.reliable})"
        )


class Registration(_Result):
    """How the scene of the image `fixed` lies in `moving`."""

    @property
    def angle(self) -> float:
        """Degrees by which the scene is turned in `moving`, anticlockwise, from -180 to 180."""
        (a, b), (c, d) = self.world_matrix[:2, :2]
        return math.degrees(math.atan2(c - b, a + d))

    def warp(self, image: Any = None, *, order: int = 1, fill: float = 0) -> Any:
        """`moving` on the grid of `fixed`, with its own type and channels.

        It is a SimpleITK image with the geometry of `fixed` if both images were SimpleITK's, and
        else an array. An array given as `image` comes back as an array.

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
        return self._warp(image, order, fill)

    def __repr__(self) -> str:
        return self._describe(f"angle={self.angle:z.2f}")


@dataclass(frozen=True, eq=False, repr=False)
class VolumeRegistration(_Result):
    """How the subject of the volume `fixed` lies in `moving`."""

    _header: Any = None
    """The NIfTI header of the grid of `fixed`, if both volumes were nibabel images."""

    @property
    def rotation(self) -> tuple[float, ...]:
        """The rotation vector of `world_matrix`, or of the rotation nearest to it: it points along
        the axis by the right-hand rule, and its length is the angle in degrees."""
        with needs_extra("images"):
            from scipy.spatial.transform import Rotation

        left, _, right = np.linalg.svd(self.world_matrix[:3, :3])
        return tuple(Rotation.from_matrix(left @ right).as_rotvec(degrees=True).tolist())

    @property
    def angle(self) -> float:
        """Degrees by which the subject is turned in `moving`, from 0 to 180."""
        return math.hypot(*self.rotation)

    def warp(self, image: Any = None, *, order: int = 1, fill: float = 0) -> Any:
        """`moving` on the grid of `fixed`, with its own type.

        If both volumes were nibabel's, or both SimpleITK's, it is an image of that library with
        the geometry of `fixed`. Otherwise it is an array, as it is if `image` is one.

        Parameters
        ----------
        image
            Another volume on the grid of `moving` to warp instead, such as its labels.
        order
            Of the interpolating spline: 0 is the nearest voxel, which labels need, 1 is linear and
            3 is cubic.
        fill
            The value outside the overlap. NaN makes a volume of integers one of floats.
        """
        warped = self._warp(image, order, fill)
        if self._header is None or not (image is None or is_nibabel(image)):
            return warped
        from regomi.images._nifti import as_nifti

        return as_nifti(warped, self._header)

    def __repr__(self) -> str:
        return self._describe(f"rotation={_listed(self.rotation)}")


def _listed(numbers: tuple[float, ...]) -> str:
    return f"({', '.join(f'{number:z.2f}' for number in numbers)})"
