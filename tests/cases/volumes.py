"""Pairs of brain scans with a known transform between them, for benchmarks and tests."""

from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from cases.images import CONTRASTS, NOISE, Image, Trial, degraded, templates

THIN, THICK = (2, 2, 2), (2, 2, 5)


def motion(degrees: object = (0, 0, 0), shift: object = 0, strain: object = None) -> Image:
    """In millimetres: strains the brain and turns it about its centre, then shifts it."""
    linear = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    linear = linear if strain is None else linear @ strain
    centre = (np.array(templates()[0].shape) - 1) / 2
    return np.vstack([np.c_[linear, centre + shift - linear @ centre], [0, 0, 0, 1]])


def random_motion(transform: str, rng: np.random.Generator, turn: float = 30) -> Image:
    """Shifts up to 10%, turns about each axis, scales from 0.8 to 1.25, and strains up to 8%."""
    shift, degrees = rng.uniform(-0.1, 0.1, 3) * templates()[0].shape, rng.uniform(-turn, turn, 3)
    scale, shear = 1.25 ** rng.uniform(-1, 1), rng.uniform(-0.08, 0.08, (3, 3))
    strains = {"similarity": np.eye(3), "affine": np.eye(3) + (shear + shear.T) / 2}
    strain = scale * strains[transform] if transform in strains else None
    return motion(degrees * (transform != "translation"), shift, strain)


def scanned(brain: Image, pose: Image, spacing: tuple[int, ...]) -> Image:
    """What a scanner with these voxels sees of a brain that `pose` has moved.

    Each voxel is the mean of points about 2 mm apart, so that thick slices blur as real ones do.
    """
    parts = -(-np.array(spacing) // 2)
    shape = np.array(brain.shape) // spacing
    fine = np.diag([*np.divide(spacing, parts), 1])
    fine[:3, 3] = -(np.diag(fine)[:3] * (parts - 1) / 2)
    points = ndimage.affine_transform(brain, np.linalg.inv(pose) @ fine, 0, shape * parts, order=1)
    return points.reshape(np.c_[shape, parts].ravel()).mean(axis=(1, 3, 5))


@cache
def t1_scan(spacing: tuple[int, ...]) -> Image:
    return scanned(templates()[0], np.eye(4), spacing)


@cache
def t2_like() -> Image:
    """The contrast of a T2 scan: fluid is bright, grey matter less so, and white matter dark."""
    t1, grey, white = templates()
    inside = ndimage.gaussian_filter(1.0 * (t1 > 0.05), 0.7)
    return np.clip(inside - grey - white, 0, 1) + 0.6 * grey + 0.35 * white


def trial(
    transform: str,
    seed: int,
    *,
    wild: bool = True,
    noise: float = NOISE,
    turn: float = 30,
    spacings: tuple[tuple[int, ...], ...] = (THIN, THICK),
    other: Image | None = None,
) -> Trial:
    """The T1 scan against a tissue's map or a non-monotone contrast, in turn, or `other`.

    The fixed volume has the first spacing if the seed is even, and else the second.
    """
    rng, (t1, *tissues) = np.random.default_rng(seed), templates()
    kind = seed % (len(tissues) + len(CONTRASTS))
    if other is None:
        other = tissues[kind] if kind < len(tissues) else CONTRASTS[kind - len(tissues)](t1)
    pose, (first, second) = random_motion(transform, rng, turn), spacings[:: (-1) ** seed]
    # A contrast that makes the air bright makes it so outside the template too.
    air = other[0, 0, 0]
    pair = [t1_scan(first), scanned(other - air, pose, second) + air]
    matrix = np.diag([*np.divide(1, second), 1]) @ pose @ np.diag([*first, 1])
    return Trial(*degraded(pair, rng, wild=wild, noise=noise), matrix, first, second)
