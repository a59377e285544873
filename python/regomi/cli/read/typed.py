"""Files whose columns have names and types. Only the chosen columns are read."""

import re
from collections.abc import Callable

import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read.grid import INDEX_NOTE, Body, Choose, stripped
from regomi.cli.read.limits import Limits
from regomi.cli.read.names import listing, tidy
from regomi.cli.read.source import failure_named

Stored = tuple[list[pl.Series], Callable[[list[str]], list[pl.Series]]]
"""The named columns without their rows, and a function that reads some of them."""

# What pandas calls an index that has no name.
_INDEX = re.compile(r"__index_level_\d+__")
# Python writes these into JSON, which has no such numbers.
_CONSTANTS = {"NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"', "": ""}
_UP_TO_A_CONSTANT = re.compile(r'((?:"(?:[^"\\]++|\\.)*+"|[^"NI-]++|-(?!I))*+)(NaN|-?Infinity|)')


def from_json_lines(text: str, limits: Limits) -> Stored:
    if "NaN" in text or "Infinity" in text:
        text = _UP_TO_A_CONSTANT.sub(lambda match: match[1] + _CONSTANTS[match[2]], text)
    with failure_named("JSON Lines"):
        schema = pl.scan_ndjson(data := text.encode(), infer_schema_length=None).collect_schema()
        limits.spread(
            text.count("\n"), len(schema), text.count(":"), "the lines have different keys"
        )
        frame = pl.read_ndjson(data, schema=schema)
    return frame.clear().get_columns(), lambda names: [frame[name] for name in names]


def typed_body(stored: Stored, reading: Reading, choose: Choose, *, dated: bool) -> Body:
    """If `dated`, the columns that could hold dates are read too. All others stay empty."""
    outline, read = stored
    plain = [c for c in outline if not c.dtype.is_nested() and c.dtype not in (pl.Binary, pl.Null)]
    unusable = listing(sorted({c.name for c in outline} - {c.name for c in plain}))
    index = [c.name for c in plain if _INDEX.fullmatch(c.name) and not reading.keep_index]
    if not (named := [c for c in plain if c.name not in index]):
        raise ValueError(f"no column holds plain values: {unusable}")
    chosen = set(choose(names := [tidy(c.name) for c in named]))
    dates = {c.name for c in plain if dated and (c.dtype.is_temporal() or c.dtype == pl.String)}
    wanted = [c.name for c in plain if tidy(c.name) in chosen or c.name in dates]
    cells = dict(zip(wanted, read(wanted), strict=True))
    rows = pl.int_range(1, max(map(len, cells.values())) + 1, eager=True)
    if not (kept := ~rows.is_in(reading.skip_rows)).any():
        raise ValueError("there are no rows of data")
    for name, column in cells.items():
        frame = column.to_frame("cells").filter(kept)
        cells[name] = (stripped(frame) if column.dtype == pl.String else frame).to_series()
    notes = [INDEX_NOTE] * bool(index)
    notes += [f"left out, as they hold no plain values: {unusable}"] * bool(unusable)
    columns = [cells.get(c.name, c.alias("")) for c in named]
    return Body(names, columns, rows.filter(kept), notes, [cells[n] for n in index if n in cells])
