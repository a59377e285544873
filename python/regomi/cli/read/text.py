"""From the bytes of a text file to a grid of cells: its encoding, separator and quotes."""

import re

import charset_normalizer
import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read.grid import Grid, is_value, stripped
from regomi.cli.read.limits import Limits
from regomi.cli.read.source import ADVICE

_SAMPLE = 7_000
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NOT_A_TABLE = re.compile(r'(?i)(\s|[#/`].*+)*+(\[?\s*+\{\s*+"|<(!doctype|\?xml|html|table)\b)')
_SKIPPED = re.compile(r"(?:\s*+#[^\n]*+\n)*+\s*+")
_NO_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_QUOTED = r'"[^"]*"'


def decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, with plain line ends, and a note if its encoding is not the usual one."""
    if encoding is None:
        # A table is no prose to be judged, so the first of these that fits it is taken.
        known = ["utf_8", "utf_16", "utf_32", "cp1252"]
        match = charset_normalizer.from_bytes(
            data, steps=1, chunk_size=1, threshold=9, cp_isolation=known, preemptive_behaviour=False
        ).best()
        text, encoding = (str(match), match.encoding) if match else ("\0", "")
        if text.count("\0", 0, 400) > min(len(text), 400) // 10:
            raise ValueError(
                "this is not Parquet, a workbook, or text in UTF-8, UTF-16 or Windows-1252. "
                "If it is text, give its --encoding"
            )
    else:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"--encoding {encoding} does not fit: {error}") from None
    notes = [f"encoded as {encoding}"] * (encoding not in ("ascii", "utf_8"))
    return text.replace("\r\n", "\n").replace("\r", "\n"), notes


def from_text(text: str, reading: Reading) -> Grid:
    if not text or text.isspace():
        raise ValueError("the file is empty")
    if _NOT_A_TABLE.match(text):
        raise ValueError(f"this is JSON, XML or HTML. {ADVICE}, or with one object on each line")
    separator = _separator(text, reading.separator)
    if separator == " ":
        text = re.sub(rf"(?m)({_QUOTED})|^ +| +$|( ) +", r"\1\2", text)
    if '"' in text:
        text = _standard_quotes(text, separator, enclose=reading.quotes != "plain")

    bare = pl.Series([text]).str.replace_all(_QUOTED, "")[0] if '"' in text else text
    widths = pl.Series([row.count(separator) + 1 for row in bare.split("\n")])
    if reading.quotes is None and len(widths) <= text.count("\n"):
        _check_line_breaks(text, separator, widths.filter(widths > 1).mode().max() or 1)
    kept = widths.clone().scatter([r - 1 for r in reading.skip_rows if r <= len(widths)], 1)
    width, at = kept.sort()[-1], kept.arg_max() or 0
    cause = f"row {at + 1} has {width:,} cells (--skip-rows {at + 1} leaves it out)"
    Limits(reading.raise_limits).spread(len(widths), width, int(widths.sum()), cause)
    # A header of our own stops polars from taking a title's width for the table's.
    data = f"{separator.join(f'c{index}' for index in range(width))}\n{text}".encode()
    del text, bare
    scan = pl.scan_csv(data, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    cells = stripped(scan)
    notes = [f"separated by {_SEPARATORS.get(separator, repr(separator))}"] * (separator != ",")
    return Grid(cells, notes, separator, widths.head(cells.height))


def _separator(text: str, given: str | None) -> str:
    if given is not None:
        given = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
        if len(given.encode()) != 1 or given in '"\r\n' or given.isalnum():
            raise ValueError(f'--separator must be one ASCII sign, "tab" or "space", not {given!r}')
        return given
    sample = _SKIPPED.sub("", text, count=1).rstrip() or text
    if len(sample) > 2 * _SAMPLE or sample.count("\n") > 100:
        # Any amount of text may stand above the table, so most of the sample is from its end.
        head, last = sample[:_SAMPLE].split("\n"), sample[-2 * _SAMPLE :].split("\n")
        # A line that is cut short would look ragged.
        tail = "\n".join((last[1:] or last)[-90:])
        tail = tail.partition('"')[2] if tail.count('"') % 2 else tail
        sample = "\n".join([tail, *(head[:-1] or head)[:10]])
    lines = [line for line in sample.replace("\0", "").split("\n") if line.strip()]
    # A sign that splits every line alike beats one that only some labels hold.
    bare = re.sub(_QUOTED, "", sample := "\n".join(lines)).split("\n")
    extra = {s: {row.count(s) - bare[0].count(s) for row in bare[1:]} for s in _SEPARATORS}
    even = [s for s in _SEPARATORS if s in bare[0] and extra[s] <= {0}]
    if even == [","] and not any(_NO_DECIMAL_COMMA.search(row) for row in bare[1:]):
        # The header lacks a cell where the rows have names, as R writes them.
        even = [s for s in _SEPARATORS if s in bare[0] and extra[s] == {1}] or even
    if len(even) == 1 and len(bare) > 1:
        return even[0]
    import clevercsv  # It is slow to load.

    dialect = clevercsv.Detector().detect(sample, delimiters=even or list(_SEPARATORS))
    if dialect is None:
        raise ValueError("can't tell what separates the cells: give --separator")
    # A file of one column has none.
    return str(dialect.delimiter or ",")


def _standard_quotes(text: str, separator: str, *, enclose: bool) -> str:
    """Drops the padding around quoted cells, and quotes cells like `5" pipe`, as polars needs."""
    end = rf"\x{ord(separator):02x}\n"
    cell = rf'(?:(?:{_QUOTED})+|[^"{end}]*)'
    if enclose and pl.Series([text]).str.contains(rf"\A{cell}(?:[{end}]{cell})*\z")[0]:
        return text
    padding = "" if separator == " " else " *+"
    enclosed = rf"{padding}((?:{_QUOTED})++){padding}(?![^{end}])" if enclose else "((?!))"
    loose = rf'(?<![^{end}])(?:{enclosed}|[^"{end}]*+"[^{end}]*+)'
    return re.sub(loose, lambda match: match[1] or '"' + match[0].replace('"', '""') + '"', text)


def _check_line_breaks(text: str, separator: str, width: object) -> None:
    """Two stray quotes make one cell of the rows between them, whose lines still look like rows."""
    suspects, balance = [], 0
    for row, record in enumerate(re.finditer(rf'(?:{_QUOTED}|[^"\n]++)*+\n?', text), start=1):
        if len(lines := record[0].removesuffix("\n").split("\n")) > 1:
            rows = [re.sub(_QUOTED, "", line).split(separator) for line in lines if line]
            rows = [cells for cells in rows if len(cells) == width]
            is_rows = 2 * len(rows) > len(lines)
            if is_rows and re.sub(_QUOTED, "", record[0]).count(separator) + 1 == width:
                # It fits as one row too. An address has no number first, or ends lines in commas.
                first, *others = (is_value(cells[0].strip('"')) for cells in rows)
                *ends, last = (cells[-1] for cells in rows)
                is_rows = first in others and (any(ends) or not last or len(rows) > 2)
            suspects += [(row, len(lines))] * is_rows
            balance += len(lines) if is_rows else -len(lines)
    if balance > 0:
        raise ValueError(
            "a quote in row {} makes one row of {:,} lines, which look like rows. If quotes are "
            "plain characters here, give --quotes plain, and if they enclose cells, "
            "--quotes enclosing".format(*suspects[0])
        )
