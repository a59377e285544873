"""The command that compares two tables: its arguments and help. The work is in `_comparing`."""

from regomi.cli._arguments import File, Keywords, Reading, Selection, Writing

_SELECTION, _WRITING, _READING, _KEYWORDS = Selection(), Writing(), Reading(), Keywords()


def compare(
    a: File,
    b: File,
    /,
    *,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Find whether two tables have the same distribution, and where they differ.

    The first row is for whole rows, and has no column's name in JSON and CSV. The score runs from 0
    for one distribution to 1 for no overlap. Examples:

        regomi compare train.csv test.csv
        regomi compare 2025.parquet 2026.parquet --exclude id,date --plot drift.png

    Parameters
    ----------
    a
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Give - for
        standard input.
    b
        Another. Columns are matched by name.
    groups
        A column of both that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._comparing import Comparing

    Comparing(a, reading, writing, keywords, groups, others=[b]).compare(b, selection)
