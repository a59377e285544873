"""SimpleITK's images. It lists an image's axes as x, y, z, and its array has them in reverse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi.images._resample import Matrix


def is_simpleitk(image: Any) -> bool:
    return hasattr(image, "GetPixelIDValue")


def to_array(image: Any) -> NDArray[Any]:
    import SimpleITK

    return SimpleITK.GetArrayFromImage(image)


def to_world(image: Any) -> Matrix:
    """From an index of the image's array to its physical point."""
    axes = image.GetDimension()
    matrix = np.eye(axes + 1)
    matrix[:-1, :-1] = (np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing())[
        :, ::-1
    ]
    matrix[:-1, -1] = image.GetOrigin()
    return matrix[_world_order(axes)]


def from_array(pixels: NDArray[Any], to_world: Matrix) -> Any:
    """The image that has this array and this geometry. Any further axis holds its channels."""
    import SimpleITK

    axes = len(to_world) - 1
    *steps, origin = to_world[_world_order(axes)][:-1].T
    steps.reverse()
    spacing = np.linalg.norm(steps, axis=1)
    image: Any = SimpleITK.GetImageFromArray(pixels, isVector=pixels.ndim > axes)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((np.transpose(steps) / spacing).ravel().tolist())
    image.SetOrigin(origin.tolist())
    return image


def _world_order(axes: int) -> list[int]:
    """A place in a flat image is (down, right), which is (y, x). In a volume it is (x, y, z)."""
    return [1, 0, 2] if axes == 2 else [0, 1, 2, 3]
