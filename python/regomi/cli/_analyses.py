"""What each table command does: read the file, call the library, and lay out the rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import regomi
from regomi._associations.wide import is_wide
from regomi._information import measured
from regomi._input.copies import repeated_rows
from regomi._input.options import FALSE_DISCOVERIES, checked
from regomi._input.samples import FEWEST_ROWS
from regomi._select import Mode
from regomi.cli._arguments import Keywords, Reading, Selection, Timing, Writing
from regomi.cli._results import Results
from regomi.cli.read import Table, read_table
from regomi.cli.read.names import find_columns

Choice = Callable[[list[str], list[str]], list[list[str]]]
"""Makes lists of a file's names. It is also told which are taken, as groups, times or weights."""

_DAY_MICROSECONDS = 86_400e6


class Analysis:
    """One command's work on one file."""

    def __init__(
        self,
        file: Path,
        reading: Reading,
        writing: Writing,
        estimator: Keywords,
        groups: str | None,
        timing: Timing | None = None,
        *,
        others: Sequence[Path] = (),
    ) -> None:
        self._file = file
        self._reading = reading
        self._writing = writing
        self._keywords = estimator.keywords()
        self._options = checked(self._keywords)
        self._groups, self._weights = groups, self._keywords.pop("weights", None)
        if timing and timing.no_time and timing.time is not None:
            raise ValueError("give --time or --no-time, not both")
        self._timing = None if timing is None or timing.no_time else timing
        self._unit = estimator.unit
        self._results = Results(writing, file, *others)
        self._how_read: list[str] = []

    def pairs(self, selection: Selection, given: Sequence[str]) -> None:
        def choose(names: list[str], labels: list[str]) -> list[list[str]]:
            held = find_columns(given, names)
            return [chosen_columns(selection, names, held + labels, fewest=2), held]

        table, held = self._read(choose)
        # A heat map needs every pair.
        top = self._writing.top if self._writing.plot is None else None
        top = top if top is not None and is_wide(table.width, top) else None
        with self._results.progress("Measuring pairs") as progress:
            rows = regomi.associations(
                table, given=_or_none(held), top=top, progress=progress, **self._keywords
            )
        self._write_pairs(rows, held, None if top is None else math.comb(table.width, 2))
        self._results.draw(
            lambda: regomi.plot.heatmap(_matrix(rows, table.columns), names=table.columns)
        )

    def rank(self, target: str, selection: Selection, given: Sequence[str]) -> None:
        table, goal, held = self._read_against(target, selection, given)
        with self._results.progress("Measuring columns") as progress:
            rows = regomi.associations(
                table, goal, given=_or_none(held), progress=progress, **self._keywords
            )
        self._write_pairs(rows, held)
        condition = f", given {', '.join(held.columns)}" if held.width else ""
        self._results.draw(
            lambda: regomi.plot.bars(
                rows["score"],
                names=rows["x"].to_list(),
                top=self._writing.top or 30,
                unit=f"score against {goal.columns[0]}{condition}",
            )
        )

    def select(
        self,
        target: str,
        selection: Selection,
        given: Sequence[str],
        *,
        n_features: int | None,
        mode: Mode,
        level: float,
    ) -> None:
        table, goal, held = self._read_against(target, selection, given)
        with self._results.progress("Selecting") as progress:
            found = regomi.select(
                table,
                goal,
                n_features=n_features,
                mode=mode,
                given=_or_none(held),
                level=level,
                progress=progress,
                **self._keywords,
            )
        rows = pl.DataFrame(
            [found.features, found.gains, found.gains.cumsum(), found.pvalues],
            {"feature": pl.String, "gain": pl.Float64, "info": pl.Float64, "pvalue": pl.Float64},
            orient="col",
        )
        footer = [
            f"{rows.height:,} of {table.width:,} columns, with {found.information:.3f} "
            f"{self._unit} about {goal.columns[0]}. p allows for the search."
            if found.features
            else f"No column says more about {goal.columns[0]} than noise would."
        ]
        footer += [f"Given {', '.join(held.columns)}."] * bool(held.width)
        headings = {"gain": f"gain ({self._unit})", "info": "so far", "pvalue": "p"}
        self._results.write(
            rows, lambda kept: (kept.rename(headings).with_columns(noise_marks("p", level)), footer)
        )
        self._results.draw(lambda: regomi.plot.gains(found, top=self._writing.top or 30))

    def network(self, selection: Selection, min_lag: int, max_lag: int, level: float) -> None:
        if self._weights is not None:
            raise ValueError("a network of time series takes no --weights")
        [table] = self._read(
            lambda names, labels: [chosen_columns(selection, names, labels, fewest=1)]
        )
        table = pl.DataFrame([column for column in table if not column.dtype.is_temporal()])
        with self._results.progress("Searching") as progress:
            rows = regomi.series.network(
                table,
                min_lag=min_lag,
                max_lag=max_lag,
                level=level,
                progress=progress,
                **self._keywords,
            )
        count = f"{rows.height:,} links" if rows.height != 1 else "1 link"
        footer = [f"{count} among {table.width:,} series. p allows for all that were possible."]
        headings = {"info": f"info ({self._unit})", "pvalue": "p"}
        if not rows["directed"].all():
            footer.append(
                "A link marked -- acts within the step, in a direction that is not known."
            )
        mark = pl.when("directed").then(pl.lit("->")).otherwise(pl.lit("--")).alias("")
        shown = "source", mark, "target", "lag", "info", "pvalue"
        self._results.write(rows, lambda kept: (kept.select(shown).rename(headings), footer))
        self._results.draw(lambda: regomi.plot.network(rows, names=table.columns))

    def info(self, x: str, y: str, given: Sequence[str]) -> None:
        first, second, held = self._read(
            lambda names, _: [find_columns(wanted, names) for wanted in ([x], [y], given)]
        )
        if self._writing.plot and first.width + second.width > 2:
            raise ValueError("--plot draws the copula of two columns, and can't draw sets")
        given_columns = _or_none(held)
        with self._results.progress("Measuring"):
            if first.width == second.width == 1:
                # A plain pair leaves out its gaps, where a feature would keep them.
                policy: dict[str, Any] = (
                    {"nan_policy": "omit"} if self._options.nan_policy == "auto" else {}
                )
                rows = regomi.associations(
                    first, second, given=given_columns, **self._keywords | policy
                )
            else:
                names = {"x": [",".join(first.columns)], "y": [",".join(second.columns)]}
                found = measured(first, second, given_columns, self._keywords)
                rows = pl.DataFrame(names | found)
        self._write_pairs(rows, held)
        self._results.draw(lambda: regomi.plot.copula(first.to_series(), second.to_series()))

    def entropy(self, selection: Selection, *, joint: bool) -> None:
        [table] = self._read(
            lambda names, labels: [chosen_columns(selection, names, labels, fewest=1)]
        )
        if any(dtype.is_temporal() for dtype in table.dtypes):
            self._results.say("Dates and times are measured in days.", "")
            table = pl.DataFrame([_in_days(column) for column in table])
        sets = [table] if joint else [column.to_frame() for column in table]
        records, faults = [], []
        with self._results.progress("Measuring columns") as progress:
            for done, columns in enumerate(sets, start=1):
                try:
                    value = regomi.entropy(columns, **self._keywords)
                except ValueError as error:
                    # One column without a density, such as a constant, must not hide the others.
                    faults.append(str(error))
                    value = math.nan
                kind = "differential" if columns.dtypes[0].is_numeric() else "discrete"
                records.append((",".join(columns.columns), kind, value, _complete_rows([*columns])))
                if callable(progress):
                    progress(done, len(sets))
        if len(faults) == len(sets):
            raise ValueError(faults[0])
        rows = pl.DataFrame(records, ["column", "kind", "entropy", "n"], orient="row")
        rows = rows.fill_nan(None).sort(
            ["kind", "entropy"], descending=True, nulls_last=True, maintain_order=True
        )
        unit = f"entropy ({self._unit})"
        self._results.say(*(f"  no estimate: {fault}" for fault in faults))
        self._results.write(rows, lambda kept: (kept.rename({"entropy": unit, "n": "rows"}), []))
        # The two kinds are not on one scale.
        names = [name + " (discrete)" * (kind == "discrete") for name, kind, *_ in rows.rows()]
        self._results.draw(
            lambda: regomi.plot.bars(
                rows["entropy"], names=names, top=self._writing.top or 30, unit=unit
            )
        )

    def _read_against(
        self, target: str, selection: Selection, given: Sequence[str]
    ) -> list[pl.DataFrame]:
        """The features, the target and the condition."""

        def choose(names: list[str], labels: list[str]) -> list[list[str]]:
            goal, held = find_columns([target], names), find_columns(given, names)
            if len(goal) > 1:
                raise ValueError("--target takes one column. For a set, use regomi info")
            return [chosen_columns(selection, names, goal + held + labels, fewest=1), goal, held]

        return self._read(choose)

    def _read(self, choose: Choice) -> list[pl.DataFrame]:
        """A frame for each list of names that `choose` makes of the file's."""
        chosen: list[list[str]] = []

        def all_chosen(names: list[str]) -> list[str]:
            chosen[:] = self._chosen(choose, names)
            return list(chain(*chosen))

        dated = bool(self._timing and not self._timing.time and self._weights is None)
        with self._results.progress("Reading"):
            table = read_table(self._file, self._reading, all_chosen, dated=dated)
        return self._frames(table, chosen)

    def _chosen(self, choose: Choice, names: list[str]) -> list[list[str]]:
        """The lists that `choose` makes, and then those of --groups, --time and --weights."""
        time = self._timing and self._timing.time
        taken = []
        for option, name in ("groups", self._groups), ("time", time), ("weights", self._weights):
            taken.append(find_columns([name], names) if name else [])
            if len(taken[-1]) > 1:
                raise ValueError(f"--{option} takes one column")
        return [*choose(names, list(chain(*taken))), *taken]

    def _frames(self, table: Table, chosen: list[list[str]]) -> list[pl.DataFrame]:
        """Sets the groups, the time and the weights aside, and says how the file was read."""
        *frames, labels, times, weights = [
            pl.DataFrame({name: table.columns[name] for name in part}) for part in chosen
        ]
        if (rows := frames[0].height) < FEWEST_ROWS:
            raise ValueError(f"an estimate needs {FEWEST_ROWS} rows, and the file has {rows}")
        notes = []
        if labels.width:
            self._keywords["groups"] = labels
            notes.append(f"The rows are in {labels.n_unique():,} groups, by {labels.columns[0]}.")
        if weights.width:
            self._keywords["weights"] = weights
            notes.append(f"The rows are weighted by {weights.columns[0]}.")
        if times.width:
            self._keywords["time"] = times
        elif table.dates is not None:
            filled = table.dates.alias("").forward_fill().backward_fill()
            self._keywords["time"] = filled.alias(table.dates.name)
            notes.append(
                f"The rows are in the order of {table.dates.name}, so they are read as a time "
                "series. --no-time turns that off."
            )
        if repeated := repeated_rows(pl.DataFrame(table.columns), self._options):
            notes.append(
                f"{repeated:,} rows repeat another. They keep their weight, but are no evidence."
            )
        self._how_read = table.report
        self._results.say(*table.report, *notes, "")
        return frames

    def _write_pairs(
        self, rows: pl.DataFrame, held: pl.DataFrame, pairs: int | None = None
    ) -> None:
        """`pairs` counts them all, if the rows are only the strongest."""
        rows = rows.fill_nan(None)

        def for_reading(kept: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
            table = kept.select(
                "x", "y", "score", pl.col("info").alias(f"info ({self._unit})"), rows="n"
            )
            footer = [f"Given {', '.join(held.columns)}."] if held.width else []
            if "adjusted" in rows.columns and (tests := rows["adjusted"].count()):
                is_noise = (pl.col("adjusted") > FALSE_DISCOVERIES) & (pl.col("shape") == "")
                table = table.hstack(kept.select(pl.col("adjusted").alias("p")))
                table = table.with_columns(shape=pl.Series(map(_shape, kept.iter_rows(named=True))))
                footer += _about_noise(rows.filter(is_noise).height, pairs or tests)
                if (kept["shape"] == "through time").any():
                    footer.append(
                        "Through time: both follow a trend or a cycle, and share no more."
                    )
                if kept["plain_score"].count():
                    footer.append("In brackets is the score without those values or gaps.")
            if kept["score"].null_count():
                footer.append("A dash marks a pair with no estimate, as when few rows have both.")
            return table, footer

        self._results.write(rows, for_reading)


def _matrix(rows: pl.DataFrame, names: list[str]) -> NDArray[np.float64]:
    matrix, places = np.eye(len(names)), {name: at for at, name in enumerate(names)}
    x, y = ([places[name] for name in rows[side]] for side in "xy")
    matrix[x, y] = matrix[y, x] = rows["score"]
    return matrix


def _shape(row: Mapping[str, Any]) -> str:
    if row["plain_score"] is not None:
        return f"{row['shape']} ({row['plain_score']:.2f})"
    return row["shape"] or "noise?" * (row["adjusted"] is not None)


def noise_marks(pvalues: str, level: float) -> pl.Expr:
    return pl.when(pl.col(pvalues) > level).then(pl.lit("noise?")).otherwise(pl.lit("")).alias("")


def _about_noise(noise: int, tests: int) -> list[str]:
    verdict = f"can't be told from noise (p > {FALSE_DISCOVERIES})."
    if tests == 1:
        return [f"This {verdict}"] * noise
    return [f"p is adjusted for {tests:,} tests." + f" {noise:,} {verdict}" * bool(noise)]


def _in_days(column: pl.Series) -> pl.Series:
    if not column.dtype.is_temporal():
        return column
    unit = pl.Datetime("us") if column.dtype in (pl.Date, pl.Datetime) else pl.Duration("us")
    # polars reads a name like ^a.*$ as a pattern.
    return (column.alias("").cast(unit).to_physical() / _DAY_MICROSECONDS).alias(column.name)


def chosen_columns(
    selection: Selection, names: list[str], taken: list[str], *, fewest: int
) -> list[str]:
    left_out = {*find_columns(selection.exclude, names), *taken}
    chosen = [n for n in find_columns(selection.columns, names) or names if n not in left_out]
    if len(names) == 1 and len(chosen) < fewest:
        raise ValueError(f"there is one column, {names[0]!r}. If that is wrong, give --separator")
    if len(chosen) < fewest:
        raise ValueError(f"too few columns are left to measure: {len(chosen)}")
    return chosen


def _or_none(frame: pl.DataFrame) -> pl.DataFrame | None:
    return frame if frame.width else None


def _complete_rows(columns: Sequence[pl.Series]) -> int:
    present = [column.alias("").is_not_null().to_numpy() for column in columns]
    return int(np.logical_and.reduce(present).sum())
