"""Stata, SPSS and SAS files, with their value labels, dates and codes for missing values."""

import os
import re
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyreadstat

from regomi.cli._arguments import Reading
from regomi.cli.read.grid import Body, Choose, as_text
from regomi.cli.read.limits import Limits
from regomi.cli.read.missing import without_codes
from regomi.cli.read.names import listing, tidy
from regomi.cli.read.source import failure_named
from regomi.cli.read.typed import typed_body

_READERS: dict[str, Any] = {
    "Stata": pyreadstat.read_dta,
    "SPSS": pyreadstat.read_sav,
    "SPSS portable": pyreadstat.read_por,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
_1960, _1582 = np.datetime64("1960-01"), np.datetime64("1582-10-14")
_SECOND, _DAY, _MONTH = np.timedelta64(10**6, "us"), np.timedelta64(1, "D"), np.timedelta64(1, "M")
# A time is a count of steps from an origin, and only its display format says so. pyreadstat knows
# few of these, and wraps durations at 24 hours.
_CLOCKS: dict[str, tuple[Any, Any]] = {
    r"Stata %-?t?d.*": (_1960, _DAY),
    r"Stata %-?t[cC].*": (_1960, _SECOND / 1000),
    r"Stata %-?tw.*": (_1960, np.timedelta64(1, "Y").astype("m8[s]") / 52),
    r"Stata %-?tm.*": (_1960, _MONTH),
    r"Stata %-?tq.*": (_1960, 3 * _MONTH),
    r"Stata %-?th.*": (_1960, 6 * _MONTH),
    r"SPSS ([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)": (_1582, _SECOND),
    r"S\w+ ([DM]?TIME|TIMEAMPM|HHMM|MMSS|TOD|\w+8601T[MZ])": (0 * _SECOND, _SECOND),
    r"SAS (DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY)|NLDATM|\w+8601D[NTXZ])": (_1960, _SECOND),
    r"SAS ((NL|WEEK|WORD)?DAT[EX]|\w+8601DA|JULIAN|MONYY|YYMON)": (_1960, _DAY),
    r"SAS (DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?": (_1960, _DAY),
}
# Surveys often give a refusal a code like -9 or 99, and don't declare it missing.
_LIKE_A_GAP = re.compile(r"(?i)^-|^(9+[6-9]|77+|88+) |refus|n.t know|missing|applicable|no answer")


def from_labelled(
    stream: BinaryIO, kind: str, reading: Reading, choose: Choose, *, dated: bool
) -> Body:
    def read(**options: Any) -> Any:
        stream.seek(0)
        options |= {"encoding": reading.encoding} if kind != "SPSS portable" else {}
        with failure_named(f"a {kind} file", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
            return _READERS[kind](
                stream, output_format="dict", disable_datetime_conversion=True, **options
            )

    def typed(name: str, cells: list[Any]) -> pl.Series:
        storage = about.readstat_variable_types[name]
        dtypes = {"string": pl.String, "float": pl.Float32, "double": pl.Float64}
        values = pl.Series(name, cells, dtypes.get(storage, pl.Int64))
        form = f"{kind.split()[0]} {about.original_variable_types[name]}"
        for pattern, (origin, step) in _CLOCKS.items():
            if storage != "string" and re.fullmatch(pattern, form.rstrip(".0123456789")):
                times = origin + without_codes(values, reading.missing).to_numpy() * step
                return pl.Series(name, times.astype(f"{times.dtype.kind}8[us]"))
        return values

    def columns(names: list[str]) -> list[pl.Series]:
        cells = read(usecols=names)[0]
        return [typed(name, cells.pop(name)) for name in names]

    # Such a file does not say how many rows it has, but it is made of records of 80 bytes.
    if kind == "SAS transport" and stream.seek(0, os.SEEK_END) % 80:
        raise ValueError("this SAS transport file is cut short")
    about = read(metadataonly=True)[1]
    Limits(reading.raise_limits).shape(about.number_rows or 0, about.number_columns)
    outline = [typed(name, []) for name in about.column_names]
    body = typed_body((outline, columns), reading, choose, dated=dated)
    sets = about.value_labels
    if reading.catalog is not None:
        with failure_named(f"a SAS file with the catalog {reading.catalog}", Exception):
            _, catalog = pyreadstat.read_sas7bcat(reading.catalog, reading.encoding, "dict")
            sets = catalog.value_labels
    labels = {tidy(name): sets.get(key, {}) for name, key in about.variable_to_label.items()}
    nominal = {tidy(name) for name, level in about.variable_measure.items() if level == "nominal"}
    return _labelled(body, labels, nominal, reading.missing)


def _labelled(
    body: Body, labels: dict[str, dict[Any, str]], nominal: set[str], missing: list[str]
) -> Body:
    """A column whose codes all have labels becomes those. Any other keeps its numbers."""
    columns, codes, doubtful = dict(zip(body.names, body.columns, strict=True)), {}, []
    for name, own in labels.items():
        if not own or (dtype := columns[name].dtype).is_temporal():
            continue
        # Stata's and SAS's own missing values, .a to .z, have their labels under letters.
        own = {c: own[c].strip() for c in own if isinstance(c, str) == (dtype == pl.String)}
        own = {str(code).removesuffix(".0"): own[code] for code in sorted(own) if own[code]}
        gaps = [code for code in own if own[code] in missing]
        columns[name] = without_codes(columns[name], missing + gaps)
        used = set((texts := as_text(columns[name])).drop_nulls().unique())
        doubtful += [own[c] for c in own if c in used and _LIKE_A_GAP.search(f"{c} {own[c]}")]
        if used and used <= own.keys():
            if len(set(own.values())) < len(own):
                own = {code: f"{label} ({code})" for code, label in own.items()}
            is_ordered = name not in nominal and dtype != pl.String
            as_labels = pl.Enum(own.values()) if is_ordered else pl.Categorical()
            codes[name], columns[name] = columns[name], texts.replace(own).cast(as_labels)
    note = f"kept as answers (--missing LABEL makes a gap): {listing([*dict.fromkeys(doubtful)])}"
    notes = body.notes + [note] * bool(doubtful)
    return replace(body, columns=list(columns.values()), notes=notes, codes=codes)
