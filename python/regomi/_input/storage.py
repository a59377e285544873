"""One column of two tables, without the differences that only its storage has made."""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.options import Floats

# How far apart two copies of a number may lie, over its size. Writing 15 digits of a double moves
# it by up to 23 epsilons and a sum of a thousand terms by about 64. Writing 7 of a single takes 4.
_ERRORS = {8: 64 * 2.0**-52, 4: 4 * 2.0**-23, 2: 0.0}
# A sum of terms down to this share of a column's usual size is a multiple of their last bit.
_SMALLEST_TERM = 2.0**-10
_LOOKED_AT = 64


def alike(a: NDArray[Any], b: NDArray[Any]) -> list[NDArray[Any]]:
    """Both at the precision of the coarser, if either holds floats. Neither has gaps."""
    if not (len(a) and len(b)) or not any(map(_has_floats, (a, b))):
        return [a, b]
    first, second = _floats(a), _floats(b)
    if first is None or second is None:
        return [a, b]
    both = np.concatenate([first, second])
    size = min(_size(a.dtype, first), _size(b.dtype, second))
    if size == 8 and _are_whole(both):
        return [a, b]
    with np.errstate(over="ignore", under="ignore"):
        rounded = both.astype(f"f{size}")
    both = np.where(np.isfinite(rounded), rounded, both)
    both = both if _are_whole(both) else _merged(both, size)
    return [both[: len(a)], both[len(a) :]]


def _has_floats(values: NDArray[Any]) -> bool:
    if values.dtype.kind == "O":
        return any(isinstance(value, float | np.floating) for value in values)
    return values.dtype.kind == "f"


def _floats(values: NDArray[Any]) -> Floats | None:
    kinds = (int, float, Decimal, np.integer, np.floating)
    if values.dtype.kind == "O" and not all(isinstance(value, kinds) for value in values):
        return None
    try:
        with np.errstate(over="raise"):
            return values.astype(np.float64) if values.dtype.kind in "iufO" else None
    except (OverflowError, FloatingPointError):
        return None


def _are_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def _size(dtype: np.dtype[Any], values: Floats) -> int:
    """The bytes of the floats that held the values, before they were widened or written out."""
    if dtype.kind == "f" and dtype.itemsize < 8:
        return dtype.itemsize
    with np.errstate(over="ignore", under="ignore"):
        singles = values.astype(np.float32)
    is_exact = bool((singles == values).all())
    has_trace = False
    for value in dict.fromkeys(values[:: max(len(values) // _LOOKED_AT, 1)].tolist()):
        is_shortest = abs(value) < 1e38 and float(str(np.float32(value))) == value
        if not (is_exact or is_shortest):
            return 8
        # Numbers like 3 and 0.25 are singles too, and 20.1 is how one is written, by no design.
        has_trace |= is_exact != is_shortest and float(f"{value:.7g}") != value
    return 4 if has_trace and dtype.kind not in "iu" else 8


def _merged(values: Floats, size: int) -> Floats:
    """The values, with one for each run of them that lies within the error of a single number.

    A longer run is data that fills its precision, and stays as it is.
    """
    distinct = np.unique(values[abs(values) < 1e300])
    if len(distinct) < 2:
        return values
    sizes, steps = abs(distinct), np.diff(distinct)
    usual = float(np.median(sizes))
    if steps.min() > _ERRORS[size] * sizes.max():
        return values
    # What is left when terms cancel, as in 0.1 + 0.2 - 0.3, has the error of those terms.
    last_bit = np.spacing(usual * _SMALLEST_TERM) * 2.0 ** (52 - np.finfo(f"f{size}").nmant)
    is_rest = (sizes > 0) & (sizes < usual) & (np.fmod(np.minimum(sizes, usual), last_bit) == 0)
    errors = _ERRORS[size] * np.where(is_rest, usual, sizes)
    firsts = np.flatnonzero(np.r_[True, steps > np.maximum(errors[:-1], errors[1:])])
    lengths = np.diff(firsts, append=len(distinct))
    is_one = distinct[firsts + lengths - 1] - distinct[firsts] <= np.maximum.reduceat(
        errors, firsts
    )
    stand_ins = np.where(is_one.repeat(lengths), distinct[firsts].repeat(lengths), distinct)
    is_moved = stand_ins != distinct
    if not is_moved.any():
        return values
    old, new = distinct[is_moved], stand_ins[is_moved]
    places = np.searchsorted(old, values).clip(max=len(old) - 1)
    return np.where(old[places] == values, new[places], values)
