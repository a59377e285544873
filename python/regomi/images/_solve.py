"""Hands two images or two volumes to the core."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.columns import Column
from regomi._input.options import Report, Seed, checked, choice
from regomi._run.progress import reporting
from regomi.images._geometry import split
from regomi.images._pixels import as_column, describe
from regomi.images._resample import Matrix, Shape

Transform = Literal["translation", "rigid", "similarity", "affine"]

# The fewest pixels along each axis of an image, and of a volume.
_LEAST_SIDE = {2: 8, 3: 4}


class Side(NamedTuple):
    """One of the two: its grey values, the mask that the caller gave, and where it lies."""

    name: str
    values: NDArray[Any]
    mask: Any
    to_world: Matrix


class Problem(NamedTuple):
    """What the core reads. Each image's places are measured along its own axes."""

    images: list[Column]
    shapes: list[Shape]
    axes: list[list[list[float]]]
    start: list[list[float]]
    """The rigid map between the images' places, if nothing has moved in the world."""
    transform: str
    seed: int


def solve(
    sides: tuple[Side, Side], transform: str, progress: bool | Report, rng: Seed, workers: int
) -> tuple[Matrix, float, bool]:
    """The matrix between the images' indices, their information, and whether it is reliable."""
    options = checked({"rng": rng, "workers": workers})
    choice("transform", transform, get_args(Transform))
    for name, values, *_ in sides:
        if min(values.shape) < (least := _LEAST_SIDE[values.ndim]):
            needed = describe([least] * values.ndim)
            raise ValueError(f"{name} is {describe(values.shape)}, and must be at least {needed}")
    # In units of the fixed image's pixels, the core's numbers are near 1 whatever the caller's.
    unit = np.abs(sides[0].to_world[:-1, :-1]).max()
    rescale = np.array([*[unit] * sides[0].values.ndim, 1])[:, None]
    rigid, own = zip(*(split(side.to_world / rescale) for side in sides), strict=True)
    problem = Problem(
        images=[as_column(side.values, side.mask, side.name) for side in sides],
        shapes=[side.values.shape for side in sides],
        axes=[matrix.tolist() for matrix in own],
        start=np.linalg.solve(rigid[1], rigid[0]).tolist(),
        transform=transform,
        seed=options.seed,
    )
    with reporting(progress, "Registering") as report:
        found = _core.register(problem, options.runner(report))
    # Adding zero turns -0.0 into 0.0.
    matrix = np.linalg.solve(own[1], found.pose @ own[0]) + 0.0
    return matrix, found.information, found.reliable
