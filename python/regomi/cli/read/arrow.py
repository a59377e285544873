"""Parquet and Feather files, and folders of Parquet files."""

import os
import re
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import dataset

from regomi._input.arrow import category_order, decoded
from regomi.cli.read.limits import Limits
from regomi.cli.read.source import failure_named
from regomi.cli.read.typed import Stored

# In nanoseconds, Spark's year 9999 would wrap round to 1816.
_PARQUET = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")
# pandas stores a period as a count of these since 1970.
_PERIODS = {"A": "Y", "Y": "Y", "Q": "3M", "M": "M", "W": "W", "D": "D", "H": "h", "h": "h"}


def from_arrow(source: Any, kind: str, limits: Limits) -> Stored:
    """Reads a stream, or a folder. There, each level of folders named `key=value` is a column."""

    def columns(table: Any) -> list[pl.Series]:
        table.validate(full=True)
        return [_series(table[at], f, types.get(f.name, "")) for at, f in enumerate(table.schema)]

    @failure_named(kind, pa.ArrowException, OSError)
    def read(names: list[str]) -> list[pl.Series]:
        return columns(whole.replace_schema(schema).to_table(columns=names))

    with failure_named(kind, pa.ArrowException, OSError):
        form = dataset.IpcFileFormat() if kind == "Feather" else _PARQUET
        if isinstance(source, Path):
            if (source / "_delta_log").exists():
                raise ValueError("a Delta table's files include deleted rows: export it first")
            whole = dataset.dataset(source, format=form, partitioning="hive")
            packed = sum(Path(file).stat().st_size for file in whole.files)
        else:
            # Arrow's threads abort the process if they free Python's bytes as it exits.
            data = pa.allocate_buffer(packed := source.seek(0, os.SEEK_END))
            source.seek(0)
            source.readinto(data)
            part = form.make_fragment(data)
            whole = dataset.FileSystemDataset([part], part.physical_schema, form)
        if not (parts := list(whole.get_fragments())):
            raise ValueError("this directory has no Parquet files")
        # Left to itself, Arrow takes only the columns of the first file.
        schema, *others = [whole.schema, *(part.physical_schema for part in parts[1:])]
        if others:
            schema = pa.unify_schemas([schema, *others], promote_options="permissive")
        if len(set(schema.names)) < len(schema):
            raise ValueError("a name is repeated, so Arrow can't read the file")
        limits.shape(sum(part.count_rows() for part in parts), len(schema))
        groups = [group for part in parts for group in getattr(part, "row_groups", [])]
        limits.size(sum(group.total_byte_size for group in groups), packed)
        about = (schema.pandas_metadata or {}).get("columns", [])
        types = {column.get("field_name"): str(column.get("numpy_type")) for column in about}
        blank = pa.Table.from_arrays([pa.nulls(1, field.type) for field in schema], schema=schema)
        return list(map(pl.Series.alias, columns(blank), schema.names)), read


def _series(column: Any, field: Any, in_pandas: str) -> pl.Series:
    """A column that holds no plain values comes back as nulls of no type."""
    if any(key.startswith(b"_PL_ENUM") for key in field.metadata or ()):  # polars' own order
        return pl.DataFrame(pa.table([column], schema=pa.schema([field.with_name("c")])))["c"]
    chunks = column.chunks or [pa.nulls(0)]
    values = pa.chunked_array([decoded(chunk) for chunk in chunks])
    if pa.types.is_nested(values.type) or pa.types.is_interval(values.type):
        return pl.Series(dtype=pl.Null)
    if pa.types.is_timestamp(values.type):  # polars knows only the zones that have names
        values = values.cast(pa.timestamp(values.type.unit))
    elif pa.types.is_decimal256(values.type):  # and only 38 digits
        values = values.cast(pa.string())
    elif (period := re.match(r"period\[(\w)\b", in_pandas)) and period[1] in _PERIODS:
        values = values.to_numpy().astype(f"M8[{_PERIODS[period[1]]}]").astype("M8[us]")
    if not pa.types.is_dictionary(chunks[0].type):
        return pl.Series(values)
    if not chunks[0].type.ordered:
        return pl.Series(values).cast(pl.String).cast(pl.Categorical)
    order = pl.Series(category_order(chunks, f"column {field.name!r}")).cast(pl.String)
    return pl.Series(values).cast(pl.String).cast(pl.Enum(order))
