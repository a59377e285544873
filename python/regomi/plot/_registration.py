"""The figures of `regomi register`: two images or volumes, before and after."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from numpy.typing import NDArray

from regomi.images import Registration, VolumeRegistration
from regomi.images._geometry import place
from regomi.images._pixels import as_volume
from regomi.images._resample import warp
from regomi.plot._images import overlay

# A slice has at most this many pixels a side.
_SIDE = 400
_LEGEND = "Edges of the fixed {} (magenta), the moving one (green), and both (dark)"
# For each slice, the world's axes that run up, to the right and through it. NIfTI's x, y and z run
# to the subject's right, front and top.
_SLICES = [
    ("sagittal", [2, 1, 0], ("inferior to superior", "posterior to anterior")),
    ("coronal", [2, 0, 1], ("inferior to superior", "left to right")),
    ("axial", [1, 0, 2], ("posterior to anterior", "left to right")),
]


def before_and_after(fixed: NDArray[Any], found: Registration) -> None:
    """Fills a new figure with the overlay of two images as they came, and as aligned."""
    figure, (before, after) = pyplot.subplots(1, 2, figsize=(10, 5.4), layout="constrained")
    overlay(fixed, found.moving, ax=before).set_title("before")
    overlay(fixed, found.warp(np.ma.asarray(found.moving), order=0), ax=after).set_title("after")
    figure.suptitle(_LEGEND.format("image"))


def slices_before_and_after(fixed: Any, moving: Any, found: VolumeRegistration) -> None:
    """The same for three slices of two nibabel images. Before, they lie as their headers say."""
    from nibabel import orientations

    grids = place(fixed, moving, (None, None), 3)
    to_world = grids[0].to_world
    unmoved = np.linalg.solve(grids[1].to_world, to_world)
    # The voxel axis that is nearest to each of the world's, and whether it runs backwards.
    nearest = orientations.io_orientation(to_world)
    axes, is_reversed = np.argsort(nearest[:, 0]), nearest[:, 1] < 0
    spacing = np.linalg.norm(to_world[:3, :3], axis=0)
    lengths = spacing * found.shape
    volumes = as_volume(fixed, "fixed"), found.moving
    widths = [lengths[axes[right]] for _, (_, right, _), _ in _SLICES]
    figure, panels = pyplot.subplots(
        2, 3, figsize=(11, 8), width_ratios=widths, layout="constrained"
    )
    for column, (title, order, labels) in zip(panels.T, _SLICES, strict=True):
        up, right, through = axes[order]
        if not any(grid.is_oriented for grid in grids):
            title, labels = f"across {'ijk'[through]}", ("ijk"[up], "ijk"[right])
        side = max(spacing[[up, right]].min(), lengths[[up, right]].max() / _SIDE)
        # From a slice's rows and columns, in square pixels, to the fixed volume's voxels.
        to_voxel = np.zeros((4, 4))
        to_voxel[up, 0] = side / spacing[up] * (1 if is_reversed[up] else -1)
        to_voxel[right, 1] = side / spacing[right] * (-1 if is_reversed[right] else 1)
        shape = (round(lengths[up] / side), round(lengths[right] / side), 1)
        middles = [(np.array([*sizes, 1]) - 1) / 2 for sizes in (found.shape, shape)]
        to_voxel[:, 3] = middles[0] - to_voxel @ middles[1]
        to_voxel[through, 3], to_voxel[3, 3] = found.shape[through] // 2, 1
        first, before, after = (
            warp(np.ma.asarray(volumes[at]), matrix @ to_voxel, shape, 0, 0)
            for at, matrix in [(0, np.eye(4)), (1, unmoved), (1, found.matrix)]
        )
        for ax, second, stage in zip(column, (before, after), ("before", "after"), strict=True):
            overlay(first, second, ax=ax).set(title=f"{title}, {stage}", xticks=[], yticks=[])
            ax.set(xlabel=labels[1], ylabel=labels[0])
    figure.suptitle(_LEGEND.format("volume"))
