"""What the report says: the library's answers on a table, sorted into findings and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._associations import associations, name_of_target
from regomi._associations.serial import order_in_time, read_time
from regomi._input.copies import repeated_rows
from regomi._input.options import Floats, Options, Report
from regomi._input.questions import by_name, one_column
from regomi._input.samples import FEWEST_ROWS, Sample, read_together
from regomi._report.restating import fingerprint, restatement, why_idle, why_numbering
from regomi._report.variables import Variable
from regomi._select import Selection, select

_LIMIT = (2_000, "columns in a report")
# The search fits a model at each step. So many rows show a gain of about 0.002 nats.
_MOST_SEARCHED = 5_000
# Pairs are checked for restating each other from this score on, and so many of them at most.
_STRONG, _MOST_CHECKED = 0.9, 2_000
# A feature with this score leaves a seventh of the target's spread, which measurements seldom do.
_TOO_GOOD = 0.99
# The target all but fixes where a feature is missing if it tells this share of the gaps' entropy.
_FIXED = 0.8
# An order of the rows that scores less gives too little away to matter.
_TELLING_ORDER = 0.3


@dataclass(frozen=True)
class Pair:
    """A row of `associations`."""

    x: Variable
    y: Variable
    info: float
    score: float
    n: int
    pvalue: float
    adjusted: float
    shape: str
    plain_score: float


class Remark(NamedTuple):
    """A sentence on a column, which may end in another's name."""

    subject: Variable
    verb: str
    other: Variable | None = None


class Pairs:
    """The rows of `associations` over some variables."""

    def __init__(
        self, rows: dict[str, NDArray[Any]], variables: Sequence[Variable], base: float | None
    ) -> None:
        self.rows, self.variables = rows, variables
        self.nats = rows["info"] * (1 if base is None else np.log(base))
        self.is_real = rows["shape"] != ""
        is_plain = np.isnan(rows["plain_score"])
        self.strength: Floats = np.where(is_plain, rows["score"], rows["plain_score"])
        """The plain score where there is one, and else the score."""

    def __len__(self) -> int:
        return len(self.is_real)

    def pair(self, at: int, target: Variable | None = None) -> Pair:
        row = {name: values[at] for name, values in self.rows.items()}
        x, y = row.pop("x"), row.pop("y")
        return Pair(self.variables[x], target or self.variables[y], **row)

    def matrix(self, values: NDArray[Any], empty: float = np.nan) -> Floats:
        matrix = np.full((len(self.variables),) * 2, empty, float)
        matrix[self.rows["x"], self.rows["y"]] = matrix[self.rows["y"], self.rows["x"]] = values
        return matrix


class Findings:
    def __init__(
        self,
        table: Any,
        target: Any,
        groups: Any,
        time: Any,
        options: Options,
        progress: bool | Report,
    ) -> None:
        self.options = options
        self._keywords: dict[str, Any] = {
            "base": options.base,
            "nan_policy": options.nan_policy,
            "rng": options.seed,
            "workers": options.threads or -1,
            "progress": progress,
        }
        self._read(table, target, groups, time)
        self.apart: list[Remark] = []
        features, numbering = self._sort_out()
        measured = [*features, *([self.target] if self.target else [])]
        self.repeated = repeated_rows(self._sample(measured), options) if measured else 0
        self.pairs = self._associations(measured)
        self._restating = self._find_restating()
        self.leaks: list[Remark] = []
        self.ranking: list[Pair] = []
        self.selection: Selection | None = None
        self.searched = 0
        """The rows that the selection saw, if not all."""
        self.selected: list[Variable] = []
        if self.target:
            self._explain(self.target, features, numbering)

    def strongest(self, count: int) -> list[Pair]:
        """The best findings among the features."""
        is_finding = self.pairs.is_real.copy()
        is_finding[self._restating] = False
        if self.target:
            is_finding &= self.pairs.rows["y"] != len(self.pairs.variables) - 1
        places = np.flatnonzero(is_finding)
        best = np.argsort(-self.pairs.strength[places], kind="stable")[:count]
        return [self.pairs.pair(at) for at in places[best]]

    def _read(self, table: Any, target: Any, groups: Any, time: Any) -> None:
        arguments = {"table": table, "groups": groups}
        arguments |= {} if target is None else {"target": target}
        arguments, times = read_time(arguments, time, _LIMIT)
        samples, is_batch = read_together(by_name(arguments, _LIMIT), _LIMIT)
        if is_batch:
            raise ValueError("table must have 1 or 2 dimensions, not 3")
        [[self._table, labels, *goals]] = samples
        self.rows = self._table.rows
        if self.rows < FEWEST_ROWS:
            raise ValueError(f"a report needs {FEWEST_ROWS} rows, and table has {self.rows}")
        names = self._table.names().tolist()
        names = names if self._table.labels is not None else [f"column {at}" for at in names]
        self.features = [Variable(*each) for each in zip(names, self._table.sources, strict=True)]
        self.target = None
        for goal in goals:
            one_column(goal)
            self.target = Variable(name_of_target(target, goal.labels), goal.sources[0])
            if why := why_idle(self.target):
                raise ValueError(f"the target {why}")
        if len(self.features) + len(goals) < 2:
            raise ValueError("a report needs two columns, and table has one")
        grouping = one_column(labels)
        self.groups = len(Variable("", labels.sources[0]).counts) if grouping else 0
        self._keywords["groups"] = labels if grouping else None
        self._time = False if time is False else times
        self._order = None if time is False else order_in_time(self._table, times, grouping)
        self.is_series = self._order is not None

    def _sort_out(self) -> tuple[list[Variable], list[Variable]]:
        """The features worth measuring, and those that number the rows."""
        kept: dict[bytes, Variable] = {}
        numbering = []
        for variable in self.features:
            why = why_idle(variable)
            if why and not (variable.known and variable.has_gaps and self.target):
                self.apart.append(Remark(variable, why))
            elif why := why_numbering(variable):
                self.apart.append(Remark(variable, why))
                numbering.append(variable)
            elif (first := kept.setdefault(fingerprint(variable), variable)) is not variable:
                self.apart.append(Remark(variable, "is a copy of", first))
        return list(kept.values()), numbering

    def _sample(self, variables: Sequence[Variable]) -> Sample:
        sources = [variable.source for variable in variables]
        return Sample("table", sources, self.rows, index=self._table.index)

    def _associations(self, variables: list[Variable], target: Variable | None = None) -> Pairs:
        goal = target and self._sample([target])
        # A table of one column has no pairs, but the same fields.
        table = self._sample(variables or self.features[:1])
        return Pairs(
            associations(table, goal, time=self._time, **self._keywords),
            variables,
            self.options.base,
        )

    def _find_restating(self) -> list[int]:
        places, said = [], set()
        is_strong = self.pairs.is_real & (self.pairs.rows["score"] >= _STRONG)
        for at in np.flatnonzero(is_strong)[:_MOST_CHECKED]:
            pair = self.pairs.pair(at)
            if pair.y is not self.target and (found := restatement(pair.x, pair.y)):
                places.append(int(at))
                if found[0] not in said:
                    said.add(found[0])
                    self.apart.append(Remark(*found))
        return places

    def _explain(self, target: Variable, features: list[Variable], numbers: list[Variable]) -> None:
        def ranked(variables: list[Variable]) -> list[Pair]:
            if not variables:
                return []
            pairs = self._associations(variables, target)
            return [pairs.pair(at, target) for at in range(len(pairs))]

        self.ranking = ranked(features)
        self.leaks = [Remark(pair.x, why) for pair in self.ranking if (why := _why_leak(pair))]
        self.leaks += [
            Remark(pair.x, f"only numbers the rows, yet scores {pair.score:.2f}: their order tells")
            for pair in ranked(numbers)
            if pair.shape and pair.score >= _TELLING_ORDER
        ]
        leaking = {leak.subject for leak in self.leaks}
        if sound := [variable for variable in features if variable not in leaking]:
            rows = np.flatnonzero(target.present | (self.options.nan_policy != "auto"))
            rng = np.random.default_rng(self.options.seed)
            if len(rows) > _MOST_SEARCHED:
                rows = np.sort(rng.choice(rows, _MOST_SEARCHED, replace=False))
                self.searched = len(rows)
            table, goal = self._sample(sound).at(rows), self._sample([target]).at(rows)
            groups = self._keywords["groups"] and self._keywords["groups"].at(rows)
            time = False if self._order is None else np.argsort(self._order)[rows]
            self.selection = select(table, goal, time=time, **{**self._keywords, "groups": groups})
            self.selected = [sound[at] for at in self.selection.features]


def _why_leak(pair: Pair) -> str | None:
    if pair.shape == "equal values":
        return "equals the target in many rows"
    if pair.shape == "gaps":
        share = pair.x.known / len(pair.x.levels)
        entropy = -share * np.log(share) - (1 - share) * np.log1p(-share) if share < 1 else np.inf
        # The score of as many nats, which a yes or no can't lift to 1 against a number.
        if pair.score >= min(np.sqrt(-np.expm1(-2 * _FIXED * entropy)), _STRONG):
            return "gives the target away by where it is missing"
    if not (pair.shape and pair.score >= _STRONG):
        return None
    if found := restatement(pair.x, pair.y):
        subject, verb, _ = found
        return f"{verb} the target" if subject is pair.x else "fixes the target"
    return f"scores {pair.score:.3f} by itself" if pair.score >= _TOO_GOOD else None
