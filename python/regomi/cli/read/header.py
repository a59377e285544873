"""Finds the row that names the columns, below any titles and comments."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from regomi.cli.read.grid import is_value
from regomi.cli.read.missing import ALWAYS_MISSING, MISSING_AMONG_NUMBERS

Row = Sequence[str | None]

_FEWEST_ROWS = 5


class Top:
    """The top of a grid. Titles are narrower than the table, and names are unlike their columns."""

    def __init__(self, frame: pl.DataFrame, missing: Sequence[str]) -> None:
        self._numbers, self._cells = frame["row"], frame.drop("row")
        self._missing = {None, *ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, *missing}
        marked = self._cells.to_series().str.starts_with("#").fill_null(False)
        self._marked = len(marked) if marked.all() else (~marked).arg_true()[0]
        self._start = self._marked if frame.height - self._marked >= _FEWEST_ROWS else 0
        # The first name may be blank, as above the index that pandas and R write.
        self._widths = self._cells.select(pl.all().is_not_null()).to_numpy()[:, 1:].sum(axis=1)
        widths = self._widths[self._start :]
        # Titles may outnumber the rows, and so may footnotes.
        self._usual = max(np.sort(part)[len(part) // 2] for part in (widths, widths[-15:]))
        self._full = self._start + int((widths >= self._usual).argmax())
        rows = self._cells.slice(self._full, 100).rows()
        self._numeric = [
            index
            for index, cells in enumerate(zip(*rows[len(rows) // 2 :][-15:], strict=True))
            if 2 * sum(map(is_value, cells)) > sum(cell not in self._missing for cell in cells)
        ]

    def header(self) -> int:
        """The header's number in the file."""
        rows = range(self._start, self._full + 1)
        best = max(rows, key=lambda at: (self._words(self._cells.row(at)), self._widths[at]))
        best = best if self._is_wide(best) else self._full
        row = self._cells.row(best)
        in_doubt = self.is_data(row)
        if self._marked and (in_doubt or not self._start) and (first := self.first_data()):
            # The last line that starts with # is no comment, but the header.
            is_sure = self._is_wide(first - 1) and self.is_data(self._cells.row(first), surely=True)
            best, in_doubt = (first - 1, False) if is_sure else (first, True)
        elif not in_doubt and not self._words(row):
            self._check_rivals(best)
        if in_doubt:
            number, cell = self._numbers[best], next(filter(None, self._cells.row(best)))
            raise ValueError(
                f"row {number} looks like data ({cell!r}), not like column names. Give "
                f"--header-row {number} if it is the header, or --header-row 0 if there is none"
            )
        return int(self._numbers[best])

    def two_rows(self, header: int) -> tuple[Row, int] | None:
        """Names that differ only with the row above or below, and the place after those rows."""
        if _are_distinct(self._cells.row(header)):
            return None
        for at in range(max(header - 1, 0), min(header + 1, self._cells.height - 2)):
            upper, lower, after = self._cells.slice(at, 3).rows()
            groups: Row = list(accumulate(upper, lambda left, cell: cell or left))
            names = [
                " ".join(filter(None, pair)) or None for pair in zip(groups, lower, strict=True)
            ]
            if self._words(lower) and not any(map(is_value, lower)) and _are_distinct(names):
                # pandas gives the name of the index a third row.
                if after[0] and not any(after[1:]) and not is_value(after[0]):
                    return [after[0], *names[1:]], at + 3
                return names, at + 2
        return None

    def _check_rivals(self, best: int) -> None:
        """Above labels alone, a title or a comment as wide as the table could be its header."""
        is_rival = 0 < best == self._marked and self._widths[best - 1] == self._usual
        rivals = [best - 1] if is_rival else []
        below = (at for at in range(best + 1, len(self._widths)) if self._widths[at] >= self._usual)
        if not self._numeric and (at := next(below, None)):
            rare = [{cell for cell in n if n[cell] < 3} for n in self._counts]
            seen = [(cell, r) for cell, r in zip(self._cells.row(at), rare, strict=True) if r]
            rivals += [at] * (any(rare) and all(c in r and len(r) <= at + 1 for c, r in seen))
        if rivals:
            first, second = sorted(self._numbers[at] for at in (best, rivals[0]))
            raise ValueError(f"row {first} or {second} may hold the names: give --header-row")

    def first_data(self) -> int | None:
        """The first row of data among those that start with #, or right after them."""
        rows = enumerate(self._cells.head(self._marked + 1).iter_rows())
        return next((at for at, row in rows if self._is_wide(at) and self.is_data(row)), None)

    def is_data(self, row: Row, *, surely: bool = False) -> bool:
        if self._words(row):
            return False
        values = [row[index] or "" for index in self._numeric if is_value(row[index])]
        if values and not _counts_up(values):
            return True
        # A header may come again as a whole, but seldom, and its names don't come alone.
        seen = [(n[cell] - 1, n) for cell, n in zip(row, self._counts, strict=True) if cell and n]
        copies = min((again for again, _ in seen), default=0)
        if values:
            return copies > 0 and len(seen) >= len(values) and row[0] is not None
        often = [not surely and 2 * again >= sorted(n.values())[:2][-1] for again, n in seen]
        known = sum(again > copies or o for (again, _), o in zip(seen, often, strict=True))
        return 2 * known >= len(seen) > 0

    @cached_property
    def _counts(self) -> list[Counter[str | None]]:
        """How often each cell comes, for the columns in which any repeats."""
        head = self._cells[self._start : self._full + 1_000_000 // self._cells.width]
        counts = [Counter(column.drop_nulls().to_list()) for column in head]
        return [n if n.total() > len(n) else Counter() for n in counts]

    def _words(self, row: Row) -> int:
        return sum(row[at] not in self._missing and not is_value(row[at]) for at in self._numeric)

    def _is_wide(self, at: int) -> bool:
        return bool(2 * self._widths[at] >= self._usual)


def _are_distinct(row: Row) -> bool:
    return len(set(filter(None, row))) == sum(map(bool, row))


def _counts_up(names: list[str]) -> bool:
    """Numbers like 0, 1, 2 or 2019, 2020 may be names."""
    numbers = [int(name) for name in names if name.isdecimal() and len(name) < 10]
    return len(numbers) == len(names) > 1 and all(b - a == 1 for a, b in pairwise(numbers))
