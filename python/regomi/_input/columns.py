"""One column of any type, in the form that the core ranks, with no lossy cast on the way."""

import datetime
import sys
from decimal import Decimal
from numbers import Complex, Real
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from regomi._input.stand_ins import stand_ins

MISSING_KEY = np.uint64(2**64 - 1)

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


class Sparse(NamedTuple):
    """Floats that are 0 outside `rows`."""

    rows: NDArray[np.uint32]
    values: NDArray[np.float64]
    length: int

    def dense(self) -> NDArray[np.float64]:
        values = np.zeros(self.length)
        values[self.rows] = self.values
        return values


class Column(NamedTuple):
    """Floats with NaN for missing, or keys with `MISSING_KEY`, which sort as the values do."""

    name: str
    values: NDArray[np.float64] | NDArray[np.uint64] | Sparse
    nominal: bool
    ordinal: bool = False
    """The values say nothing but their order, as the codes of ordered categories do."""

    def dense(self) -> NDArray[Any]:
        return self.values.dense() if isinstance(self.values, Sparse) else self.values

    def gaps(self) -> NDArray[np.bool_]:
        values = self.dense()
        return np.asarray(np.isnan(values) if values.dtype.kind == "f" else values == MISSING_KEY)

    def at(self, rows: NDArray[np.integer[Any]]) -> "Column":
        return self._replace(values=self.dense()[rows])


class Source(NamedTuple):
    """A column as the caller gave it."""

    name: str
    values: NDArray[Any]
    present: NDArray[np.bool_] | None = None
    """Which rows `values` are, if not all. NaN and the like may still be among them."""
    categories: bool = False
    """The values are the codes of a categorical."""
    unordered: bool = False
    is_text: bool = False
    """The values are codes for plain strings."""
    sparse: Sparse | None = None
    """For a column of a sparse matrix, all of it. `values` are then the stored ones."""
    originals: Any = None
    """Where the values are codes, what each stands for, in its library's array."""
    zone: Any = None
    """Where the values are moments in UTC, the time zone that they came in, or its name."""

    def plain(self) -> NDArray[Any]:
        """`values`, with codes replaced by what they stand for."""
        return self.values if self.originals is None else np.asarray(self.originals)

    def where(self, kept: NDArray[np.bool_]) -> "Source":
        """The column without the other rows."""
        if self.sparse is not None:
            listed = kept[self.sparse.rows]
            rows = np.searchsorted(np.flatnonzero(kept), self.sparse.rows[listed])
            sparse = Sparse(rows.astype(np.uint32), self.values[listed], int(kept.sum()))
            return self._replace(values=sparse.values, sparse=sparse)
        own = kept if self.present is None else kept[self.present]
        return self._replace(
            values=self.values[own],
            present=None if self.present is None else self.present[kept],
            originals=None if self.originals is None else self.plain()[own],
        )

    def column(self) -> Column:
        if self.sparse is not None:
            return Column(self.name, self.sparse, self.unordered)
        values, kind = self.values, self.values.dtype.kind
        nominal, ordinal = self.unordered or kind in "SU", self.categories
        keys: NDArray[Any]
        if kind == "f" and values.itemsize <= 8:
            keys = np.require(values, np.float64, "A")
        elif kind in "biu":
            keys, is_dense = _integer_keys(values)
            ordinal |= is_dense
        elif kind in "mM":
            known = ~np.isnat(values)
            keys, ordinal = _integer_keys(values[known].astype(np.int64))
            keys = _spread(keys, known)
        elif kind in "fSU":
            keys, ordinal = np.where(values != values, MISSING_KEY, _dense_keys(values)), True
        elif kind in "OT":
            keys, are_labels, is_dense = _object_keys(values.astype(object, copy=False), self.name)
            nominal, ordinal = nominal or are_labels, ordinal or is_dense
        else:
            raise TypeError(f"{self.name} has type {values.dtype}, which has no order")
        return Column(self.name, self.spread(keys), nominal, ordinal)

    def parsed(self) -> "Source":
        """Text as the numbers that it spells, if all of it does. Anything else stays as it is."""
        values = self.plain() if self.is_text else self.values
        if values.dtype.kind not in "OSTU" or not any(isinstance(v, str | bytes) for v in values):
            return self
        try:
            numbers = [np.nan if is_missing(value) else float(value) for value in values]
        except (TypeError, ValueError):
            return self
        return Source(self.name, np.array(numbers), self.present)

    def is_discrete(self) -> bool:
        """Whether the values are strings, categories or booleans, rather than measurements."""
        if self.values.dtype.kind != "O":
            return self.categories or self.unordered or self.values.dtype.kind in "bSUT"
        present = [value for value in self.values if not is_missing(value)]
        return self.column().nominal or (
            bool(present) and all(isinstance(value, bool | np.bool_) for value in present)
        )

    def numbers(self) -> NDArray[np.float64]:
        """The values up to a common shift, with NaN for missing."""
        if self.sparse is not None:
            return self.sparse.dense()
        try:
            with np.errstate(over="raise"):
                return self.spread(self._floats())
        except (OverflowError, FloatingPointError):
            raise ValueError(f"{self.name} holds a number too large for a 64-bit float") from None

    def _floats(self) -> NDArray[np.float64]:
        values, kind = self.values, self.values.dtype.kind
        if kind in "iu" and len(values) and np.abs(values, dtype=float).max() > 2**53:
            values = values.astype(np.uint64) - np.uint64(int(values.min()) % 2**64)
        elif kind == "O" and all(isinstance(v, _NUMBERS) or is_missing(v) for v in values):
            values = np.array([np.nan if is_missing(v) else v for v in values], np.float64)
        elif kind not in "biuf":
            raise TypeError(
                f"{self.name} must hold real numbers, not {values.dtype}; "
                "give dates and durations as numbers in a unit of your choice"
            )
        return np.require(values, np.float64, "A")

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Puts one value for each of `self.values` in its row, and marks the other rows missing."""
        return _spread(values, self.present)


def _spread(values: NDArray[Any], present: NDArray[np.bool_] | None) -> NDArray[Any]:
    if present is None:
        return values
    rows = np.full(len(present), np.nan if values.dtype.kind == "f" else MISSING_KEY, values.dtype)
    rows[present] = values
    return rows


def is_masked_array(value: Any) -> TypeGuard["np.ma.MaskedArray[Any, Any]"]:
    """Does not load `numpy.ma`, which takes longer than a small estimate."""
    return isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def _is_masked_entry(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value is np.ma.masked


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or _is_masked_entry(value) or (pandas is not None and value is pandas.NA):
        return True
    return bool(value != value)


def _integer_keys(values: NDArray[Any]) -> tuple[NDArray[np.uint64], bool]:
    """The integers less a constant, or their ranks if they span too much; and which it is."""
    if values.itemsize <= 4:
        return (values.astype(np.int64) + 2**31).view(np.uint64), False
    if not len(values) or int(values.max()) - int(values.min()) >= int(MISSING_KEY):
        return _dense_keys(values), True
    keys = values.astype(np.uint64)
    keys -= np.uint64(int(values.min()) % 2**64)
    return keys, False


def _dense_keys(values: NDArray[Any]) -> NDArray[np.uint64]:
    return np.unique(values, return_inverse=True)[1].astype(np.uint64)


def _object_keys(objects: NDArray[Any], name: str) -> tuple[NDArray[Any], bool, bool]:
    """Keys or floats for Python objects, whether they are labels, and whether they are ranks."""
    values = objects.tolist()
    kinds = set(map(type, values))
    if found := stand_ins(objects, kinds):
        return _spread(*found), False, False
    values = [_plain(value) for value in values] if _need_care(kinds) else values
    try:
        distinct = [value for value in dict.fromkeys(values) if not is_missing(value)]
    except TypeError:
        raise TypeError(f"{name} must hold single values, not lists or dictionaries") from None
    examples = {type(value): value for value in reversed(distinct)}.values()
    if any(isinstance(v, Complex) and not isinstance(v, Real) for v in examples):
        raise TypeError(f"{name} holds complex numbers, which have no order")
    ordered = [value for value in examples if _has_order(value)]
    labels = [value for value in examples if not _has_order(value)]
    if ordered and labels:
        raise TypeError(
            f"{name} mixes values such as {ordered[0]!r} with labels such as {labels[0]!r}: "
            "make the labels missing, or all of it strings"
        )
    if ordered:
        try:
            distinct.sort()
        except TypeError as error:
            raise TypeError(f"{name} mixes values that have no common order: {error}") from None
    keys, missing = {value: key for key, value in enumerate(distinct)}, int(MISSING_KEY)
    ranks = np.array([keys.get(value, missing) for value in values], np.uint64)
    if ordered and len(distinct) > 2 and (amounts := _amounts(distinct)) is not None:
        return np.append(amounts, np.nan)[np.minimum(ranks, len(distinct))], False, False
    return ranks, bool(labels), True


def _amounts(ascending: list[Any]) -> NDArray[np.float64] | None:
    """How far each value lies above the first, if they have differences that floats tell apart."""
    try:
        steps = [value - ascending[0] for value in ascending]
        amounts = np.array([step / steps[-1] for step in steps], np.float64)
    except (TypeError, ArithmeticError, ValueError):
        return None
    return amounts if len(amounts) and (np.diff(amounts) > 0).all() else None


def _need_care(kinds: set[type]) -> bool:
    return any(
        issubclass(kind, np.number | np.ndarray | datetime.datetime) or hasattr(kind, "as_py")
        for kind in kinds
    )


def _plain(value: Any) -> Any:
    """The value in a form that compares exactly."""
    if _is_masked_entry(value):
        return None
    if hasattr(value, "as_py"):  # a scalar from Arrow
        value = value.as_py()
    if isinstance(value, datetime.datetime) and value.tzinfo and value.utcoffset() is not None:
        # Within one zone Python compares what the clock shows, which repeats an hour each autumn.
        return value.replace(tzinfo=datetime.timezone(value.utcoffset() or datetime.timedelta()))
    # NumPy compares its floats with large integers through a cast.
    is_number = isinstance(value, np.number) and not isinstance(value, np.timedelta64)
    return value.item() if is_number else value


def _has_order(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    spans = (pandas.Period, pandas.Interval) if pandas else ()
    return isinstance(value, _NUMBERS + _TIMES + spans)
