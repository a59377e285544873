"""From the bytes of a text file or a workbook to a grid of text cells."""

import re
from dataclasses import dataclass

import charset_normalizer
import clevercsv
import polars as pl

from regomi.cli._arguments import Reading
from regomi.cli.read.names import nearest

HEAD_ROWS = 100
_HEAD_CHARACTERS = 20_000
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_PADDING = " \t\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_NOT_A_TABLE = re.compile(r'(?i)\s*(\[?\s*\{\s*"|<(!doctype|\?xml|html|table)\b)')
_QUOTED = r'"[^"]*"'


@dataclass(frozen=True)
class Grid:
    """A file's cells, unpadded and null if empty. A spreadsheet numbers row i as i + 1."""

    cells: pl.DataFrame
    notes: list[str]
    # These two are for text files only.
    separator: str | None = None
    row_widths: pl.Series | None = None


def stripped(cells: pl.Expr) -> pl.Expr:
    cells = cells.str.strip_chars(_PADDING)
    return pl.when(cells != "").then(cells)


def from_text(data: bytes, reading: Reading) -> Grid:
    text, encoding = _decode(data, reading.encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise ValueError("the file is empty")
    if _NOT_A_TABLE.match(text):
        raise ValueError("this is JSON, XML or HTML. Save the table as CSV, Parquet or xlsx")
    separator = _separator(text, reading.separator)
    if separator == " ":
        text = re.sub(rf"(?m)({_QUOTED})|^ +| +$|( ) +", r"\1\2", text)
    if '"' in text:
        text = _standard_quotes(text, separator)

    widths = _row_widths(text, separator)
    # One runaway row must not widen all the others. What is left of it still shows as too long.
    width = min(widths.sort()[-1], 2 * widths.head(HEAD_ROWS).sort()[-1])
    # A header of our own stops polars from taking a title's width for the table's.
    header = separator.join(f"c{index}" for index in range(width))
    data = f"{header}\n{text}".encode()
    del text
    scan = pl.scan_csv(data, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    cells = scan.select(stripped(pl.all())).collect(engine="streaming")
    notes = [f"separated by {_SEPARATORS.get(separator, repr(separator))}"] * (separator != ",")
    if encoding not in ("ascii", "utf_8"):
        notes.append(f"encoded as {encoding}")
    return Grid(cells, notes, separator, widths.head(cells.height))


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"--encoding {encoding} does not fit: {error}") from None
    # A table has too little prose to tell code pages apart, or to be judged as prose.
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    # Nearly any bytes are valid Windows-1252, so it comes last. `best` would often put it first.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or str(match).count("\0", 0, 400) > min(len(data), 400) // 10:
        raise ValueError(
            "this is not Parquet, a workbook, or text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, give its --encoding"
        )
    return str(match), match.encoding


def _separator(text: str, given: str | None) -> str:
    if given is not None:
        given = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
        if len(given.encode()) != 1 or given in '"\r\n' or given.isalnum():
            raise ValueError(f'--separator must be one ASCII sign, "tab" or "space", not {given!r}')
        return given
    lines = text[:_HEAD_CHARACTERS].replace("\0", "").split("\n")
    head = "\n".join([line for line in lines if line.strip()][:HEAD_ROWS])
    dialect = clevercsv.Detector().detect(head, delimiters=list(_SEPARATORS))
    if dialect is None:
        raise ValueError("can't tell what separates the cells: give --separator")
    # A file of one column has none.
    return str(dialect.delimiter or ",")


def _row_widths(text: str, separator: str) -> pl.Series:
    if '"' in text:
        text = pl.Series([text]).str.replace_all(_QUOTED, "")[0]
    return pl.Series([row.count(separator) + 1 for row in text.split("\n")])


def _standard_quotes(text: str, separator: str) -> str:
    """Drops the padding around quoted cells, and quotes cells like `5" pipe`, as polars needs."""
    end = rf"\x{ord(separator):02x}\n"
    cell = rf'(?:(?:{_QUOTED})+|[^"{end}]*)'
    if pl.Series([text]).str.contains(rf"\A{cell}(?:[{end}]{cell})*\z")[0]:
        return text
    padding = "" if separator == " " else " *+"
    loose = (
        rf"(?<![^{end}])(?:{padding}((?:{_QUOTED})++){padding}(?![^{end}])"
        rf'|[^"{end}]*+"[^{end}]*+)'
    )
    return re.sub(loose, lambda match: match[1] or '"' + match[0].replace('"', '""') + '"', text)


def from_workbook(data: bytes, reading: Reading) -> Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)

        def load(name: str, dtype: "fastexcel.DType") -> "fastexcel.ExcelSheet":
            return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

        if reading.sheet is not None:
            sheet = load(_sheet_name(reading.sheet, book.sheet_names), "string")
        else:
            sheets = (load(name, "string") for name in book.sheet_names)
            # The first sheet is often a cover page or notes.
            sheet = max(sheets, key=lambda s: (s.visible == "visible", s.width * s.height))
        if not sheet.width:
            raise ValueError(f"sheet {sheet.name!r} is empty")
        texts, numbers = sheet.to_polars(), load(sheet.name, "float").to_polars()
    except fastexcel.FastExcelError as error:
        raise ValueError(f"can't read the workbook: {str(error).splitlines()[0]}") from None

    cells = pl.DataFrame(
        _with_all_digits(text, number).alias(f"c{index}")
        for index, (text, number) in enumerate(zip(texts, numbers, strict=True))
    )
    note = f"sheet {sheet.name!r}"
    others = [name for name in book.sheet_names if name != sheet.name]
    if others and reading.sheet is None:
        note += f" (--sheet picks {', '.join(map(repr, others))})"
    return Grid(cells.select(stripped(pl.all())), [note])


def _with_all_digits(text: pl.Series, number: pl.Series) -> pl.Series:
    """fastexcel's text for a number stops at nine decimals."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(rounded, text)


def _sheet_name(wanted: str, names: list[str]) -> str:
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no sheet {wanted!r}. {nearest(wanted, names)}")
