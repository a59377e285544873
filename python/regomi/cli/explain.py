"""The commands `importance` and `interactions`: their arguments and help."""

from pathlib import Path

from regomi.cli._arguments import File, Keywords, Names, Reading, Selection, Timing, Writing

_STDIN, _TIMING = Path("-"), Timing()
_SELECTION, _WRITING, _READING, _KEYWORDS = Selection(), Writing(), Reading(), Keywords()


def importance(
    file: File = _STDIN,
    /,
    *,
    target: str,
    given: Names | None = None,
    sets: Names | None = None,
    level: float = 0.95,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Share out what the table says about a target among its columns.

    Each column also gets what it says alone, and what it adds to all the others. Examples:

        regomi importance penguins.csv --target body_mass_g --plot shares.png
        regomi importance penguins.csv --target sex --sets bill=bill_length_mm,bill_depth_mm

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    target
        The column to explain.
    given
        Columns that are always known.
    sets
        Columns that count as one, each set as NAME=COLUMN,COLUMN.
    level
        The chance that a share's interval holds its true value. The default is 0.95.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._explaining import Explanation

    explanation = Explanation(file, reading, writing, keywords, groups, timing)
    explanation.importance(target, selection, given or [], sets or [], level)


def interactions(
    file: File = _STDIN,
    /,
    *,
    target: str,
    given: Names | None = None,
    level: float = 0.95,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    timing: Timing = _TIMING,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Find the pairs of columns that act together on a target.

    It lists 20 pairs, unless --top says otherwise, and --plot draws the strongest. Example:

        regomi interactions penguins.csv --target body_mass_g --plot pair.png

    Parameters
    ----------
    file
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Leave it out, or
        give -, for standard input.
    target
        The column to explain.
    given
        Columns to allow for, whose own pairs are not listed.
    level
        The chance that an interval holds its true value. The default is 0.95.
    groups
        A column that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._explaining import Explanation

    explanation = Explanation(file, reading, writing, keywords, groups, timing)
    explanation.interactions(target, selection, given or [], level)
