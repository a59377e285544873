"""The command that compares two tables: its arguments and help. The work is in `_comparing`."""

from regomi.cli._arguments import File, Keywords, Reading, Selection, Writing

_SELECTION, _WRITING, _READING, _KEYWORDS = Selection(), Writing(), Reading(), Keywords()


def compare(
    a: File,
    b: File,
    /,
    *,
    target: str | None = None,
    groups: str | None = None,
    selection: Selection = _SELECTION,
    writing: Writing = _WRITING,
    reading: Reading = _READING,
    keywords: Keywords = _KEYWORDS,
) -> None:
    """Find whether two tables have the same distribution, and where they differ.

    The first row is for whole rows, and has no column's name in JSON and CSV. The score runs from 0
    for one distribution to 1 for no overlap. An --output that ends in .html is a page with
    pictures. Examples:

        regomi compare train.csv test.csv
        regomi compare 2025.parquet 2026.parquet --exclude id,date -o drift.html
        regomi compare train.csv live.csv --target churn

    Parameters
    ----------
    a
        A table as text, Parquet, Feather, a workbook, or from Stata, SPSS or SAS. Give - for
        standard input.
    b
        Another. Columns are matched by name.
    target
        A column that the others predict. They are compared without it, and a second row says
        whether it follows them in the same way in both.
    groups
        A column of both that says which rows belong together, such as a patient's visits.
    """
    from regomi.cli._comparing import Comparing

    Comparing(a, b, reading, writing, keywords, groups).compare(target, selection)
