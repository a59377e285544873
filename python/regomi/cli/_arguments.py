"""The groups of options that the table commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from regomi._input.options import GraphName, Method, NanPolicy, unit_name

File = Annotated[Path, Parameter(allow_leading_hyphen=True)]
Names = Annotated[list[str], Parameter(consume_multiple=True)]
Format = Literal["table", "json", "csv"]

_MOST = 10**9
_POSITIVE = validators.Number(gte=1, lte=_MOST)
_COLUMNS = Group("Choosing columns", sort_key=1)
_WRITING = Group("Output", sort_key=2)
_READING = Group("Reading the file", sort_key=3)
_ESTIMATOR = Group("Estimator", sort_key=4)


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file, where the file itself does not say."""

    missing: Annotated[list[str], Parameter(allow_leading_hyphen=True)] = field(
        default_factory=list
    )
    """A word, number or value label that stands for a missing value. Repeat it for several."""
    nominal: Names = field(default_factory=list)
    """Columns to read as labels without an order, such as codes."""
    sheet: str | None = None
    """The workbook's sheet, by name or by number from 1. The default is the fullest."""
    header_row: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=_MOST))] = (
        None
    )
    """The row with the column names, or 0 if there is none."""
    skip_rows: Annotated[list[int], Parameter(consume_multiple=True, validator=_POSITIVE)] = field(
        default_factory=list
    )
    """Rows to leave out, numbered as a spreadsheet shows them."""
    separator: str | None = None
    """The character between cells, or "tab" or "space"."""
    quotes: Literal["enclosing", "plain"] | None = None
    """Whether double quotes enclose cells, even over many lines, or are plain characters."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark in numbers like 1.234 and 1,234."""
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates like 01/02/2026."""
    times: Literal["hours", "minutes"] | None = None
    """What the first number is in times like 12:30."""
    catalog: Path | None = None
    """The .sas7bcat file with the value labels of a SAS file."""
    encoding: str | None = None
    """The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    keep_index: bool = False
    """Keep the row index that pandas or R saved, which has no name."""
    raise_limits: Annotated[int, Parameter(validator=_POSITIVE)] = 1
    """Multiply the limits on the file's size, cells, columns and lines by this."""


@Parameter(name="*", group=_ESTIMATOR)
@dataclass(frozen=True, kw_only=True)
class Keywords:
    """The keywords that all functions take. Those left out keep the library's defaults."""

    weights: str | None = None
    """A column of sampling weights, as a survey has. Results are then those of the population."""
    base: float | None = None
    """The base of the logarithm: 2 gives bits. The default gives nats."""
    nan_policy: NanPolicy | None = None
    """What a missing value does. By default it is a value in a feature or a set, and else omits its
    row."""
    rng: Annotated[int | None, Parameter(name=["--seed", "--rng"])] = None
    """The seed for breaking ties and shuffling. The default is 0."""
    workers: int | None = None
    """The number of threads. The default is all."""

    def keywords(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def unit(self) -> str:
        return unit_name(self.base)


@Parameter(name="*", group=_ESTIMATOR)
@dataclass(frozen=True, kw_only=True)
class Estimator(Keywords):
    """The keywords of `regomi.entropy`."""

    alpha: float | None = None
    """The Renyi order, above 0. The default, 1, is Shannon's."""
    graph: GraphName | None = None
    """The graph over the points. The default is knn."""
    k: Annotated[int | None, Parameter(name=["--k", "-k"])] = None
    """Use neighbours 1 to K."""
    method: Method | None = None
    """The default is calibrated."""


@Parameter(name="*", group=_ESTIMATOR)
@dataclass(frozen=True, kw_only=True)
class InfoEstimator(Estimator):
    """The keywords of `regomi.mutual_info`."""

    keep: float | None = None
    """The share of points that the kmst graph keeps."""
    clip: Annotated[bool, Parameter(negative="--no-clip")] = True
    """Shrink noise away, and never go below 0."""


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which columns to measure."""

    columns: Names = field(default_factory=list)
    """Use only these columns."""
    exclude: Names = field(default_factory=list)
    """Leave these columns out."""


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Timing:
    """What orders the rows in time."""

    time: str | None = None
    """The column of times. The default is any column of dates in whose order the file is."""
    no_time: bool = False
    """Read no column as the time."""


@Parameter(name="*", group=_WRITING)
@dataclass(frozen=True, kw_only=True)
class Writing:
    """Where the result goes, and in what form."""

    format: Format | None = None
    """The default is a table, or what the name of --output says."""
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None
    """Write the result to this file."""
    top: int | None = None
    """Keep this many rows. The default is 20 for a table on standard output, and otherwise all."""
    plot: Path | None = None
    """Draw the result in this file: .png, .svg or .pdf."""
    quiet: Annotated[bool, Parameter(name=["--quiet", "-q"])] = False
    """Don't say how the file was read, or show progress."""
