"""Columns that no estimator can read, such as lists. The report goes on without them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from regomi._input.columns import Source
from regomi._input.samples import Sample, read_batch
from regomi._show.text import printable, shorten

_REASON_WIDTH = 200


def with_odd_columns(table: Any, limit: tuple[int, str]) -> Any:
    """The table, read. A frame's nested columns fail only when they are used, as pandas' do."""
    try:
        samples, is_batch = read_batch(table, "table", limit)
    except TypeError:
        frame = nw.from_native(table, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            raise
        index = nw.maybe_get_index(frame)
        return Sample(
            "table", list(map(_source, frame.iter_columns())), len(frame), frame.columns, index
        )
    return table if is_batch else samples[0]


def _source(series: Any) -> Source:
    name = f"column {series.name!r}"
    try:
        return read_batch(series.to_native(), name)[0][0].sources[0]
    except TypeError:
        return Source(name, np.fromiter([[]] * len(series), object))


def why_odd(source: Source, error: TypeError) -> str:
    reason = str(error).removeprefix(source.name).strip()
    return shorten(
        printable(reason.replace("must hold", "can't be read: it must hold")), _REASON_WIDTH
    )
