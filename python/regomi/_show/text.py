"""Users' text, made safe to show."""

import re

# Control codes, line breaks, and the marks that reorder the text around them.
_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """One line on which codes that a terminal would obey are spelled out, as in `\\x1b`."""
    return _UNSHOWABLE.sub(lambda match: repr(match[0])[1:-1], str(text))


def shorten(text: str, width: int) -> str:
    """Cuts out the middle, since long names tend to differ at either end."""
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"
