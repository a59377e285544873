"""The command for images."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter
from numpy.typing import NDArray

from regomi._options import integer
from regomi.cli._errors import note
from regomi.cli._output import check_output, check_picture, output_file, progress_bar, save_picture
from regomi.images import Registration, Transform
from regomi.images import register as register_images
from regomi.images._pixels import grey


def register(
    fixed: Path,
    moving: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    transform: Transform = "rigid",
    plot: Path | None = None,
    format: Literal["text", "json"] = "text",
    fixed_mask: Path | None = None,
    moving_mask: Path | None = None,
    fixed_page: int | None = None,
    moving_page: int | None = None,
    order: int = 1,
    rng: Annotated[int, Parameter(name=["--seed", "--rng"])] = 0,
    workers: int = -1,
    quiet: Annotated[bool, Parameter(name=["--quiet", "-q"])] = False,
) -> None:
    """Align one image with another, whatever their contrast.

    It needs no starting guess. An image of over 67,108,864 pixels (8,192 by 8,192) is refused.
    Examples:

        regomi register before.png after.png -o aligned.png --plot check.png
        regomi register map.tif photo.jpg -o aligned.tif --transform similarity

    Parameters
    ----------
    fixed
        The image to align with: PNG, TIFF or JPEG.
    moving
        The image to move.
    output
        Write MOVING, on the grid of FIXED and at its own depth, to this .png, .tif or .jpg file.
    transform
        The default, rigid, shifts and turns. Similarity also scales, and affine also shears.
    plot
        Draw the edges of both images, before and after, in this file: .png, .svg or .pdf.
    format
        How to print the transform. The default is text.
    fixed_mask
        An image the size of FIXED that is black at the pixels to ignore.
    moving_mask
        The same for MOVING.
    fixed_page
        The page of FIXED, from 1, if it is a TIFF of several.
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
    from regomi.images._files import check_format, read_image, write_image

    inputs = [path for path in (fixed, moving, fixed_mask, moving_mask) if path]
    integer("--order", order, at_least=0, at_most=5)
    if output:
        check_format(output)
        check_output(output, inputs=inputs)
    if plot:
        check_picture(plot, output, inputs=inputs)
    with progress_bar("Registering", quiet=quiet) as progress:
        first = read_image(fixed, fixed_page, option="--fixed-page")
        second = read_image(moving, moving_page, option="--moving-page")
        if output:
            check_format(output, second)
        found = register_images(
            first,
            second,
            transform=transform,
            fixed_mask=_lit(read_image(fixed_mask)) if fixed_mask else None,
            moving_mask=_lit(read_image(moving_mask)) if moving_mask else None,
            progress=progress,
            rng=rng,
            workers=workers,
        )
        if output:
            with output_file(output, inputs=inputs) as scratch:
                write_image(scratch, found.warp(order=order))
        if plot:
            _draw(first, found)
            save_picture(plot, inputs=inputs)
    print(_as_json(found) if format == "json" else _as_text(found))
    if not found.reliable:
        note("regomi: warning: the match is faint, or another is nearly as good. See --plot")


def _lit(mask: NDArray[Any]) -> NDArray[Any]:
    values, present = grey(mask)
    return np.where(present, values, 0)


def _draw(fixed: NDArray[Any], found: Registration) -> None:
    from matplotlib import pyplot

    from regomi.plot import overlay

    figure, (before, after) = pyplot.subplots(1, 2, figsize=(10, 5.4), layout="constrained")
    overlay(fixed, found.moving, ax=before).set_title("before")
    aligned = found.warp(np.ma.asarray(found.moving), order=0)
    overlay(fixed, aligned, ax=after).set_title("after")
    figure.suptitle("Edges of the fixed image (magenta), the moving one (green), and both (dark)")


def _as_json(found: Registration) -> str:
    names = ("angle", "shift", "scale", "information", "reliable")
    plain = {name: getattr(found, name) for name in names}
    return json.dumps({**plain, "overlap": found.overlap().mean(), "matrix": found.matrix.tolist()})


def _as_text(found: Registration) -> str:
    down, right = found.shift
    turn = "clockwise" if round(found.angle, 2) < 0 else "anticlockwise"
    rows = ["".join(f"{entry:z14.6f}" for entry in row) for row in found.matrix]
    lines = [
        "From the fixed image to the moving one:",
        f"  angle        {abs(found.angle):.2f} degrees {turn}",
        f"  shift        {abs(down):.2f} pixels {'up' if round(down, 2) < 0 else 'down'}, "
        f"{abs(right):.2f} {'left' if round(right, 2) < 0 else 'right'}, at the centre",
        f"  scale        {found.scale:.4f}",
        f"  overlap      {found.overlap().mean():.0%} of the fixed image",
        f"  information  {found.information:.3f} nats",
        "  matrix, for (row, column, 1):",
    ]
    return "\n".join(lines + rows)
