"""Finds the transform between two images, or two volumes."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from regomi._input.options import Report, Seed
from regomi.images._geometry import Grid, on_grid, place
from regomi.images._pixels import as_image, as_volume, grey
from regomi.images._registration import Registration, VolumeRegistration
from regomi.images._solve import Side, Transform, solve


def register(
    fixed: Any,
    moving: Any,
    *,
    transform: Transform = "rigid",
    fixed_spacing: ArrayLike | None = None,
    moving_spacing: ArrayLike | None = None,
    fixed_mask: Any = None,
    moving_mask: Any = None,
    progress: bool | Report = False,
    rng: Seed = 0,
    workers: int = -1,
) -> Registration:
    """Aligns `moving` with `fixed`, with no starting guess.

    It finds the transform T that maximizes I(fixed(p); moving(T p)), estimated from ranks and their
    neighbour graph (Póczos, Kirshner and Szepesvári 2010, section 6). So the images may differ in
    contrast and lighting, and wild pixels do little harm. The search covers every angle, shifts
    that leave about a sixth of the smaller image in the overlap, and scales from a half to double
    or near the ratio of the images' sizes. It never mirrors.

    Parameters
    ----------
    fixed, moving
        Arrays of any real type, shape (rows, columns) or (rows, columns, channels), from 8 by 8 up
        to 2**26 pixels. They may differ in size. Colour is read as its luma, and a second or fourth
        channel as alpha. NaN, masked and transparent pixels are left out. A SimpleITK image brings
        its own spacing, origin and direction.
    transform
        "translation"; "rigid", which also turns; "similarity", which also scales; or "affine",
        which also stretches and shears.
    fixed_spacing, moving_spacing
        For an array, the height and width of a pixel, or one number for both, in any unit that the
        images share. The default is 1. A rigid map is rigid in that unit.
    fixed_mask, moving_mask
        True at the pixels to use: an array of shape (rows, columns), or a SimpleITK image on the
        same grid.
    progress
        True for a bar, or a function to call with `(done, total)`.
    rng
        The seed for the points at which the images are compared.
    workers
        Threads; -1 is all. The result is the same for any number.

    Returns
    -------
    A `Registration`: `.matrix`, `.angle`, `.shift`, `.scale`, `.information`, `.reliable`, and
    `.warp()` for the aligned image.

    Examples
    --------
    >>> import regomi
    >>> from scipy import ndimage
    >>> from skimage import data
    >>> fixed = data.camera()[::2, ::2]
    >>> moving = ndimage.rotate(abs(fixed - 128.0), 40, reshape=False)
    >>> found = regomi.images.register(fixed, moving)
    >>> round(found.angle, 1)
    40.0
    >>> found.warp().shape
    (256, 256)
    """
    pixels = as_image(fixed, "fixed"), as_image(moving, "moving")
    grids = place(fixed, moving, (fixed_spacing, moving_spacing), 2)
    sides = (
        _side("fixed", grey(pixels[0]), fixed_mask, grids[0]),
        _side("moving", grey(pixels[1]), moving_mask, grids[1]),
    )
    found = solve(sides, transform, progress, rng, workers)
    to_world = grids[0].to_world, grids[1].to_world
    return Registration(*found, pixels[0].shape[:2], pixels[1].copy(), to_world, _grids=grids)


def register_volumes(
    fixed: Any,
    moving: Any,
    *,
    transform: Transform = "rigid",
    fixed_spacing: ArrayLike | None = None,
    moving_spacing: ArrayLike | None = None,
    fixed_mask: Any = None,
    moving_mask: Any = None,
    progress: bool | Report = False,
    rng: Seed = 0,
    workers: int = -1,
) -> VolumeRegistration:
    """Aligns the volume `moving` with `fixed`, with no starting guess.

    It maximizes the same information as `register`, so the volumes may be of different modalities,
    and wild voxels do little harm. The search covers every rotation, shifts that leave about half
    of the smaller subject in the overlap, and scales from a half to double or near the ratio of the
    volumes' sizes. It never mirrors.

    Parameters
    ----------
    fixed, moving
        Arrays of any real type with three axes, or images of nibabel or SimpleITK, which bring
        their own geometry. They have at least 4 voxels along each axis and at most 2**27 in all,
        and may differ in size. NaN and masked voxels are left out. An array has no orientation,
        nor has a NIfTI image whose qform and sform codes are 0: its axes are taken to run as the
        other volume's do.
    transform
        "translation"; "rigid", which also turns; "similarity", which also scales; or "affine",
        which also stretches and shears. All are meant in millimetres, not in voxels.
    fixed_spacing, moving_spacing
        For an array, the millimetres between voxels along each axis, or one number for all. The
        default is 1.
    fixed_mask, moving_mask
        True at the voxels to use: an array of the volume's shape, or an image on its grid.
    progress
        True for a bar, or a function to call with `(done, total)`.
    rng
        The seed for the points at which the volumes are compared.
    workers
        Threads; -1 is all. The result is the same for any number.

    Returns
    -------
    A `VolumeRegistration`: `.matrix` between voxels, `.world_matrix` in millimetres, `.rotation`,
    `.angle`, `.shift`, `.scale`, `.information`, `.reliable`, and `.warp()` for the aligned volume.

    Examples
    --------
    >>> import numpy as np
    >>> import regomi
    >>> from scipy import ndimage
    >>> fixed = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(48, 48, 48)), 3)
    >>> moving = ndimage.rotate(abs(fixed), 25, reshape=False)[:, :, ::2]
    >>> found = regomi.images.register_volumes(fixed, moving, moving_spacing=(1, 1, 2))
    >>> round(found.angle), found.reliable
    (25, True)
    >>> found.warp().shape
    (48, 48, 48)
    """
    voxels = as_volume(fixed, "fixed"), as_volume(moving, "moving")
    grids = place(fixed, moving, (fixed_spacing, moving_spacing), 3)
    sides = (
        _side("fixed", voxels[0], fixed_mask, grids[0]),
        _side("moving", voxels[1], moving_mask, grids[1]),
    )
    found = solve(sides, transform, progress, rng, workers)
    header = None
    if grids[0].library == grids[1].library == "nibabel":
        from regomi.images._nifti import grid_header

        header = grid_header(fixed)
    to_world = grids[0].to_world, grids[1].to_world
    return VolumeRegistration(
        *found, voxels[0].shape, voxels[1].copy("K"), to_world, header, _grids=grids
    )


def _side(name: str, values: NDArray[Any], mask: Any, grid: Grid) -> Side:
    mask = None if mask is None else on_grid(mask, grid, f"{name}_mask", name)
    return Side(name, values, mask, grid.to_world)
