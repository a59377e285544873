"""Arrays, lists and data frames, taken apart into columns; and answers of the same kind."""

import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from regomi._input.arrow import arrow_source
from regomi._input.columns import Column, Source, Sparse, is_masked_array

FEWEST_ROWS, MAX_ROWS = 5, 2**31
GRAPH_LIMIT = (2_000, "columns in one graph")
MATRIX_LIMIT = (20_000, "columns in a matrix")
SET_LIMIT = (200_000, "columns in a set")
WIDE_LIMIT = (200_000, "columns in a screen")
NO_LIMIT = (sys.maxsize, "columns")

_SHORT = 2_000
_NUMBER = re.compile(r"[-+]?(inf|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)")


@dataclass(frozen=True)
class Sample:
    """One argument's columns."""

    name: str
    sources: list[Source]
    rows: int
    labels: Any = None
    """A frame's column names."""
    index: Any = None
    """The row labels of an object from pandas or xarray."""
    backend: Any = None
    """The library of a frame that is not from pandas."""
    batch_index: Any = None
    """The labels of the samples in a batch from xarray."""

    def columns(self) -> list[Column]:
        return [source.column() for source in self.sources]

    def only(self, places: Sequence[int]) -> "Sample":
        """The columns at these places."""
        labels = self.labels
        if labels is not None:
            labels = (
                [labels[at] for at in places] if isinstance(labels, list) else labels[list(places)]
            )
        return replace(self, sources=[self.sources[at] for at in places], labels=labels)

    def at(self, rows: NDArray[np.intp]) -> "Sample":
        """These rows, for measuring only: the values are those that the core ranks."""
        columns = [column.at(rows) for column in self.columns()]
        sources = [
            Source(c.name, c.dense()[~c.gaps()], ~c.gaps(), c.ordinal, unordered=c.nominal)
            for c in columns
        ]
        return replace(self, sources=sources, rows=len(rows), index=None)

    def names(self) -> NDArray[Any]:
        """Each column's name, or its position in an array."""
        if self.labels is None:
            return np.arange(len(self.sources))
        return np.fromiter(self.labels, object, len(self.sources))

    def like_rows(self, columns: Mapping[str, NDArray[Any]]) -> Any:
        """A result with rows: a frame for a frame, and a dict of arrays for an array."""
        if self.labels is None:
            return dict(columns)
        lists = {
            name: c.tolist() if c.dtype == object and len(c) else c for name, c in columns.items()
        }
        if self.backend is None:
            return sys.modules["pandas"].DataFrame(lists)
        texts = {
            name: c.astype(str) for name, c in columns.items() if c.dtype == object and not len(c)
        }
        return nw.from_dict(lists | texts, backend=self.backend).to_native()

    def like_matrix(self, matrix: NDArray[np.float64]) -> Any:
        """Labels a matrix over the columns. A frame has no room for a third axis."""
        if self.labels is None or matrix.ndim > 2:
            return matrix
        return self._frame(matrix, self.labels)

    def like_scores(self, values: NDArray[np.float64], name: str, orders: Sequence[float]) -> Any:
        """Labels one value for each column, or one for each column and order."""
        if self.labels is None:
            return values
        if values.ndim > 1:
            return self._frame(values, list(orders))
        if self.backend is None:
            return sys.modules["pandas"].Series(values, index=self.labels, name=name)
        return nw.new_series(name, values, backend=self.backend).to_native()

    def _frame(self, values: NDArray[np.float64], names: Any) -> Any:
        if self.backend is None:
            return sys.modules["pandas"].DataFrame(values, index=self.labels, columns=names)
        if self.backend is nw.Implementation.PYARROW:  # whose names may repeat
            return sys.modules["pyarrow"].table(list(values.T), names=list(map(str, names)))
        return nw.from_numpy(values, list(map(str, names)), backend=self.backend).to_native()


def read(data: Any, name: str, limit: tuple[int, str] = GRAPH_LIMIT) -> Sample:
    """Reads one column, or a table with a variable in each column."""
    samples, is_batch = read_batch(data, name, limit)
    if is_batch:
        raise ValueError(f"{name} must have 1 or 2 dimensions, not 3")
    return samples[0]


def read_batch(
    data: Any, name: str, limit: tuple[int, str] = GRAPH_LIMIT
) -> tuple[list[Sample], bool]:
    """Reads as `read` does, or each sample of a 3-D array. Says whether it was that."""
    if isinstance(data, Sample):
        return [data], False
    pandas, arrow, xarray = map(sys.modules.get, ("pandas", "pyarrow", "xarray"))
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        _check_shape(data.shape, name, limit)
        return [_sparse_sample(data, name)], False
    if xarray and isinstance(data, xarray.DataArray):
        return _xarray_batch(data, name, limit)
    if arrow and isinstance(data, arrow.Array | arrow.ChunkedArray):
        _check_shape([len(data)], name, limit)
        return [Sample(name, [arrow_source(data, name)], len(data))], False
    if arrow and isinstance(data, arrow.Table | arrow.RecordBatch):
        _check_shape(data.shape, name, limit)
        return [_arrow_sample(data, name)], False
    if pandas and isinstance(data, pandas.MultiIndex):
        data = data.to_frame(index=False, allow_duplicates=True)
        return [replace(read(data, name, limit), index=None)], False
    if pandas and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        return [Sample(name, [_pandas_source(pandas.Series(data), name)], len(data))], False
    if pandas and isinstance(data, pandas.Series | pandas.DataFrame):
        _check_shape(data.shape, name, limit)
        return [_pandas_sample(data, name)], False
    if not isinstance(data, np.ndarray | list | tuple | range):
        frame = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(frame, nw.DataFrame | nw.Series):
            _check_shape(frame.shape, name, limit)
            return [_narwhals_sample(frame, name)], False
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(f"{name} is a lazy frame: collect it first, as with .collect()")
        if isinstance(data, Mapping) or not hasattr(data, "__array__"):
            raise TypeError(
                f"{name} must be an array, a list or a data frame, not {type(data).__name__}"
            )
    if isinstance(data, range):
        _check_shape([len(data)], name, limit)
    array = _array(data, name)
    if not 1 <= array.ndim <= 3:
        raise ValueError(f"{name} must have 1, 2 or 3 dimensions, not {array.ndim}")
    _check_shape(array.shape[-2:], name, limit)
    if array.dtype.kind in "SU":
        _refuse_spelled_numbers(array, name)
    if array.ndim == 3:
        return [_array_sample(sample, name) for sample in array], True
    return [_array_sample(array, name)], False


def read_together(
    arguments: Mapping[str, Any], limit: tuple[int, str] = GRAPH_LIMIT
) -> tuple[list[list[Sample]], bool]:
    """Reads arguments whose rows are paired. Gives, for each sample of the batch, each argument's
    part, with no columns for an optional one that is None; and whether it is a batch."""
    batches = {
        name: read_batch(data, name, limit)
        for name, data in arguments.items()
        if data is not None or name not in ("given", "groups", "weights")
    }
    first, (firsts, is_batch) = next(iter(batches.items()))
    for name, (samples, batched) in batches.items():
        if batched != is_batch or len(samples) != len(firsts):
            raise ValueError(
                f"{first} and {name} must both be batches of shape (batch, n, d), of one size"
            )
    if firsts:
        parts = [samples[0] for samples, _ in batches.values()]
        _check_paired(parts)
    return [
        [batches[name][0][at] if name in batches else Sample(name, [], 0) for name in arguments]
        for at in range(len(firsts))
    ], is_batch


def _check_paired(samples: Sequence[Sample]) -> None:
    for sample in samples:
        if sample.rows != samples[0].rows:
            first = samples[0]
            raise ValueError(
                f"{first.name} has {first.rows} rows, but {sample.name} has {sample.rows}"
            )
    for axis in "index", "batch_index":
        indexes = [(s.name, index) for s in samples if (index := getattr(s, axis)) is not None]
        for name, index in indexes:
            if not index.equals(indexes[0][1]):
                raise ValueError(
                    f"{indexes[0][0]} and {name} have different indexes: align them, "
                    "or pass .to_numpy() to pair the rows by position"
                )


def _check_shape(shape: Sequence[int], name: str, limit: tuple[int, str]) -> None:
    columns = shape[1] if len(shape) > 1 else 1
    for found, (most, what) in (shape[0], (MAX_ROWS, "rows")), (columns, limit):
        if found > most:
            raise ValueError(f"{name}: {found} {what} is over the limit of {most}")
    if columns == 0:
        raise ValueError(f"{name} has no columns")


def _array(data: Any, name: str) -> NDArray[Any]:
    if is_masked_array(data):
        return data
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    # Left to itself, NumPy turns NaN beside strings into "nan", and rounds large integers.
    kinds = set(map(type, data))
    if any(hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds):
        try:
            objects = np.array(data, dtype=object)
        except ValueError:
            raise ValueError(f"the rows of {name} differ in length") from None
        kinds = set(map(type, objects.flat))
    else:  # NumPy would take ten times as long to find that they are single values.
        objects = np.fromiter(data, object, len(data))
    if kinds & {list, tuple, np.ndarray}:
        raise ValueError(f"the rows of {name} differ in length")
    if all(issubclass(kind, float) for kind in kinds):
        return objects.astype(np.float64)
    return objects


def _array_sample(array: NDArray[Any], name: str) -> Sample:
    def source(values: NDArray[Any], name: str) -> Source:
        if is_masked_array(values):
            return Source(name, np.asarray(values.compressed()), ~np.ma.getmaskarray(values))
        return Source(name, values)

    if array.ndim == 1:
        return Sample(name, [source(array, name)], len(array))
    sources = [source(values, f"column {at} of {name}") for at, values in enumerate(array.T)]
    return Sample(name, sources, len(array))


def _refuse_spelled_numbers(array: NDArray[Any], name: str) -> None:
    """`np.c_` turns numbers beside strings into strings, which as labels would say nothing."""
    rows = array[:, None] if array.ndim == 1 else array.reshape(-1, array.shape[-1])
    for at, column in enumerate(rows[:: max(len(rows) // 1000, 1)].T):
        texts = [text for text in column.astype(str).tolist() if text != "nan"]
        if len(texts) < 5 or len(set(texts)) < 0.9 * len(texts):
            continue
        if all(map(_NUMBER.fullmatch, texts)) and any(
            "." in text or "e-" in text or "e+" in text for text in texts
        ):
            where = name if array.ndim == 1 else f"column {at} of {name}"
            raise TypeError(
                f"{where} holds numbers as strings, such as {texts[0]!r}, as np.c_ makes of "
                "numbers beside words: pass a data frame, or an array with dtype=object"
            )


def _sparse_sample(matrix: Any, name: str) -> Sample:
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} has type {matrix.dtype}, which has no order")
    matrix = (matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix).tocsc(copy=True)
    matrix.sum_duplicates()
    rows, values = matrix.indices.astype(np.uint32), matrix.data.astype(np.float64)
    columns = [Sparse(rows[a:b], values[a:b], matrix.shape[0]) for a, b in pairwise(matrix.indptr)]
    sources = [
        Source(f"column {at} of {name}", column.values, sparse=column)
        for at, column in enumerate(columns)
    ]
    return Sample(name, sources, matrix.shape[0])


def _xarray_batch(data: Any, name: str, limit: tuple[int, str]) -> tuple[list[Sample], bool]:
    samples, is_batch = read_batch(np.asarray(data), name, limit)
    indexes = [data.indexes.get(dimension) for dimension in data.dims]
    of_batch, of_rows = indexes[:2] if is_batch else (None, indexes[0])
    return [replace(s, index=of_rows, batch_index=of_batch) for s in samples], is_batch


def _arrow_sample(table: Any, name: str) -> Sample:
    labels = table.schema.names
    sources = [arrow_source(table[at], f"column {label!r}") for at, label in enumerate(labels)]
    return Sample(name, sources, table.num_rows, labels, backend=nw.Implementation.PYARROW)


def _pandas_sample(data: Any, name: str) -> Sample:
    if data.ndim == 1:
        return Sample(name, [_pandas_source(data, name)], len(data), index=data.index)
    sources = [_pandas_source(series, f"column {label!r}") for label, series in data.items()]
    return Sample(name, sources, len(data), data.columns, data.index)


def _pandas_source(series: Any, name: str) -> Source:
    if isinstance(series.dtype, np.dtype):
        return Source(name, series.to_numpy())
    if isinstance(series.array, sys.modules["pandas"].arrays.ArrowExtensionArray):
        return arrow_source(series.array.__arrow_array__(), name)
    present = series.notna().to_numpy(bool)
    values = series.array[present]
    if hasattr(values, "categories"):
        return Source(
            name,
            values.codes,
            present,
            categories=True,
            unordered=not values.ordered,
            originals=values,
        )
    if isinstance(series.dtype, sys.modules["pandas"].PeriodDtype):
        with suppress(OverflowError, ValueError):  # The dates have a shorter range.
            return Source(name, np.asarray(values.to_timestamp()), present, originals=values)
    if (zone := getattr(values, "tz", None)) is not None:
        values = values.tz_convert(None)
    return Source(name, np.asarray(values), present, zone=zone)


def _narwhals_sample(frame: Any, name: str) -> Sample:
    if isinstance(frame, nw.Series):
        return Sample(name, [_narwhals_source(frame, name)], len(frame))
    sources = [_narwhals_source(s, f"column {s.name!r}") for s in frame.iter_columns()]
    return Sample(name, sources, len(frame), frame.columns, backend=frame.implementation)


def _narwhals_source(series: Any, name: str) -> Source:
    # polars reads a name such as "^a.*$" as a pattern.
    series, kind = series.alias("values") if series.name.startswith("^") else series, series.dtype
    if kind.is_nested():
        raise TypeError(f"{name} must hold single values, not {kind}")
    # With nulls among them, integers would come out as floats.
    present = ~series.is_null().to_numpy() if series.null_count() else None
    values = series if present is None else series.drop_nulls()
    if kind in (nw.Categorical, nw.Enum) and nw.is_ordered_categorical(series):
        codes = {label: code for code, label in enumerate(series.cat.get_categories().to_list())}
        ranks = np.array([codes[label] for label in values.to_list()], np.int64)
        return Source(name, ranks, present, categories=True, originals=values)
    if kind in (nw.String, nw.Categorical):
        is_text = kind == nw.String
        labels = _label_codes(values if is_text else values.cast(nw.String))
        return Source(
            name,
            labels,
            present,
            categories=True,
            unordered=True,
            is_text=is_text,
            originals=values,
        )
    if kind == nw.Time:  # Python's times stop at microseconds
        return Source(name, values.cast(nw.Int64).to_numpy().astype("m8[ns]"), present)
    if kind == nw.Decimal and (floats := values.cast(nw.Float64)).n_unique() == values.n_unique():
        return Source(name, floats.to_numpy(), present, originals=values)
    if kind in (nw.Int128, nw.UInt128):
        return Source(name, np.array(values.to_list(), object), present)
    return Source(name, values.to_numpy(), present, zone=getattr(kind, "time_zone", None))


def _label_codes(strings: Any) -> NDArray[Any]:
    """Dense ranks. On a short column, a query to the library costs more than a sort in Python."""
    if len(strings) > _SHORT:
        return np.asarray(strings.rank("dense").to_numpy())
    labels = strings.to_list()
    codes = {label: code for code, label in enumerate(sorted(set(labels)), start=1)}
    return np.array([codes[label] for label in labels], np.uint32)
