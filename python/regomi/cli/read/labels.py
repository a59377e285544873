"""Labels as people type them: Male, male and MALE are one."""

import polars as pl

from regomi._show.text import shorten
from regomi.cli.read.grid import Parsed
from regomi.cli.read.layout import TOTAL

_TYPOGRAPHY = dict(zip("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---", strict=True))
# Genotypes and units, such as Aa, AaBb and mW, whose case is their meaning.
_CODE = r"^.{1,2}$|\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}"


def read_labels(cells: pl.Series, *, as_typed: bool) -> Parsed:
    """Gives each label the spelling that it first has, unless it must stay `as_typed`."""
    if cells.str.contains(r"[^\x00-\x7f]").any():
        cells = cells.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    labels = cells.drop_nulls().unique(maintain_order=True)
    notes = []
    if rarely_repeat(len(labels), cells.count()):
        example = shorten(labels[0], 30)
        notes.append(f"has labels like {example!r} that rarely repeat, so it shows little")
    if len(totals := labels.filter(labels.str.contains(f"^(?:{TOTAL.pattern})$"))):
        notes.append(f"has the label {totals[0]!r}. If such rows are sums, give --skip-rows")
    if (labels == "NA").any():
        notes.append("has the code 'NA'. If that means a missing value, give --missing NA")
    if as_typed:
        return Parsed(cells, "labels", tuple(notes))

    keys = labels.str.normalize("NFKC").str.replace_many(_TYPOGRAPHY).str.replace_all(r"\s+", " ")
    folded = keys.str.to_lowercase().str.replace(r"(\pL)\.$", "$1")
    if (folded.is_duplicated() & keys.str.contains(_CODE)).any():
        if folded.n_unique() < keys.n_unique():
            notes.append(f"has both {_twins(labels, folded)}, which count as different labels")
    else:
        keys = folded
    if keys.is_duplicated().any():
        notes.append(f"has both {_twins(labels, keys)}, read as one. --nominal keeps them apart")
        spellings = pl.DataFrame({"label": labels, "key": keys})
        firsts = spellings.select(pl.col("label").first().over("key")).to_series()
        cells = cells.replace(labels, firsts)
    return Parsed(cells, "labels", tuple(notes))


def rarely_repeat(distinct: int, rows: int) -> bool:
    return rows >= 10 and 2 * distinct > rows


def _twins(labels: pl.Series, keys: pl.Series) -> str:
    twins = labels.filter(keys == keys.filter(keys.is_duplicated())[0])
    return f"{shorten(twins[0], 30)!r} and {shorten(twins[1], 30)!r}"
