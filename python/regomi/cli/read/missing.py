"""The spellings of a missing value."""

from collections.abc import Sequence

import polars as pl

from regomi.cli.read.grid import as_text


def _in_each_case(words: str) -> set[str]:
    return {form for word in words.split() for form in (word, word.upper(), word.title())}


ALWAYS_MISSING = frozenset(
    _in_each_case("n/a n.a. null (null) #n/a")
    | {"NA", "na", "NaN", "nan", "NAN", "-nan", "NaT", "<NA>", "#NA", "\\N", "?", "."}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# Each of these is also a fair label: "none" for a garage, "-" for a strand of DNA.
MISSING_AMONG_NUMBERS = frozenset(
    _in_each_case("none nil missing na nan - -- --- \u2013 \u2014 ..")
)


def missing_among_labels(columns: Sequence[pl.Series]) -> set[str]:
    """A word that marks gaps in a file's numbers marks them in its labels too."""
    words = set(ALWAYS_MISSING)
    doubtful = list(MISSING_AMONG_NUMBERS - ALWAYS_MISSING)
    for column in columns:
        if column.dtype == pl.String and (found := column.is_in(doubtful)).any():
            rest = column.filter(~found & ~column.is_in(list(ALWAYS_MISSING)))
            if len(rest) and rest.str.contains(r"^\PL*\d\PL*$").all():
                words.update(column.filter(found).unique())
    return words


def without_codes(values: pl.Series, declared: list[str]) -> pl.Series:
    """A declared -999 also matches -999.0, and the number in a typed file."""
    if values.dtype.is_float() and values.is_nan().any():
        values = values.fill_nan(None)
    if not declared:
        return values
    if values.dtype.is_numeric():
        codes = pl.Series(declared).cast(pl.Float64, strict=False)
        codes = codes.filter(codes == codes.round()) if values.dtype.is_integer() else codes
        is_code = values.is_in(codes.cast(values.dtype, strict=False).implode())
    else:
        is_code = as_text(values).str.strip_suffix(" 00:00:00.000000").is_in(declared)
    return pl.select(pl.when(~is_code).then(values)).to_series()


def na_is_a_code(column: pl.Series) -> bool:
    """Beside EU or ZA, NA is North America or Namibia."""
    return column.drop_nulls().n_unique() > 1 and column.str.contains("^[A-Z]{2}$").all()
