"""Pairs of real images with a known transform between them, for benchmarks and tests.

The photographs ship in scikit-image, whose `skimage.data` credits the maker of each. The brain is
the ICBM 152 (2009a) template of the McConnell Brain Imaging Centre, which ships in nilearn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import data

Image = NDArray[np.float64]

SIDE = 256
NOISE = 0.01
WILD_SHARE = 0.04
WILD_RANGE = (-10, 11)

SCENES = [
    *("camera", "astronaut", "brain", "coffee", "chelsea", "coins", "rocket", "brick", "grass"),
    *("gravel", "text", "page", "moon", "horse", "cell", "clock", "retina", "hubble_deep_field"),
    *("immunohistochemistry", "shepp_logan_phantom", "microaneurysms", "logo"),
]
CONTRASTS: list[Callable[[Image], Image]] = [
    lambda image: abs(2 * image - 1),
    lambda image: np.sin(np.pi * image) ** 2,
    lambda image: (1 + np.cos(3 * np.pi * image)) / 2,
]


@dataclass(frozen=True)
class Trial:
    fixed: Image
    moving: Image
    matrix: Image
    """The truth, from an index of `fixed` to one of `moving`."""
    fixed_spacing: object = 1
    moving_spacing: object = 1

    def error(self, matrix: Image) -> float:
        """The root mean square, over all pixels of `fixed`, of how far `matrix` is off.

        It is in the unit of the spacings. An index from 0 to n - 1 has variance (n² - 1) / 12.
        """
        lengths = np.array(self.fixed.shape[: len(matrix) - 1])
        gaps = (matrix - self.matrix)[:-1] * np.reshape(self.moving_spacing, (-1, 1))
        at_centre = gaps @ [*(lengths - 1) / 2, 1]
        return float(np.sqrt(np.sum(at_centre**2 + gaps[:, :-1] ** 2 @ (lengths**2 - 1) / 12)))

    @property
    def spacings(self) -> dict[str, object]:
        return {"fixed_spacing": self.fixed_spacing, "moving_spacing": self.moving_spacing}

    @property
    def options(self) -> dict[str, object]:
        """The keywords to register it with."""
        return self.spacings


@cache
def photograph(name: str, side: int = SIDE) -> Image:
    """The central square, `side` pixels wide and from 0 to 1, with channels last."""
    image = np.atleast_3d(getattr(data, name)())[..., :3].astype(float)
    size = min(image.shape[:2])
    top, left = ((length - size) // 2 for length in image.shape[:2])
    blur = max(size / side - 1, 0) / 2
    image = ndimage.gaussian_filter(image[top : top + size, left : left + size], (blur, blur, 0))
    image = ndimage.zoom(image, (side / size, side / size, 1), order=1, mode="nearest")
    return (image - image.min()) / np.ptp(image)


@cache
def templates() -> list[Image]:
    """A brain's T1 scan, grey matter and white matter, from 0 to 1 in voxels of 1 mm."""
    from nilearn import datasets

    loaders = ["load_mni152_template", "load_mni152_gm_template", "load_mni152_wm_template"]
    return [getattr(datasets, loader)().get_fdata() for loader in loaders]


def views(name: str, rng: np.random.Generator, side: int = SIDE) -> tuple[Image, Image]:
    """Two aligned views of a scene: two channels, two tissues, or a non-monotone contrast."""
    if name == "brain":
        volumes, level = templates(), rng.integers(60, 120)
        t1, tissue = (volumes[at][:, :, level] for at in (0, rng.integers(1, 3)))
        margins = [((side - length) // 2, (side - length + 1) // 2) for length in t1.shape]
        return np.pad(t1, margins), np.pad(tissue, margins)
    image = photograph(name, side)
    if image.shape[2] == 3:
        first, second = rng.permutation(3)[:2]
        return image[..., first], image[..., second]
    return image[..., 0], CONTRASTS[rng.integers(len(CONTRASTS))](image[..., 0])


def motion(
    side: int, angle: float = 0, shift: object = (0, 0), scale: float = 1, shear: object = (0, 0)
) -> Image:
    """Shears, scales and turns a square about its centre, anticlockwise in degrees, then shifts."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    a, b = np.asarray(shear)
    linear = scale * np.array([[cos, -sin], [sin, cos]]) @ [[1 + a, b], [b, 1 - a]]
    centre = np.full(2, (side - 1) / 2)
    return np.vstack([np.c_[linear, centre + np.asarray(shift) - linear @ centre], [0, 0, 1]])


def random_motion(transform: str, rng: np.random.Generator, side: int = SIDE) -> Image:
    """Shifts up to 10%, turns up to 60 degrees, scales from 0.7 to 1.4, and shears up to 10%."""
    parts = [
        ("shift", rng.uniform(-0.1, 0.1, 2) * side),
        ("angle", rng.uniform(-60, 60)),
        ("scale", 1.4 ** rng.uniform(-1, 1)),
        ("shear", rng.uniform(-0.1, 0.1, 2)),
    ]
    count = ["translation", "rigid", "similarity", "affine"].index(transform) + 1
    return motion(side, **dict(parts[:count]))


def moved(image: Image, matrix: Image) -> Image:
    """The image whose pixel at `matrix` p is this one's at p, with zeros around it."""
    return ndimage.affine_transform(image, np.linalg.inv(matrix), order=3)


def corrupted(image: Image, rng: np.random.Generator, share: float = WILD_SHARE) -> Image:
    """Replaces a share of the pixels by values up to ten times the range away."""
    return np.where(rng.random(image.shape) < share, rng.uniform(*WILD_RANGE, image.shape), image)


def degraded(
    images: list[Image], rng: np.random.Generator, *, wild: bool = True, noise: float = NOISE
) -> list[Image]:
    """Each image has its own noise, and its own wild pixels."""
    noisy = [image + rng.normal(0, noise, image.shape) for image in images]
    return [corrupted(image, rng) if wild else image for image in noisy]


def trial(name: str, transform: str, seed: int, *, wild: bool = True, side: int = SIDE) -> Trial:
    rng = np.random.default_rng(seed)
    fixed, other = views(name, rng, side)
    matrix = random_motion(transform, rng, side)
    return Trial(*degraded([fixed, moved(other, matrix)], rng, wild=wild), matrix)
