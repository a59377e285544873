"""Says briefly how each column was read."""

from collections import defaultdict
from collections.abc import Mapping

from regomi.cli.read.parsed import Parsed

_LISTED = 30


def describe_columns(columns: Mapping[str, Parsed]) -> list[str]:
    """A line for each kind of column, then one for each thing that a user should look at."""
    kinds: dict[str, list[str]] = defaultdict(list)
    warnings = []
    for name, (values, kind, notes) in columns.items():
        warnings += [f"note: {name} {note}" for note in notes]
        details = []
        if not values.count():
            kinds["empty"].append(name)
            continue
        if kind == "labels":
            details.append(f"{values.drop_nulls().n_unique():,} distinct")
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
