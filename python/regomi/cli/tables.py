"""The commands for tables: their arguments and help. The work is in `_analyses`."""

from pathlib import Path

from regomi._select import Mode
from regomi.cli._arguments import (
    Estimator,
    File,
    InfoEstimator,
    Keywords,
    Names,
    Reading,
    Selection,
    Timing,
    Writing,
)

_STDIN = Path("-")
_SELECTION, _WRITING, _READING = Selection(), Writing(), Reading()
_KEYWORDS, _ESTIMATOR, _INFO_ESTIMATOR = Keywords(), Estimator(), InfoEstimator()
_TIMING = Timing()


def pairs(
    file: File = _STDIN,
    /,
    *,
    given: Names | None = None,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    estimator: InfoEstimator = _INFO_ESTIMATOR,
) -> None:
    """Find the pairs of columns that depend on each other.

    The score runs from 0 for no dependence to 1 for a copy, and reads like the size of a
    correlation. The p-values are adjusted for the number of pairs. Examples:

        regomi pairs penguins.csv
        regomi pairs sales.xlsx --sheet 2026 --exclude id --plot pairs.png
        regomi pairs survey.csv --missing refused --nominal zip --output pairs.csv

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    given
        Columns to hold fixed in every pair.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._analyses import Analysis

    Analysis(file, reading, writing, estimator, groups, timing).pairs(selection, given or [])


def rank(
    file: File = _STDIN,
    /,
    *,
    target: str,
    given: Names | None = None,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    estimator: InfoEstimator = _INFO_ESTIMATOR,
) -> None:
    """Rank the columns by how much each says about a target.

    Examples:

        regomi rank penguins.csv --target species
        regomi rank penguins.csv --target sex --given species --plot sex.png

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    target
        The column to explain.
    given
        Columns to hold fixed.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._analyses import Analysis

    Analysis(file, reading, writing, estimator, groups, timing).rank(target, selection, given or [])


def select(
    file: File = _STDIN,
    /,
    *,
    target: str,
    n_features: int | None = None,
    mode: Mode = "minimal",
    level: float = 0.05,
    given: Names | None = None,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Choose the columns that hold what the table says about a target.

    Each is taken for what it adds to those before it. Examples:

        regomi select penguins.csv --target species
        regomi select sales.xlsx --target revenue --mode all --plot gains.png

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    target
        The column to explain.
    n_features
        Keep exactly so many. By default it stops when no gain can be told from noise.
    mode
        minimal, the default, is a smallest set. all is every column that bears on the target.
    level
        The chance of taking any column that adds nothing. The default is 0.05.
    given
        Columns that you already have. Others are chosen for what they add to these.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._analyses import Analysis

    analysis = Analysis(file, reading, writing, keywords, groups, timing)
    analysis.select(target, selection, given or [], n_features=n_features, mode=mode, level=level)


def network(
    file: File = _STDIN,
    /,
    *,
    min_lag: int = 0,
    max_lag: int = 5,
    level: float = 0.05,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Find which time series tell about the present or the future of which.

    Each column is a series, and each row a step of time. Examples:

        regomi network rivers.csv --max-lag 12 --plot links.png
        regomi network weather.csv --time hour --groups station --columns temp humid wind

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    min_lag
        The fewest steps by which a source may lead. The default, 0, finds links within a step too.
    max_lag
        The most steps by which a source may lead. The default is 5.
    level
        The chance of any false link in the whole table. The default is 0.05.
    groups
        A column that says which trial or site each row is from. No lag crosses between them.
    """
    from regomi.cli._analyses import Analysis

    analysis = Analysis(file, reading, writing, keywords, groups, timing)
    analysis.network(selection, min_lag, max_lag, level)


def info(
    file: File,
    x: str,
    y: str,
    /,
    *,
    given: Names | None = None,
    groups: str | None = None,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    estimator: InfoEstimator = _INFO_ESTIMATOR,
) -> None:
    """Measure the information between two columns, or two sets of columns.

    Examples:

        regomi info penguins.csv bill_length_mm bill_depth_mm --given species
        regomi info penguins.csv bill_length_mm,bill_depth_mm species --base 2

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Give - for
        standard input.
    x
        A column, or several with commas between them.
    y
        The other column or set.
    given
        Columns to hold fixed.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._analyses import Analysis

    Analysis(file, reading, writing, estimator, groups).info(x, y, given or [])


def entropy(
    file: File = _STDIN,
    /,
    *,
    joint: bool = False,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    estimator: Estimator = _ESTIMATOR,
) -> None:
    """Measure the entropy of each column, or of the columns together.

    Labels have a discrete entropy. Numbers have a differential one, which depends on their unit
    and can be negative. Examples:

        regomi entropy penguins.csv --base 2
        regomi entropy penguins.csv --columns species island --joint

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    joint
        Give one entropy, of all the chosen columns together.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._analyses import Analysis

    Analysis(file, reading, writing, estimator, groups).entropy(selection, joint=joint)
