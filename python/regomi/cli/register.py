"""The command for images and volumes."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from numpy.typing import NDArray

from regomi._input.options import integer
from regomi.cli._errors import note
from regomi.cli._output import check_output, check_picture, output_file, progress_bar, save_picture
from regomi.images import Registration, Transform, VolumeRegistration


def register(
    fixed: Path,
    moving: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    transform: Transform = "rigid",
    plot: Path | None = None,
    format: Literal["text", "json"] = "text",
    fixed_spacing: tuple[float, float] | None = None,
    moving_spacing: tuple[float, float] | None = None,
    fixed_mask: Path | None = None,
    moving_mask: Path | None = None,
    fixed_page: int | None = None,
    moving_page: int | None = None,
    order: int = 1,
    rng: Annotated[int, Parameter(name=["--seed", "--rng"])] = 0,
    workers: int = -1,
    quiet: Annotated[bool, Parameter(name=["--quiet", "-q"])] = False,
) -> None:
    """Align one image or volume with another, whatever their contrast.

    It needs no starting guess. An image of over 67,108,864 pixels (8,192 by 8,192) is refused,
    as is a volume of over 134,217,728 voxels (512 by 512 by 512). Examples:

        regomi register before.png after.png -o aligned.png --plot check.png
        regomi register map.tif photo.jpg -o aligned.tif --transform similarity
        regomi register t1.nii.gz flair.nii.gz -o aligned.nii.gz --plot check.png

    Parameters
    ----------
    fixed
        The image to align with: PNG, TIFF, JPEG, or a NIfTI volume.
    moving
        The image or volume to move.
    output
        Write MOVING, on the grid of FIXED and at its own depth, to this .png, .tif or .jpg file,
        or for a volume to this .nii or .nii.gz file.
    transform
        The default, rigid, shifts and turns. Similarity also scales, and affine also shears.
    plot
        Draw the edges of both, before and after, in this file: .png, .svg or .pdf. Volumes are
        drawn as three slices.
    format
        How to print the transform. The default is text.
    fixed_spacing
        The height and the width of a pixel of FIXED, in any unit. The default is 1 1. A volume has
        its own.
    moving_spacing
        The same for MOVING.
    fixed_mask
        An image or volume on the grid of FIXED that is black at the pixels to ignore.
    moving_mask
        The same for MOVING.
    fixed_page
        The page of FIXED, from 1, if it is a TIFF of several or a NIfTI series.
    moving_page
        The same for MOVING.
    order
        The interpolation of the output: 0 is the nearest pixel, 1 linear (the default), 3 cubic.
    rng
        The seed for the points at which the images are compared. The default is 0.
    workers
        The number of threads. The default is all.
    quiet
        Don't show progress.
    """
    from regomi.cli._image_files import Images, Volumes
    from regomi.images._nifti import is_nifti

    inputs = [path for path in (fixed, moving, fixed_mask, moving_mask) if path]
    integer("--order", order, at_least=0, at_most=5)
    volumes = [path for path in inputs if is_nifti(path)]
    if volumes and (others := [path for path in inputs if path not in volumes]):
        raise ValueError(f"{volumes[0]} is a NIfTI volume, and {others[0]} is not")
    if volumes and (fixed_spacing or moving_spacing):
        raise ValueError("a NIfTI volume has its own spacing: leave out the option")
    if output:
        check_output(output, inputs=inputs)
    if plot:
        check_picture(plot, output, inputs=inputs)
    with progress_bar("Registering", quiet=quiet) as progress:
        sources = [(fixed, fixed_page, "--fixed-page"), (moving, moving_page, "--moving-page")]
        files = Volumes(sources, output) if volumes else Images(sources, output)
        found = files.register(
            transform=transform,
            fixed_spacing=fixed_spacing,
            moving_spacing=moving_spacing,
            fixed_mask=files.read_mask(fixed_mask) if fixed_mask else None,
            moving_mask=files.read_mask(moving_mask) if moving_mask else None,
            progress=progress,
            rng=rng,
            workers=workers,
        )
        if output:
            with output_file(output, inputs=inputs) as scratch:
                files.write(scratch, order)
        if plot:
            files.draw()
            save_picture(plot, inputs=inputs)
    if format == "json":
        print(_as_json(found))
    elif isinstance(found, VolumeRegistration):
        print(_volume_as_text(found))
    else:
        print(_image_as_text(found, "units" if fixed_spacing or moving_spacing else "pixels"))
    if isinstance(files, Volumes):
        files.warn_of_orientation()
    if not found.reliable:
        note(
            "regomi: warning: the match is faint, fits only in part, or is not the only one. "
            "See --plot"
        )


def _as_json(found: Registration | VolumeRegistration) -> str:
    turn = ["angle", "rotation"] if isinstance(found, VolumeRegistration) else ["angle"]
    plain = {
        name: getattr(found, name) for name in (*turn, "shift", "scale", "information", "reliable")
    }
    matrices = {"matrix": found.matrix.tolist(), "world_matrix": found.world_matrix.tolist()}
    return json.dumps({**plain, "overlap": found.overlap().mean(), **matrices})


def _image_as_text(found: Registration, unit: str) -> str:
    down, right = found.shift
    turn = "clockwise" if round(found.angle, 2) < 0 else "anticlockwise"
    angle = f"{abs(found.angle):.2f} degrees {turn}"
    shift = (
        f"{abs(down):.2f} {unit} {'up' if round(down, 2) < 0 else 'down'}, "
        f"{abs(right):.2f} {'left' if round(right, 2) < 0 else 'right'}"
    )
    return _as_text(found, "image", angle, shift, {"(row, column, 1)": found.matrix})


def _volume_as_text(found: VolumeRegistration) -> str:
    rotation, shift = (", ".join(f"{x:z.2f}" for x in xyz) for xyz in (found.rotation, found.shift))
    angle = f"{found.angle:.2f} degrees, as the rotation vector ({rotation})"
    matrices = {"(x, y, z, 1) in mm": found.world_matrix, "a voxel (i, j, k, 1)": found.matrix}
    return _as_text(found, "volume", angle, f"({shift}) mm along x, y and z", matrices)


def _as_text(
    found: Registration | VolumeRegistration,
    thing: str,
    angle: str,
    shift: str,
    matrices: dict[str, NDArray[Any]],
) -> str:
    lines = [
        f"From the fixed {thing} to the moving one:",
        f"  angle        {angle}",
        f"  shift        {shift}, at the centre",
        f"  scale        {found.scale:.4f}",
        f"  overlap      {found.overlap().mean():.0%} of the fixed {thing}",
        f"  information  {found.information:.3f} nats",
    ]
    for coordinates, matrix in matrices.items():
        lines.append(f"  matrix, for {coordinates}:")
        lines.extend("".join(f"{entry:z14.6f}" for entry in row) for row in matrix)
    return "\n".join(lines)
