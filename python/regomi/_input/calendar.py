"""Times as numbers of steps: hours, local days, business days, months, or whatever they go by."""

import datetime
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Source, is_missing
from regomi._input.samples import read

Steps = NDArray[np.int64]

_DAY = 86_400
_CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY)
# Months differ in length, days do where clocks change, and loggers are a little late.
_TOLERANCE = 0.3
_MOST_STRAYS = 0.1
_MOST_STEPS_A_ROW = 100


def index_times(index: Any) -> Source | None:
    """The times that a pandas index holds, if that is what it holds."""
    if index is None or index.nlevels > 1 or not len(index):
        return None
    if index.dtype == object:
        holds_times = _is_time(next((value for value in index if not is_missing(value)), None))
    else:
        holds_times = index.dtype.kind in "mM" or hasattr(index, "to_timestamp")
    if not holds_times:
        return None
    return _as_array(read(index, "the time index").sources[0])


def _is_time(value: Any) -> bool:
    kinds = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64
    return isinstance(value, (*kinds, getattr(sys.modules.get("pandas"), "Period", ())))


def _as_array(source: Source) -> Source | None:
    """Times that are Python's objects as NumPy's. It is None if they are not all of one kind."""
    if source.values.dtype != object:
        return source
    is_known = np.array([not is_missing(value) for value in source.values], bool)
    values = [getattr(value, "start_time", value) for value in source.values[is_known]]
    zones = [getattr(value, "tzinfo", None) for value in values]
    is_span = {isinstance(value, datetime.timedelta | np.timedelta64) for value in values}
    if len(is_span) != 1 or not all(map(_is_time, values)) or any(zones) != all(zones):
        return None
    if zones[0]:
        values = [value.replace(tzinfo=None) - value.utcoffset() for value in values]
    present = source.spread(np.where(is_known, 1.0, np.nan)) == 1
    times = np.array(values, "m8[us]" if is_span.pop() else "M8[us]")
    return Source(source.name, times, present, zone=zones[0])


def steps_of_index(index: Any) -> Steps | None:
    """Each row's step, if a pandas index holds times. One that states its frequency has no gaps."""
    if (times := index_times(index)) is None:
        return None
    if getattr(index, "freq", None) is not None and not hasattr(index, "to_timestamp"):
        return np.asarray(index.argsort().argsort(), np.int64)
    return steps_of(times)


def steps_of(given: Source) -> Steps:
    """Each time's number on the grid that they lie on. Slots that never occur are not counted."""
    if given.column().gaps().any():
        raise ValueError(f"{given.name} has missing times: drop those rows")
    source = _as_array(given) or Source(given.name, given.numbers())
    if source.values.dtype.kind not in "mMiuf" or source.categories:
        raise TypeError("time must hold dates, durations or numbers")
    times, name, zone = source.values, source.name, source.zone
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
    if zone is not None and seconds < _DAY / 2 and len(steps) < len(local):
        start = times[0].astype("M8[s]").astype(np.int64)
        offsets = _offsets(start + local * seconds, zone)
        local += np.rint((offsets - offsets[0]) / seconds).astype(np.int64)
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


def _offsets(seconds: NDArray[Any], zone: Any) -> NDArray[Any]:
    """How far a zone's clocks are ahead of UTC at these moments. They change on a half-hour."""
    if isinstance(zone, str):
        if zone == "UTC" or zone[0] in "+-":
            return np.zeros(len(seconds))
        from zoneinfo import ZoneInfo  # which is slow to load

        zone = ZoneInfo(zone)
    halves, places = np.unique(seconds // 1_800, return_inverse=True)
    epoch = datetime.datetime.fromtimestamp(0, datetime.UTC)
    moments = (epoch + datetime.timedelta(minutes=30 * half) for half in halves.tolist())
    return np.array([moment.astimezone(zone).utcoffset() for moment in moments], "m8[s]").astype(
        np.int64
    )[places]
