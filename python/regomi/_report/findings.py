"""What the report says: the library's answers on a table, sorted into findings and the rest."""

from typing import Any

import numpy as np

from regomi._associations import associations, name_of_target
from regomi._associations.serial import order_in_time, read_time
from regomi._input.copies import repeated_rows
from regomi._input.options import Options, Report
from regomi._input.questions import by_name, one_column
from regomi._input.samples import FEWEST_ROWS, read_together
from regomi._input.weights import weighed
from regomi._report.drivers import MOST_ROWS, Drivers, drivers, thinned
from regomi._report.formulas import fixing_sets
from regomi._report.identifiers import is_identifier
from regomi._report.leaks import STRONG, entropy_of, why_leak
from regomi._report.odd import why_odd, with_odd_columns
from regomi._report.pairs import Pair, Pairs, Remark
from regomi._report.restating import fingerprint, restatement, why_idle, why_numbering
from regomi._run.progress import Stages
from regomi._show.pictures import Rows
from regomi._show.variables import Variable, name_of, sample_of

_LIMIT = (2_000, "columns in a report")
# So many strong pairs at most are checked for restating each other.
_MOST_CHECKED = 2_000
# An order of the rows, or an identifier, that scores less gives too little away to matter.
_TELLING = 0.3
# The model's work on a row, in that of so many pairs: for the progress bar alone.
_MODEL_COST = 20_000


class Findings:
    def __init__(
        self,
        table: Any,
        target: Any,
        groups: Any,
        weights: Any,
        time: Any,
        options: Options,
        progress: Report | None,
    ) -> None:
        self.options = options
        self._keywords: dict[str, Any] = {
            "base": options.base,
            "nan_policy": options.nan_policy,
            "rng": options.seed,
            "workers": options.threads or -1,
        }
        self.odd: list[Remark] = []
        """The columns that can't be read."""
        self._read(table, target, groups, weights, time)
        self.apart = list(self.odd)
        self.stages = Stages(progress, self._costs())
        features, numbering = self._sort_out()
        goals = [self.target] if self.target else []
        every = [*goals, *features]
        self.repeated = repeated_rows(sample_of(every), options) if every else 0
        self.identifiers = [each for each in features if is_identifier(each, every, options.seed)]
        features = [each for each in features if each not in self.identifiers]
        self.pairs = self._associations([*features, *goals], stage="pairs")
        self.leaks: list[Remark] = []
        self._set_identifiers_apart()
        self._restating = self._find_restating()
        self.leaking: list[Variable] = []
        self.ranking: list[Pair] = []
        self.drivers: Drivers | None = None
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

    def explained(self, info: float) -> float:
        """So much information as a share of the target's entropy, or NaN for an amount."""
        return float(np.minimum(info / self._entropy, 1))

    def _read(self, table: Any, target: Any, groups: Any, weights: Any, time: Any) -> None:
        arguments = {"table": with_odd_columns(table, _LIMIT), "groups": groups}
        arguments |= {} if target is None else {"target": target}
        arguments, times = read_time(arguments | {"weights": weights}, time, _LIMIT)
        samples, is_batch = read_together(by_name(arguments, _LIMIT), _LIMIT)
        if is_batch:
            raise ValueError("table must have 1 or 2 dimensions, not 3")
        [self._table, labels, *goals], own = weighed(samples[0])
        shares = None if own is None else own.astype(float)
        self.rows = self._table.rows
        if self.rows < FEWEST_ROWS:
            raise ValueError(f"a report needs {FEWEST_ROWS} rows, and table has {self.rows}")
        names = self._table.names().tolist()
        names = names if self._table.labels is not None else [f"column {at}" for at in names]
        self.features = []
        for name, source in zip(names, self._table.sources, strict=True):
            try:
                self.features.append(Variable(name, source))
            except TypeError as error:
                self.odd.append(Remark(name_of(name), why_odd(source, error)))
        self.target = None
        for goal in goals:
            one_column(goal)
            name = name_of_target(target, goal.labels)
            self.target = Variable(name, goal.sources[0], is_target=True)
            if why := why_idle(self.target):
                raise ValueError(f"the target {why}")
            self._entropy = self.options.in_unit(np.array([entropy_of(self.target, shares)]))
        self.width = len(names) + len(goals)
        if self.width < 2:
            raise ValueError("a report needs two columns, and table has one")
        if not self.features:
            raise TypeError(
                f"no column of table can be read: {' '.join(map(str, self.odd[0][:2]))}"
            )
        grouping = one_column(labels)
        units = Variable("", labels.sources[0]) if grouping else None
        self.groups = len(units.counts) if units else 0
        self.counting = Rows(shares, units.levels if units else None, self.options.seed)
        self._keywords |= {"groups": labels if grouping else None, "weights": shares}
        self._time = False if time is False else times
        self._order = None if time is False else order_in_time(self._table, times, grouping)
        self.is_series = self._order is not None

    def _costs(self) -> dict[str, float]:
        width, model = len(self.features), _MODEL_COST * min(self.rows, MOST_ROWS)
        costs = {"sorting": width * self.rows, "pairs": width**2 / 2 * self.rows}
        if self.target:
            costs |= {"ranking": 3 * width * self.rows, "interactions": model / 4, "shares": model}
        return costs | {"pictures": 0.05 * sum(costs.values())}

    def _sort_out(self) -> tuple[list[Variable], list[Variable]]:
        """The features worth measuring, and those that number the rows."""
        self.stages.start("sorting")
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

    def _associations(
        self, variables: list[Variable], target: Variable | None = None, stage: str | None = None
    ) -> Pairs:
        goal = target and sample_of([target])
        # A table of one column has no pairs, but the same fields.
        table = sample_of(variables or self.features[:1], self._table.index)
        progress = self.stages.start(stage) if stage else False
        rows = associations(table, goal, time=self._time, progress=progress, **self._keywords)
        return Pairs(rows, variables, self.options.base)

    def _ranked(self, variables: list[Variable], stage: str | None = None) -> list[Pair]:
        if not variables or not self.target:
            return []
        pairs = self._associations(variables, self.target, stage)
        return [pairs.pair(at, self.target) for at in range(len(pairs))]

    def _set_identifiers_apart(self) -> None:
        telling = {pair.x: pair for pair in self._ranked(self.identifiers) if pair.shape}
        for variable in self.identifiers:
            count = len(variable.counts)
            why = f"looks like an identifier: {count:,} values, in {variable.known:,} rows"
            if variable in telling and (score := telling[variable].score) >= _TELLING:
                why += f". It scores {score:.2f} against the target"
            self.apart.append(Remark(variable, why))
        # A case number that only one class has is a leak. A trait that stays with a person is not.
        for pair in telling.values():
            if pair.shape == "gaps" and (leak := why_leak(pair, self.explained(pair.info))):
                self.leaks.append(Remark(pair.x, leak))

    def _find_restating(self) -> list[int]:
        places, said = [], set()
        is_strong = self.pairs.is_real & (self.pairs.rows["score"] >= STRONG)
        for at in np.flatnonzero(is_strong)[:_MOST_CHECKED]:
            pair = self.pairs.pair(at)
            if pair.y is not self.target and (found := restatement(pair.x, pair.y)):
                places.append(int(at))
                if found.names[0] not in said:
                    said.add(found.names[0])
                    self.apart.append(found)
        return places

    def _explain(self, target: Variable, features: list[Variable], numbers: list[Variable]) -> None:
        self.ranking = self._ranked(features, "ranking")
        if not target.has_many_values:
            # A score also allows for the feature's own entropy, and may rank them otherwise.
            self.ranking.sort(key=lambda pair: -np.nan_to_num(pair.info))
        for pair in self.ranking:
            if why := why_leak(pair, self.explained(pair.info)):
                self.leaks.append(Remark(pair.x, why))
                self.leaking.append(pair.x)
        rows, weights = thinned(target, self.options)
        sound = [pair.x for pair in self.ranking if pair.x not in self.leaking]
        for members, why in fixing_sets(sound, target, rows[target.present[rows]]):
            self.leaks.append(Remark(members, why))
            self.leaking += members
        self.leaks += [
            Remark(pair.x, f"only numbers the rows, yet scores {pair.score:.2f}: their order tells")
            for pair in self._ranked(numbers)
            if pair.shape and pair.score >= _TELLING
        ]
        if sound := [variable for variable in sound if variable not in self.leaking]:
            keywords = self._keywords
            # The weights of thinned classes can't be combined with an order in time.
            if self._order is not None and (weights is None or weights.min() == weights.max()):
                keywords = keywords | {"time": np.argsort(self._order)[rows]}
            self.drivers = drivers(sound, target, (rows, weights), keywords, self.stages)
