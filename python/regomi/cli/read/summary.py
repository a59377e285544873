"""Says briefly how each column was read."""

from collections import defaultdict
from collections.abc import Mapping

import polars as pl

from regomi._text import shorten
from regomi.cli.read.parsed import Parsed

_LISTED = 30


def describe_columns(columns: Mapping[str, Parsed]) -> list[str]:
    """A line for each kind of column, then one for each thing that a user should look at."""
    kinds: dict[str, list[str]] = defaultdict(list)
    warnings = []
    for name, (values, kind) in columns.items():
        details = []
        if not values.count():
            kinds["empty"].append(name)
            continue
        if kind == "labels":
            labels = values.drop_nulls().unique(maintain_order=True)
            details.append(f"{len(labels):,} distinct")
            warnings += _doubts(name, labels, values.count())
        elif values.min() == values.max():
            details.append("constant")
        if values.null_count():
            details.append(f"{values.null_count():,} missing")
        kinds[kind].append(f"{name} ({', '.join(details)})" if details else name)

    lines = []
    for kind, entries in kinds.items():
        more = f" and {len(entries) - _LISTED:,} more" if len(entries) > _LISTED else ""
        lines.append(f"{kind}: {', '.join(entries[:_LISTED])}{more}")
    return lines + warnings[:_LISTED]


def _doubts(name: str, labels: pl.Series, rows: int) -> list[str]:
    if labels.dtype != pl.String:
        return []
    if rows >= 10 and 2 * len(labels) > rows:
        example = shorten(labels[0], 30)
        return [f"note: {name} has labels like {example!r} that rarely repeat, so it shows little"]
    folded = labels.str.to_lowercase().str.normalize("NFKC").str.strip_chars_end(".")
    alike = folded.is_duplicated()
    if alike.any():
        first, second = labels.filter(folded == folded.filter(alike)[0]).head(2)
        return [f"note: {name} has both {first!r} and {second!r}, which count as different labels"]
    return []
