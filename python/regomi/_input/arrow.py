"""Arrow arrays as columns. Only called with pyarrow's objects, so pyarrow is there."""

from typing import Any

import numpy as np

from regomi._input.columns import Source


def arrow_source(array: Any, name: str) -> Source:
    """Reads an `Array` or a `ChunkedArray`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    chunks = chunks or [pa.nulls(0)]
    values = decoded(chunks[0]) if len(chunks) == 1 else pa.chunked_array(map(decoded, chunks))
    kind = values.type
    if pa.types.is_nested(kind) or pa.types.is_interval(kind):
        raise TypeError(f"{name} must hold single values, not {kind}")
    # With nulls among them, integers would come out as floats.
    present = np.asarray(values.is_valid()) if values.null_count else None
    values = values if present is None else values.drop_null()

    if pa.types.is_dictionary(chunks[0].type):
        ordered = chunks[0].type.ordered
        labels = category_order(chunks, name) if ordered else values.unique()
        codes = pc.index_in(values, labels).to_numpy()
        return Source(
            name, codes, present, categories=True, unordered=not ordered, originals=values
        )
    if kind in (pa.string(), pa.large_string()):
        coded = values.dictionary_encode()  # Its chunks share one dictionary.
        codes = np.asarray((coded if len(chunks) == 1 else coded.combine_chunks()).indices)
        return Source(
            name, codes, present, categories=True, unordered=True, is_text=True, originals=values
        )
    if pa.types.is_time(kind):  # Python's times stop at microseconds
        ticks = values.cast(pa.int32() if pa.types.is_time32(kind) else pa.int64())
        return Source(name, ticks.to_numpy().astype(f"m8[{kind.unit}]"), present)
    if pa.types.is_decimal(kind) and kind.bit_width >= 128:
        floats = values.cast(pa.float64())
        if len(floats.unique()) == len(values.unique()):
            return Source(name, floats.to_numpy(), present, originals=values)
    if pa.types.is_timestamp(kind):
        moments = values.cast(pa.timestamp(kind.unit)).to_numpy(zero_copy_only=False)
        return Source(name, moments, present, zone=kind.tz)
    return Source(name, values.to_numpy(zero_copy_only=False), present)


def decoded(array: Any) -> Any:
    """The same values in a plain layout, which all of Arrow's functions take."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ExtensionArray):
        return decoded(array.storage)
    if pa.types.is_dictionary(array.type):
        return decoded(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(array.type):
        return decoded(pc.run_end_decode(array))
    views = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    return array.cast(views[str(array.type)]) if str(array.type) in views else array


def category_order(chunks: list[Any], name: str) -> Any:
    """The categories from lowest to highest. Each chunk has its own list, which may lack some."""
    import pyarrow.compute as pc

    lists = [decoded(chunk.dictionary).drop_null().unique() for chunk in chunks]
    longest = max(lists, key=len)
    for labels in lists:
        places = pc.index_in(labels, longest)
        if places.null_count or (np.diff(places.to_numpy()) < 0).any():
            raise ValueError(f"the chunks of {name} do not agree on the order of its categories")
    return longest
