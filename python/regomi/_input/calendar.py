"""Times as numbers of steps: hours, local days, business days, months, or whatever they go by."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Steps = NDArray[np.int64]

_DAY = 86_400
_CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY)
# Months differ in length, days do where clocks change, and loggers are a little late.
_TOLERANCE = 0.3
_MOST_STRAYS = 0.1
_MOST_STEPS_A_ROW = 100


def is_time_index(index: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        index, pandas.DatetimeIndex | pandas.PeriodIndex | pandas.TimedeltaIndex
    )


def steps_of_index(index: Any, name: str) -> Steps:
    if index.hasnans:
        raise ValueError(f"{name} has missing times: drop those rows")
    if hasattr(index, "to_timestamp"):
        return steps_of(index.to_timestamp().to_numpy(), name)
    if index.freq is not None:
        return np.asarray(index.argsort().argsort(), np.int64)
    zone = getattr(index, "tz", None)
    return steps_of((index if zone is None else index.tz_convert(None)).to_numpy(), name, zone)


def steps_of(times: NDArray[Any], name: str, zone: Any = None) -> Steps:
    """Each time's number on the grid that they lie on. Slots that never occur are not counted."""
    distinct, places = np.unique(times, return_inverse=True)
    if len(distinct) < 2:
        return np.zeros(len(times), np.int64)
    has_unit = times.dtype.kind in "mM"
    gaps = np.diff(distinct).astype(np.int64) if has_unit else np.diff(distinct)
    # The step is the usual short gap, or else the gaps' common divisor, if most slots are filled.
    tries = [(_usual_step(gaps), 0.0)]
    if gaps.dtype.kind in "iu":
        tries.append((float(np.gcd.reduce(gaps)), 0.5))
    for step, least_filled in tries:
        counts = np.rint(gaps / step)
        strays = np.mean(abs(gaps / step - counts) > _TOLERANCE)
        is_sparse = not counts.sum() <= _MOST_STEPS_A_ROW * len(distinct)
        if counts.min() < 1 or strays > _MOST_STRAYS or is_sparse:
            continue
        steps = np.r_[0, counts.cumsum()].astype(np.int64)
        if has_unit:
            steps = _without_closed_slots(steps, distinct, step, zone)
        if len(steps) >= least_filled * steps[-1]:
            return np.asarray(steps[places])
    raise ValueError(
        f"{name} has no regular step, or lacks nearly all of them: resample the series, or pass "
        ".to_numpy() to take each row as one step"
    )


def _usual_step(gaps: NDArray[Any]) -> float:
    short = gaps[gaps <= (1 + _TOLERANCE) * np.quantile(gaps, 0.1, method="lower")]
    median = np.median(short)
    return float(median if np.mean(short == median) > 0.75 else short.mean())


def _without_closed_slots(steps: Steps, times: NDArray[Any], step: float, zone: Any) -> Steps:
    """Takes out the times of day, weekdays and months that are too steadily absent for chance."""
    unit = np.datetime_data(times.dtype)
    if unit[0] in "YM":
        return steps
    seconds = step * (np.timedelta64(unit[1], unit[0]) / np.timedelta64(1, "s"))  # type: ignore[call-overload]
    local = np.arange(steps[-1] + 1)
    if zone is not None and seconds < _DAY / 2:
        grid = sys.modules["pandas"].DatetimeIndex(times[0] + (local * step).astype(np.int64))
        offsets = grid.tz_localize("UTC").tz_convert(zone).tz_localize(None) - grid
        local += np.rint((offsets - offsets[0]).total_seconds() / seconds).astype(np.int64)
    is_open = np.ones(len(local), bool)
    for cycle in _CYCLES:
        count = round(cycle / seconds)
        if not 1 < count < len(local) or abs(cycle / seconds - count) > 0.1:
            continue
        slots = local % count
        seen, due = (np.bincount(slots[rows], minlength=count) for rows in (steps, is_open))
        absent = 1 - len(steps) / due[seen > 0].sum()
        is_closed = (seen == 0) & (due > 1) & (count * absent**due < 0.01)
        is_open &= ~is_closed[slots]
    return np.asarray(is_open.cumsum()[steps] - 1, np.int64)
