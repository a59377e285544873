"""Numbers as people write them: 1,234.5 and 1.234,5, 12 %, $3, (4.00) and 5 kg."""

from collections.abc import Callable, Sequence

import polars as pl

from regomi.cli.read.grid import Ambiguous, Parsed

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?"
_PARTS = (
    rf"^(?P<sign>[-+]?) ?(?P<currency>(?:{_CURRENCY})?) ?(?P<late_sign>[-+]?) ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?P<exponent>(?:[eE][-+]?[0-9]{1,4})?)"
    r"(?P<last_sign>-?) ?(?P<unit>(?:[%‰°\p{Sc}\pL][\p{Sc}\pL/.]{0,9}[23]?)?)$"
)
# A point that can only be a decimal one.
_DECIMAL = r"\.([0-9]{1,2}|[0-9]{4,})$|^[-+]?(0|[0-9]{4,})\.|[0-9][eE]"
# How exports and typists keep a spreadsheet from touching a number: ="007" and '007.
_AS_TEXT = r"""^="(.*)"$|^'([^']*)'?$"""
_ACCOUNTING_ZERO = rf"^({_CURRENCY}) *-$|^- *({_CURRENCY})$"
_INFINITY = r"(?i)^[-+]?(inf|infinity|∞)$"


def _style(decimal: str, group: str) -> str:
    # The second form is India's: 12,34,567.
    grouped = "|".join(
        rf"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+|[1-9][0-9]?(?:[{mark}][0-9]{{2}})+[{mark}][0-9]{{3}}"
        for mark in (group, " '")
    )
    return rf"^(?:{grouped}|[0-9]*)(?:[{decimal}][0-9]*)?$"


_STYLES = {"point": _style(".", ","), "comma": _style(",", ".")}


def plain_numbers(cells: pl.Series, gaps: list[str]) -> Parsed | None:
    """The quick way, for a column of nothing but `gaps` and numbers as programs write them."""
    for kind in "numbers", "numbers (decimal comma)":
        texts = cells if kind == "numbers" else cells.str.replace_many([",", "."], [".", ","])
        numbers = texts.cast(pl.Float64, strict=False)
        if not numbers.count() or not cells.filter(numbers.is_null()).is_in(gaps).all():
            continue
        # Whole numbers may be too long for a float, and 1.234 may be 1234.
        if any(part.str.contains(_DECIMAL).any() for part in (texts.head(20), texts)):
            return Parsed(numbers, kind)
        if (whole := texts.cast(pl.Int64, strict=False)).count() == numbers.count():
            return Parsed(whole, kind)
    return None


def _cast(texts: pl.Series) -> pl.Series:
    """Whole numbers stay whole, since a float would merge those above 2^53."""
    whole = texts.cast(pl.Int64, strict=False)
    if whole.null_count() == texts.null_count():
        return whole
    if texts.str.contains(r"^[-+]?[0-9]{1,38}$").all():
        return texts.cast(pl.Decimal(38, 0))
    return texts.cast(pl.Float64, strict=False)


def _split(texts: pl.Series) -> pl.DataFrame:
    signed = texts.str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])
    return (
        signed.str.replace(_AS_TEXT, "$1$2")
        .str.replace_all(" {2,}", " ")
        .str.replace(r"^(\p{Sc}? ?)\((.*)\)$", "-$1$2")
        .str.replace(_ACCOUNTING_ZERO, "0$1$2")
        .str.extract_groups(_PARTS)
        .struct.unnest()
    )


def _fits(digits: pl.Series) -> dict[str, pl.Series]:
    return {mark: digits.str.contains(style).fill_null(False) for mark, style in _STYLES.items()}


def decimal_marks(columns: Sequence[pl.Series]) -> set[str]:
    """The marks that the columns' first rows show beyond doubt, as 0.5 and 1.234,5 do."""
    marks = set()
    for column in columns:
        if column.dtype == pl.String:
            texts = column.head(1000).drop_nulls()
            fits = _fits(_split(texts)["digits"])
            for mark, other in (("point", "comma"), ("comma", "point")):
                if 2 * fits[mark].sum() > len(texts) and (fits[mark] & ~fits[other]).any():
                    marks.add(mark)
    return marks


def parse_numbers(texts: pl.Series, usual_mark: Callable[[], str | None]) -> Parsed:
    """Reads distinct texts. `usual_mark` is asked only if they leave the decimal mark open."""
    parts = _split(texts)
    signs = parts["sign"] + parts["late_sign"] + parts["last_sign"]
    digits = parts["digits"]
    fits = _fits(digits)
    mark = _choose_mark(texts, digits, fits, usual_mark)
    valid = fits[mark] & (signs.str.len_chars() <= 1)

    # Currency signs come and go within a column, but 5 kg among bare numbers is a stray.
    units = (parts["currency"] + parts["unit"]).zip_with(valid, pl.Series([None], dtype=pl.String))
    counts = units.drop_nulls().value_counts(sort=True, name="count").rows()
    signs_used = [u for u, _ in counts if is_currency(u)]
    unit = signs_used[0] if signs_used else counts[0][0] if counts else ""
    is_zero = ~digits.str.contains("[1-9]")
    valid &= (units == unit) | ((units == "") & (is_zero | bool(signs_used)))

    bare = digits.str.replace_all("[, ']" if mark == "point" else "[. ']", "").str.replace(",", ".")
    exponent = parts["exponent"]
    if unit == "%":
        shifted = exponent.str.slice(1).cast(pl.Int64, strict=False).fill_null(0) - 2
        exponent = "e" + shifted.cast(pl.String)
    numbers = pl.select(
        pl.when(texts.str.contains(_INFINITY))
        .then(texts.str.replace("∞", "inf"))
        .when(valid)
        .then(signs + bare + exponent)
    ).to_series()

    details = ["decimal comma"] if mark == "comma" and digits.str.contains(",").any() else []
    if digits.filter(valid).str.contains("[, ']" if mark == "point" else "[. ']").any():
        details.append("thousands separators")
    if unit:
        details.append(f"in {unit}")
    kind = f"numbers ({', '.join(details)})" if details else "numbers"
    # Seats like 12A and 14C are labels, though some share a letter.
    if unit.isalpha() and not signs_used and len(counts) > 1 and counts[0][1] < 0.8 * len(texts):
        return Parsed(numbers.clear(len(numbers)), kind)
    return Parsed(_cast(numbers), kind, unit=unit)


def is_currency(unit: str) -> bool:
    return bool(pl.Series([unit]).str.contains(f"^(?:{_CURRENCY})$")[0])


def _choose_mark(
    texts: pl.Series,
    digits: pl.Series,
    fits: dict[str, pl.Series],
    usual_mark: Callable[[], str | None],
) -> str:
    point, comma = fits["point"].sum(), fits["comma"].sum()
    if point != comma:
        return "point" if point > comma else "comma"
    marked = digits.str.contains("[.,]").fill_null(False) & (fits["point"] | fits["comma"])
    if not marked.any() or 2 * point <= len(texts):
        return "point"
    if mark := usual_mark():
        return mark
    has_commas = digits.filter(marked).str.contains(",", literal=True)
    if marked.sum() == point and has_commas.n_unique() == 1:
        # With a mark in every number, both readings put the rows in the same order.
        return "comma" if has_commas[0] else "point"
    raise Ambiguous(
        texts.filter(marked)[0],
        "may have decimals or thousands. Give --decimal point or --decimal comma",
    )
