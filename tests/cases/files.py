"""Writes small files, and shows what was read from them."""

import io

import pandas as pd
import pyreadstat
import xlsxwriter


def values(table):
    return {name: column.to_list() for name, column in table.columns.items()}


def stored(writer, columns, **options):
    """A function that writes the columns to a path, in a format of Stata, SPSS or SAS."""
    write = getattr(pyreadstat, f"write_{writer}")
    return lambda path: write(pd.DataFrame(columns), path, **options)


def workbook(write):
    """The bytes of a workbook of one sheet, which `write(book, sheet)` fills."""
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        write(book, book.add_worksheet())
    return buffer.getvalue()
