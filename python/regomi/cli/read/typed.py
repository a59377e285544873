"""Files whose columns have names and types: Parquet, Feather and JSON Lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from regomi._input.arrow import category_order, decoded
from regomi.cli._arguments import Reading
from regomi.cli.read.grid import stripped
from regomi.cli.read.layout import INDEX_NOTE, Body
from regomi.cli.read.limits import Limits
from regomi.cli.read.names import listing, tidy

# What pandas calls an index that has no name.
_INDEX = re.compile(r"__index_level_\d+__")

Choose = Callable[[list[str]], Sequence[str]]


def from_arrow(
    stream: BinaryIO, kind: str, reading: Reading, choose: Choose, *, dated: bool
) -> Body:
    import pyarrow as pa
    from pyarrow import dataset

    reader = dataset.ParquetFileFormat() if kind == "Parquet" else dataset.IpcFileFormat()
    with _failure_named(kind, pa.ArrowException, OSError):
        part = reader.make_fragment(pa.py_buffer(stream.read()))
        _check_size([part], part.physical_schema, stream.tell(), reading)
        return _chosen(part, part.physical_schema, reading, choose, dated=dated)


def from_folder(path: Path, reading: Reading, choose: Choose, *, dated: bool) -> Body:
    """Parquet files as one table, with a column for each level of folders named `key=value`."""
    import pyarrow as pa
    from pyarrow import dataset

    if (path / "_delta_log").exists():
        raise ValueError("this is a Delta table, whose files include deleted rows. Export it first")
    with _failure_named("a directory of Parquet files", pa.ArrowException, OSError):
        whole = dataset.dataset(path, format="parquet", partitioning="hive")
        if not (parts := list(whole.get_fragments())):
            raise ValueError("this directory has no Parquet files")
        # Left to itself, Arrow takes only the columns of the first file.
        schemas = [whole.schema, *(part.physical_schema for part in parts)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        _check_size(parts, schema, sum(Path(file).stat().st_size for file in whole.files), reading)
        return _chosen(whole.replace_schema(schema), schema, reading, choose, dated=dated)


def from_json_lines(text: str, reading: Reading) -> Body:
    data = text.encode()
    with _failure_named("JSON Lines"):
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        cause = "the lines have different keys"
        Limits(reading.raise_limits).spread(text.count("\n"), len(schema), text.count(":"), cause)
        frame = pl.read_ndjson(data, schema=schema)
    return _body([(c.name, c.alias("")) for c in frame], frame.height, reading)


@contextmanager
def _failure_named(kind: str, *errors: type[BaseException]) -> Iterator[None]:
    errors += (pl.exceptions.PolarsError, pl.exceptions.PanicException, UnicodeError)
    try:
        yield
    except errors as error:
        raise ValueError(f"can't read it as {kind}: {' '.join(str(error).split())}") from None


def _check_size(parts: list[Any], schema: Any, packed: int, reading: Reading) -> None:
    limits = Limits(reading.raise_limits)
    limits.shape(sum(part.count_rows() for part in parts), len(schema))
    groups = [group for part in parts for group in getattr(part, "row_groups", [])]
    limits.size(sum(group.total_byte_size for group in groups), packed)


def _chosen(source: Any, schema: Any, reading: Reading, choose: Choose, *, dated: bool) -> Body:
    """Only the chosen columns are read, and if `dated` those that could hold dates."""
    import pyarrow as pa

    blank = pa.Table.from_arrays([pa.nulls(1, field.type) for field in schema], schema=schema)
    outline = _from_table(blank, replace(reading, skip_rows=[]))
    cells = dict(zip(outline.names, outline.columns, strict=True))
    dates = [name for name, c in cells.items() if c.dtype in (pl.Date, pl.Datetime, pl.String)]
    wanted = {*choose(outline.names), *(dates if dated else [])}
    if not wanted or len(set(map(tidy, schema.names))) < len(schema):
        return _from_table(source.to_table(), reading)
    read = _from_table(
        source.to_table(columns=[n for n in schema.names if tidy(n) in wanted]), reading
    )
    cells.update(zip(read.names, read.columns, strict=True))
    return replace(outline, columns=list(cells.values()), rows=read.rows)


def _from_table(table: Any, reading: Reading) -> Body:
    table.validate(full=True)
    columns = [(field.name, _series(table[at], field)) for at, field in enumerate(table.schema)]
    return _body(columns, table.num_rows, reading)


def _series(column: Any, field: Any) -> pl.Series:
    """A column that holds no plain values comes back as nulls of no type."""
    import pyarrow as pa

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
    series = pl.Series(values)
    if not pa.types.is_dictionary(chunks[0].type):
        return series
    if not chunks[0].type.ordered:
        return series.cast(pl.String).cast(pl.Categorical)
    order = pl.Series(category_order(chunks, f"column {field.name!r}")).cast(pl.String)
    return series.cast(pl.String).cast(pl.Enum(order))


def _body(columns: list[tuple[str, pl.Series]], height: int, reading: Reading) -> Body:
    rows = pl.int_range(1, height + 1, eager=True)
    kept = ~rows.is_in(reading.skip_rows)
    if not kept.any():
        raise ValueError("there are no rows of data")
    names, cells, unusable, notes = [], [], [], []
    for name, column in columns:
        if _INDEX.fullmatch(name) and not reading.keep_index:
            notes = [INDEX_NOTE]
        elif column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Null):
            unusable.append(name)
        else:
            names.append(tidy(name))
            frame = column.filter(kept).to_frame("cells")
            cells.append((stripped(frame) if column.dtype == pl.String else frame).to_series())
    if unusable:
        notes.append(f"left out, as they hold no plain values: {listing(unusable)}")
    if not names:
        raise ValueError(f"no column holds plain values: {listing(unusable)}")
    return Body(names, cells, rows.filter(kept), notes)
