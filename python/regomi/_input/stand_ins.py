"""Numbers that sort and tie exactly as Python objects do. They rank far faster than the objects."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core

_FLOATS = {float, np.float64, bool}


def stand_ins(objects: NDArray[Any], kinds: set[type]) -> tuple[NDArray[Any], Any] | None:
    """Numbers for objects of these types, and which of them are not None, if any is.

    It is None if numbers would hide a difference.
    """
    known, kinds = None, kinds.copy()
    if NoneType in kinds and not kinds <= _FLOATS | {int, NoneType}:
        known = np.fromiter((value is not None for value in objects), bool, len(objects))
        objects = objects[known]
    kinds.discard(NoneType)
    try:
        if len(kinds) == 1 and (convert := _ONE_TYPE.get(next(iter(kinds)))):
            numbers, is_exact = convert(objects.tolist())
        elif kinds <= _FLOATS | {int, Decimal}:
            numbers = objects.astype(np.float64)
            is_exact = Decimal not in kinds and not (abs(numbers) >= 2**53).any()
        else:
            return None
    except (OverflowError, TypeError, ValueError):
        return None
    return (numbers, known) if is_exact or _ties_are_real(objects, numbers) else None


def _ties_are_real(objects: NDArray[Any], numbers: NDArray[Any]) -> bool:
    """Rounding never reverses two values, but may make one of two."""
    order = numbers.argsort()
    ties = np.flatnonzero(numbers[order[1:]] == numbers[order[:-1]])
    return bool((objects[order[ties]] == objects[order[ties + 1]]).all())


def _each(
    function: Callable[[Any], float], is_exact: bool, objects: list[Any]
) -> tuple[NDArray[Any], bool]:
    return np.fromiter(map(function, objects), np.float64, len(objects)), is_exact


_ONE_TYPE: dict[type, Callable[[list[Any]], tuple[NDArray[Any], bool]]] = {
    Decimal: _core.decimal_floats,
    datetime.date: partial(_each, datetime.date.toordinal, True),
    datetime.datetime: _core.clock_keys,
    datetime.time: _core.clock_keys,
    datetime.timedelta: partial(_each, datetime.timedelta.total_seconds, False),
}
