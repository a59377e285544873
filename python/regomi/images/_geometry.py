"""Where an image's pixels lie in the world: a homogeneous matrix from index to place."""

from typing import Any, Literal, NamedTuple

import numpy as np

from regomi.images import _simpleitk
from regomi.images._pixels import as_image, as_volume, is_nibabel
from regomi.images._resample import Matrix

# A pixel's longest side is at most this many times its shortest: each doubling costs a level of
# the pyramid that may be nearly as large as the image.
MAX_ELONGATION = 1000
# NIfTI's units of length in millimetres. A header that names none is taken to mean those.
_MILLIMETRES = {1: 1000.0, 2: 1.0, 3: 0.001}
# Headers hold their geometry in single precision. This is in voxels.
_SAME_GRID = 0.01

Library = Literal["nibabel", "SimpleITK"]


class Grid(NamedTuple):
    to_world: Matrix
    library: Library | None
    """Whose image it is, or None for an array."""
    is_oriented: bool
    """If not, only the spacing is the image's own, and the rest of `to_world` is assumed."""


def from_spacing(spacing: Any, axes: int, name: str) -> Matrix:
    """The first pixel is at the origin, and the array's axes are the world's."""
    sides = np.asarray(1 if spacing is None else spacing)
    if sides.dtype.kind not in "iuf":
        raise TypeError(f"{name}_spacing must be a number, or {axes} of them, not {spacing!r}")
    if sides.shape not in ((), (axes,)) or not (np.isfinite(sides) & (sides > 0)).all():
        raise ValueError(
            f"{name}_spacing must be a positive length, or one for each of the {axes} axes, "
            f"not {spacing!r}"
        )
    return _checked(np.diag([*np.broadcast_to(sides, axes).astype(float), 1]), name)


def own_grid(image: Any, name: str) -> Grid | None:
    """The geometry that an image brings, or None for an array. nibabel's is put in millimetres."""
    if _simpleitk.is_simpleitk(image):
        return Grid(_checked(_simpleitk.to_world(image), name), "SimpleITK", is_oriented=True)
    if not is_nibabel(image):
        return None
    header = image.header
    affine = header.get_best_affine() if image.affine is None else image.affine
    if not (is_oriented := has_orientation(image)):
        affine = np.diag([*_spacing(affine), 1])
    code = int(header["xyzt_units"]) % 8 if hasattr(header, "get_xyzt_units") else 0
    to_world = np.diag([_MILLIMETRES.get(code, 1.0)] * 3 + [1]) @ affine
    return Grid(_checked(to_world, name), "nibabel", is_oriented)


def has_orientation(volume: Any) -> bool:
    """False for a NIfTI image whose qform and sform codes are both 0.

    By method 1 of nifti1.h, such a file gives a spacing and no orientation. nibabel makes up an
    affine for it, in which the first axis is mirrored.
    """
    header = volume.header
    if not hasattr(header, "get_sform") or header["qform_code"] or header["sform_code"]:
        return True
    return volume.affine is not None and not np.allclose(volume.affine, header.get_base_affine())


def place(fixed: Any, moving: Any, spacings: tuple[Any, Any], axes: int) -> tuple[Grid, Grid]:
    """An image with no orientation runs in the directions of the other, from the same corner."""
    first, second = (
        _grid(fixed, spacings[0], axes, "fixed"),
        _grid(moving, spacings[1], axes, "moving"),
    )
    _check_one_library(second, first, "moving", "fixed")

    def beside(grid: Grid, other: Grid) -> Grid:
        if grid.is_oriented or not other.is_oriented:
            return grid
        directions = other.to_world / [*_spacing(other.to_world), 1]
        return grid._replace(to_world=directions @ grid.to_world)

    return beside(first, second), beside(second, first)


def on_grid(image: Any, grid: Grid, name: str, owner: str) -> Any:
    """The pixels of a mask or of labels, which if they have a geometry must have their owner's.

    If either has no orientation, there is only the spacing to compare.
    """
    axes = len(grid.to_world) - 1
    pixels = as_image(image, name) if axes == 2 else as_volume(image, name)
    if own := own_grid(image, name):
        _check_one_library(own, grid, name, owner)
        matrices, compared = [grid.to_world, own.to_world], "affines"
        if not (own.is_oriented and grid.is_oriented):
            matrices, compared = [np.diag([*_spacing(each), 1]) for each in matrices], "spacings"
        drift = np.linalg.solve(*matrices) - np.eye(axes + 1)
        if (np.abs(drift) @ [*pixels.shape[:axes], 1]).max() > _SAME_GRID:
            raise ValueError(f"{name} is not on the grid of {owner}: their {compared} differ")
    return pixels


def split(to_world: Matrix) -> tuple[Matrix, Matrix]:
    """A rigid map and a triangular one whose product this is. Any mirror is in the second."""
    turn, axes = np.linalg.qr(to_world[:-1, :-1])
    signs = np.sign(np.diag(axes))
    signs[-1] *= np.sign(np.linalg.det(turn * signs))
    rigid, own = to_world.copy(), np.eye(len(to_world))
    rigid[:-1, :-1], own[:-1, :-1] = turn * signs, signs[:, None] * axes
    return rigid, own


def _grid(image: Any, spacing: Any, axes: int, name: str) -> Grid:
    if own := own_grid(image, name):
        if spacing is not None:
            raise ValueError(f"{name} has its own geometry: leave out {name}_spacing")
        return own
    # The images of ITK, ANTsPy and TorchIO convert to arrays, and would lose their spacing.
    if spacing is None and any(hasattr(type(image), own) for own in ("GetSpacing", "spacing")):
        raise TypeError(
            f"{name} is of the type {type(image).__name__}, whose geometry regomi can't read: "
            f"give {name}_spacing, or load it with nibabel or SimpleITK"
        )
    return Grid(from_spacing(spacing, axes, name), None, is_oriented=False)


def _check_one_library(grid: Grid, other: Grid, name: str, other_name: str) -> None:
    """nibabel and SimpleITK differ both in the order of an array's axes and in the world's."""
    if grid.library and other.library and grid.library != other.library:
        raise TypeError(
            f"{name} is a {grid.library} image and {other_name} a {other.library} image: "
            "load both with the same library"
        )


def _spacing(to_world: Matrix) -> Matrix:
    return np.asarray(np.linalg.norm(to_world[:-1, :-1], axis=0))


def _checked(to_world: Matrix, name: str) -> Matrix:
    if not np.isfinite(to_world).all():
        raise ValueError(f"{name} has an affine that is not finite")
    longest, *_, shortest = np.linalg.svd(to_world[:-1, :-1], compute_uv=False)
    if not 0 < longest <= MAX_ELONGATION * shortest:
        raise ValueError(
            f"the spacing of {name} runs from {shortest:.3g} to {longest:.3g}: it must be "
            f"positive, and at most {MAX_ELONGATION:,} times as long one way as another"
        )
    return to_world
