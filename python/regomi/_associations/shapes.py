"""What kind of dependence a pair has, and its score without what only looks like one.

Gaps, equal values and recurring values are each put to the estimator: a cheap count picks the pairs
that could have them, and those are measured again without. The core names all others by their
trends.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi import _core
from regomi._input.columns import Column, Source
from regomi._input.copies import without_copies
from regomi._input.options import FALSE_DISCOVERIES, Floats, Options
from regomi._input.questions import Asked, Question
from regomi._input.ranked import FEW_VALUES, Ranked, cross_table, in_order

# Recurring values are merged into so many bins, which keep 97% of a Gaussian pair's information at
# a correlation of 0.8.
_COARSE_BINS = 20
# A table of such bins has its information to about 0.005 nats from so many rows.
_COARSE_ROWS = 40_000
# A mean over so many rows is known to a few percent.
_PROBED_ROWS = 1_024
# These bound the memory: pairs at a time, and rows in the questions that go to the core at once.
_BLOCK, _BATCH_ROWS = 1_024, 1_000_000
# A trend is read from a table of so many quantile bins of each column.
_BINS = 32


def shapes(
    asked: Asked, x: NDArray[Any], y: NDArray[Any], nats: Floats, adjusted: Floats, options: Options
) -> dict[str, NDArray[Any]]:
    """`shape` and `plain_score` for the pairs of columns at `x` and `y`. A target is at 0."""
    names, plain = np.full(len(x), "", object), np.full(len(x), np.nan)
    real = np.flatnonzero(adjusted <= FALSE_DISCOVERIES)
    table = _Table(asked, options)
    for start in range(0, len(real), _BLOCK):
        block = real[start : start + _BLOCK]
        pairs = [table.pair(a, b) for a, b in zip(x[block], y[block], strict=True)]
        names[block], plain[block] = table.explain(pairs, nats[block])
    return {"shape": names, "plain_score": plain}


class _Side(Ranked):
    """What a column prepares once for all its pairs."""

    def __init__(self, column: Column, source: Source | None, table: "_Table") -> None:
        super().__init__(column, source)
        self._held, self._options = table.held, table.options

    @cached_property
    def profile(self) -> tuple[NDArray[np.uint8], Floats]:
        """Each row's bin, once any condition is taken out, and a typical value in each bin."""
        ranked: Ranked = self
        if self._held:
            question = Question([self.column], [], self._held, [])
            left = _core.ranks_given(question, self._options.runner())
            ranked = Ranked(Column("", left.astype(float), False))
        bins = (ranked.middles * _BINS).astype(np.intp)
        if not len(bins):
            return ranked.bins(_BINS), np.zeros(_BINS)
        first, last = (np.searchsorted(bins, np.arange(_BINS), side) for side in ("left", "right"))
        values = ranked.distinct[np.minimum((first + last) // 2, len(bins) - 1)].astype(float)
        return ranked.bins(_BINS), np.clip(values, -1e307, 1e307)

    @cached_property
    def places(self) -> NDArray[np.float32]:
        return self.shares().astype(np.float32)

    @cached_property
    def probes(self) -> NDArray[np.intp] | None:
        """Some rows whose value recurs; for each another with that value, and one with the next."""
        if not self.has_many_values or (self.counts > 1).sum() <= FEW_VALUES:
            return None
        rng = np.random.default_rng(self._options.seed)
        # In the least type that holds them, the levels sort by radix.
        order = np.argsort(self.levels.astype(np.min_scalar_type(len(self.counts))), kind="stable")
        tied = np.flatnonzero(np.repeat(self.counts > 1, self.counts))
        tied = tied[:: -(-len(tied) // _PROBED_ROWS)]
        starts, level = self.counts.cumsum() - self.counts, self.levels[order[tied]]
        beside = np.where(level + 1 < len(starts), level + 1, level - 1)
        first, count = starts[level], self.counts[level]
        same = first + (tied - first + rng.integers(1, count)) % count
        return order[np.array([tied, same, starts[beside] + rng.integers(self.counts[beside])])]

    def recurs_with(self, other: "_Side") -> bool:
        """Whether rows that share a value are more alike in `other` than those one value apart."""
        if self.probes is None:
            return False
        seen = other.places[self.probes]
        distances = np.abs(seen[1:] - seen[0])
        if other.has_gaps:
            distances = distances[:, ~np.isnan(distances).any(axis=0)]
        same, beside = (distances == 0).sum(axis=1).tolist()
        if same > beside + 3 * (same + beside) ** 0.5:
            return True
        # A tenth is three standard errors too.
        same, beside = distances.sum(axis=1).tolist()
        return not other.column.nominal and same < 0.9 * beside

    @cached_property
    def coarse_bins(self) -> NDArray[np.uint8]:
        return self.bins(_COARSE_BINS)

    @cached_property
    def coarse(self) -> Column:
        bins = np.where(self.present, self.coarse_bins, np.nan)
        return self.column._replace(values=bins) if self.has_many_values else self.column


_Pair = tuple[_Side, _Side]


class _Table:
    def __init__(self, asked: Asked, options: Options) -> None:
        [self._question] = asked.questions
        self._sources = asked.firsts[0].sources + asked.seconds[0].sources
        self._columns = self._question.x + self._question.y
        self._sides: dict[int, _Side] = {}
        self._policy = options.nan_policy
        self.options = replace(options, nan_policy="omit") if self._policy == "auto" else options
        self.held = self._question.given

    def pair(self, x: int, y: int) -> _Pair:
        y += len(self._question.x) * bool(self._question.y)
        for at in {x, y} - self._sides.keys():
            source = in_order(self._sources[at], self._columns[at])
            column = self._columns[at] if source is self._sources[at] else source.column()
            self._sides[at] = _Side(column, source, self)
        return self._sides[x], self._sides[y]

    def explain(self, pairs: list[_Pair], nats: Floats) -> tuple[NDArray[Any], Floats]:
        names, plain = np.full(len(pairs), "", object), np.full(len(pairs), np.nan)

        def measure(
            ask: Callable[[_Side, _Side, float], Question | None],
        ) -> tuple[Any, Floats, Floats]:
            """The pairs still unnamed for which `ask` has a question, and the answers."""
            asked = ((at, ask(*pairs[at], nats[at])) for at in np.flatnonzero(names == ""))
            return self._answers((at, question) for at, question in asked if question)

        at, info, score = measure(self._without_gaps)
        # By the chain rule, the gaps carry all that the complete rows' share does not.
        shares = np.array([self._complete_share(*pairs[each]) for each in at])
        is_gaps = ~(2 * shares * info >= nats[at])
        names[at[is_gaps]], plain[at[is_gaps]] = "gaps", score[is_gaps]
        nats = nats.copy()
        nats[at] = info
        for name, ask in ("equal values", self._unequal), ("recurring values", self._coarse):
            at, info, score = measure(ask)
            is_most = ~(2 * info >= nats[at])
            if ask == self._coarse:
                is_most[is_most] = [self._recur_beside_copies(*pairs[each]) for each in at[is_most]]
            names[at[is_most]], plain[at[is_most]] = name, score[is_most]
        has_labels = np.array([x.column.nominal or y.column.nominal for x, y in pairs])
        names[(names == "") & has_labels] = "by label"
        if len(rest := np.flatnonzero(names == "")):
            profiles = [(pairs[at][0].profile, pairs[at][1].profile) for at in rest]
            tables = np.array(
                [cross_table(x[0], y[0], _BINS, self._question.weights) for x, y in profiles], float
            )
            values = np.array([[x[1], y[1]] for x, y in profiles])
            names[rest] = _core.trends(tables[:, :_BINS, :_BINS], values, self.options.runner())
        return names, plain

    def _answers(self, asked: Iterable[tuple[Any, Question]]) -> tuple[Any, Floats, Floats]:
        found: list[tuple[int, float, float]] = []
        size = max(_BATCH_ROWS // len(self._columns[0].dense()), 1)
        while batch := list(islice(asked, size)):
            places, questions = zip(*batch, strict=True)
            answers = _core.mutual_info(questions, True, self.options, self.options.runner())
            found += zip(places, answers.info[:, 0], answers.score[:, 0], strict=True)
        at, info, score = np.reshape(found, (-1, 3)).T
        return at.astype(np.intp), info, score

    def _on(self, x: Column, y: Column, is_kept: NDArray[np.bool_]) -> Question:
        question = self._question._replace(x=[x], y=[y])
        return question if is_kept.all() else question.at(np.flatnonzero(is_kept))

    def _complete_share(self, x: _Side, y: _Side) -> float:
        is_used = y.present if self._policy == "auto" else slice(None)
        return float((x.present & y.present)[is_used].mean())

    def _without_gaps(self, x: _Side, y: _Side, _: float) -> Question | None:
        is_feature = self._policy == "auto" and bool(self._question.y)
        if (x.has_gaps and is_feature) or ((x.has_gaps or y.has_gaps) and self._policy == "value"):
            return self._on(x.column, y.column, x.present & y.present)
        return None

    def _unequal(self, x: _Side, y: _Side, nats: float) -> Question | None:
        if not (x.has_many_values and y.has_many_values) or x.values is None or y.values is None:
            return None
        if x.values.dtype.kind != y.values.dtype.kind:
            return None
        is_equal = x.values == y.values
        # Two columns that are often both 0 are not equal in any telling way.
        if np.count_nonzero(np.bincount(x.levels[is_equal])) <= FEW_VALUES:
            return None
        # No row tells more than ln n.
        if 2 * is_equal.sum() * np.log(len(x.levels)) < nats * (x.present & y.present).sum():
            return None
        return self._on(x.column, y.column, x.present & y.present & ~is_equal)

    def _coarse(self, x: _Side, y: _Side, nats: float) -> Question | None:
        if not (x.recurs_with(y) or y.recurs_with(x)):
            return None
        counts = cross_table(x.coarse_bins, y.coarse_bins, _COARSE_BINS)[:-1, :-1]
        if not self.held and 2 * _core.least_information(counts.astype(float)) > nats:
            return None
        is_kept = x.present & y.present
        if (rows := is_kept.sum()) > _COARSE_ROWS:
            is_kept &= self._lots < _COARSE_ROWS / rows
        return self._on(x.coarse, y.coarse, is_kept)

    @cached_property
    def _lots(self) -> Floats:
        return np.random.default_rng(self.options.seed).random(len(self._columns[0].dense()))

    def _recur_beside_copies(self, x: _Side, y: _Side) -> bool:
        """Copies of rows recur too, but the estimate has not counted them."""
        whole = self._on(x.column, y.column, x.present & y.present)
        distinct = without_copies(whole, self.options)
        if distinct.x is whole.x:
            return True
        x, y = (_Side(column, None, self) for column in distinct.x + distinct.y)
        return x.recurs_with(y) or y.recurs_with(x)
