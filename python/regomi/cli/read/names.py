"""Finds the columns that a user names."""

import difflib
import unicodedata
from collections.abc import Callable, Sequence


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """The file's names for `wanted`, whose items are names or lists of names with commas."""
    known = set(names)
    found = []
    for item in wanted:
        whole = tidy(item)
        for name in [whole] if whole in known else map(tidy, item.split(",")):
            if name not in known:
                raise ValueError(f"there is no column {name!r}. {nearest(name, names)}")
            found.append(name)
    return list(dict.fromkeys(found))


def tidy(name: str) -> str:
    """A name as one would type it: accents composed, and single plain spaces inside only."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def nearest(wanted: str, names: Sequence[str]) -> str:
    """A sentence that offers the names most like `wanted`, or else the first few."""
    folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wanted.casefold(), folded, n=3)
    close = close or [name for name in folded if wanted and wanted.casefold() in name][:3]
    if close:
        return f"Did you mean {' or '.join(repr(folded[name]) for name in close)}?"
    return f"There are: {listing(names)}"


def listing(names: Sequence[str], most: int = 12, shown: Callable[[str], str] = repr) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more
