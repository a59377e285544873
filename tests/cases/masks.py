"""Registration trials in which a mask leaves only a small region to go by."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cases import images, volumes
from cases.images import SCENES, SIDE, Image, Trial

# The voxels of the two scans, in millimetres.
SPACINGS = [((2, 2, 2), (2, 2, 2)), ((2, 2, 2), (3, 3, 3)), ((2, 2, 2), (2, 2, 5))]


@dataclass(frozen=True, kw_only=True)
class MaskedTrial(Trial):
    masks: dict[str, NDArray[np.bool_]]
    region: NDArray[np.bool_]
    """The pixels of `fixed` that the masks leave."""

    def error(self, matrix: Image) -> float:
        """The root mean square over the region alone, since nothing else was to be aligned."""
        gaps = (matrix - self.matrix)[:-1] * np.reshape(self.moving_spacing, (-1, 1))
        offsets = np.argwhere(self.region) @ gaps[:, :-1].T + gaps[:, -1]
        return float(np.sqrt(np.mean(np.sum(offsets**2, axis=1))))

    @property
    def options(self) -> dict[str, object]:
        return self.spacings | self.masks


def ball(
    shape: tuple[int, ...], spacing: object, centre: Image, radius: float
) -> NDArray[np.bool_]:
    """The pixels within `radius`, in the unit of the spacing, of the index `centre`."""
    steps = np.broadcast_to(spacing, len(shape))
    axes = zip(np.indices(shape, sparse=True), centre, steps, strict=True)
    return sum(((index - middle) * step) ** 2 for index, middle, step in axes) < radius**2


def masked(case: Trial, centre: Image, radius: float, rng: Generator) -> MaskedTrial:
    """The ball is on the fixed image, on the moving one, or on both and twice as wide there."""
    landed = (case.matrix @ [*centre, 1])[:-1]
    region = ball(case.fixed.shape, case.fixed_spacing, centre, radius)

    def on_moving(factor: float) -> NDArray[np.bool_]:
        return ball(case.moving.shape, case.moving_spacing, landed, factor * radius)

    choices = [
        {"fixed_mask": region},
        {"moving_mask": on_moving(1)},
        {"fixed_mask": region, "moving_mask": on_moving(2)},
    ]
    masks = choices[rng.choice(3, p=[0.6, 0.2, 0.2])]
    return MaskedTrial(**vars(case), masks=masks, region=region)


def scans(radius: float, rng: Generator) -> MaskedTrial:
    """A ball of so many millimetres around any voxel of the brain."""
    case = volumes.trial(
        "rigid",
        int(rng.integers(2**32)),
        wild=rng.random() < 0.3,
        noise=rng.uniform(0.01, 0.04),
        turn=rng.choice([5, 30]),
        spacings=SPACINGS[rng.integers(len(SPACINGS))],
        other=volumes.t2_like() if rng.random() < 0.5 else None,
    )
    centre = rng.choice(np.argwhere(volumes.t1_scan(case.fixed_spacing) > 0.3))
    return masked(case, centre + rng.uniform(-0.5, 0.5, 3), radius, rng)


def photographs(radius: float, rng: Generator) -> MaskedTrial:
    """The same for a disc of so many pixels, in the middle half of a scene."""
    seed, wild = int(rng.integers(2**32)), rng.random() < 0.3
    case = images.trial(rng.choice(SCENES), "rigid", seed, wild=wild)
    return masked(case, rng.uniform(SIDE / 4, 3 * SIDE / 4, 2), radius, rng)
