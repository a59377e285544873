"""Users' text, made safe to show, and numbers as people write them."""

import math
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


def figure(value: float, digits: int = 3) -> str:
    """At least so many significant digits, so that no small amount reads as 0."""
    size = abs(float(value))
    if not (1e-6 <= size < 1e12):
        return f"{value + 0.0:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(size)), 0)
    # A year has no comma.
    text = f"{value:{',' * (size >= 1e4)}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def compact(value: float, digits: int) -> str:
    """With a letter for thousands, millions or billions."""
    for size, suffix in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if size <= abs(value) < 1e12:
            return figure(value / size, digits) + suffix
    return figure(value, digits)


def percent(share: float) -> str:
    """Two digits of the share, or of what it lacks to 100% if that is little."""
    if 0.99 < share < 1:
        return figure(100 * share, 2 - math.floor(math.log10(100 * (1 - share)))) + "%"
    return figure(100 * share, 2) + "%"
