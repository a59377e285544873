"""The result of every graph function, and the points that they all take."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

MAX_ROWS = 2**31
MAX_COLUMNS = 2_000


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges between the rows of a point cloud.

    Attributes:
        edges: The row numbers of each edge's two ends, shape (m, 2).
        lengths: Each edge's Euclidean length, shape (m,).
    """

    edges: NDArray[np.int64]
    lengths: NDArray[np.float64]


def as_points(points: Any) -> NDArray[np.float64]:
    """The points as an (n, d) array. The core refuses those that are not finite, as it copies."""
    array = _as_array(points)
    if array.ndim == 1:
        array = array[:, np.newaxis]
    _check_shape(array.shape)
    if array.dtype.kind == "O":
        _check_objects(array)
    elif array.dtype.kind not in "biuf":
        what = {"c": "complex numbers", "U": "strings", "S": "strings"}.get(array.dtype.kind)
        raise TypeError(f"points must hold real numbers, not {what or array.dtype}")
    try:
        with np.errstate(over="raise"):
            return np.require(array, np.float64, "A")
    except (OverflowError, FloatingPointError):
        raise ValueError("points holds a number too large for a 64-bit float") from None


def _as_array(points: Any) -> NDArray[Any]:
    table = nw.from_native(points, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(table, nw.Series):
        table = table.alias("points").to_frame()
    if isinstance(table, nw.DataFrame):
        _check_shape(table.shape)
        return np.column_stack([_column(column) for column in table.iter_columns()])
    if np.ma.is_masked(points):
        raise ValueError("points has masked entries; drop those rows first")
    try:
        return np.asarray(points)
    except ValueError:
        raise ValueError("points must have the same number of coordinates in each row") from None


def _column(column: "nw.Series[Any]") -> NDArray[Any]:
    if not (column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Object)):
        raise TypeError(f"points must hold real numbers, but {column.name!r} is {column.dtype}")
    if column.null_count():
        raise ValueError(f"points must be finite, but {column.name!r} has missing values")
    return column.to_numpy()


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[1] == 0:
        raise ValueError(f"points must have shape (n,) or (n, d) with d at least 1, not {shape}")
    if shape[0] > MAX_ROWS:
        raise ValueError(f"{shape[0]} rows is over the limit of {MAX_ROWS}")
    if shape[1] > MAX_COLUMNS:
        raise ValueError(f"{shape[1]} columns in one graph is over the limit of {MAX_COLUMNS}")


def _check_objects(array: NDArray[Any]) -> None:
    """NumPy would read "1.5" as a number, and None as NaN."""
    for kind in set(map(type, array.flat)):
        if not issubclass(kind, Real | Decimal | np.bool_):
            raise TypeError(f"points must hold real numbers, not {kind.__name__}")
