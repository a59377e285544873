"""Have two tables the same distribution, and if not, where do they differ?"""

import os
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from regomi import _core
from regomi._input.options import FALSE_DISCOVERIES, NanPolicy, Report, Seed, checked, explained
from regomi._input.questions import Question, by_name, one_column
from regomi._input.samples import SET_LIMIT, Sample, read
from regomi._input.stack import stacked
from regomi._input.weights import weighed
from regomi._report import Page
from regomi._report.sketches import Sketches, sketches
from regomi._run.extras import MissingExtraError, needs_extra
from regomi._run.progress import reporting

# The page draws a column with a partner if it adds so many times what it shows by itself, and so
# many nats more, which is about the noise of a gain.
_JOINT, _FAINT = 1.5, 0.003


class Relation(NamedTuple):
    """How far a target follows the features in another way in one table than in the other."""

    info: float
    """I(table; target | features): 0 if only the features have moved."""
    pvalue: float


@dataclass(frozen=True)
class Comparison:
    """How two tables differ."""

    info: float
    """The Jensen-Shannon divergence of whole rows: 0 for one law, and ln 2 nats for no overlap."""
    score: float
    """The same from 0 to 1."""
    pvalue: float
    """How often two samples of one law would differ as much."""
    columns: Any
    """A row for each column by itself, the highest score first: `column`, `info`, `score`,
    `pvalue`, and `adjusted` after Benjamini and Hochberg."""
    selected: list[Any]
    """A smallest set of columns that tells the tables apart, as `select` finds it. It names those
    that differ only together."""
    unit: str
    gains: Any = None
    """An array of what each of `selected` adds to those before it. Two that differ only
    together may share a gain."""
    relation: Relation | None = None
    """With a `target`, whether its relation to the features has changed."""
    _sketches: Sketches | None = field(default=None, repr=False, compare=False)

    @property
    def html(self) -> str:
        """A page with the verdict and pictures of the changes. It needs the `report` extra."""
        return page(self).html

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file."""
        page(self).save(path)

    def _repr_html_(self) -> str | None:
        try:
            return page(self)._repr_html_() if self._sketches else None
        except MissingExtraError:
            return None


def page(found: Comparison, names: tuple[str, str] = ("a", "b")) -> Page:
    if found._sketches is None:
        raise ValueError("this comparison holds no pictures: compare the tables again")
    with needs_extra("report"):
        from regomi._report.drift import render
    return Page(render(found, found._sketches, names))


@explained
def compare(
    a: Any,
    b: Any,
    *,
    target: Any = None,
    groups: Any = None,
    weights: Any = None,
    base: float | None = None,
    nan_policy: NanPolicy = "auto",
    rng: Seed = 0,
    workers: int = -1,
    progress: bool | Report = False,
) -> Comparison:
    """Whether two tables have the same distribution, and where they differ.

    It measures what a row says about which table it is from, as if both were of one size. That is
    the Jensen-Shannon divergence H((P + Q) / 2) - (H(P) + H(Q)) / 2. The p-value joins tests of
    each column, of pairs, of small changes in many columns, and of local changes at every scale.
    How a number was stored, as float32, float64, a decimal or text, makes no difference.

    Parameters
    ----------
    a, b
        Arrays or data frames with the same columns, which frames may have in any order.
    target
        The name of a column of both tables, or its values for `a` and for `b`, as a pair. The other
        columns are then features, and are compared without it. `relation` says whether it follows
        them in the same way in both.
    groups
        The name of a column of both tables, or a label for each row of `a` and for each of `b`, as
        a pair. Rows of one group are not independent evidence. Equal labels are one group.
    weights
        Sampling weights, as a column's name or as a pair. The tables' populations are then
        compared. Each table's weights may have a scale of their own.
    nan_policy
        "auto" and "value" make a gap a value of its own, so that a change in the share of gaps
        shows. "omit" leaves out every row with a gap, and "raise" refuses gaps. Only "value" keeps
        a row that lacks the target in the `relation`.

    Returns
    -------
    A `Comparison`, with `info`, `score`, `pvalue`, `columns`, `selected`, `gains` and `relation`.
    Its `html` and `save(path)` give a page, which a notebook shows.

    Examples
    --------
    >>> import numpy as np, regomi
    >>> a, b = np.random.default_rng(0).normal(size=(2, 2_000, 10))
    >>> b[:, 4] = 0.6 * b[:, 2] + 0.8 * b[:, 4]  # each column alone is as it was
    >>> found = regomi.compare(a, b)
    >>> found.pvalue < 0.001, sorted(found.selected)
    (True, [2, 4])
    """
    options = checked(locals())
    if options.nan_policy == "propagate":
        raise ValueError("compare takes nan_policy 'auto', 'value', 'omit' or 'raise'")
    others = {"target": target, "groups": groups, "weights": weights}
    table, first, beside, weights = _as_one(a, b, others)
    y, labels = (one_column(beside[key]) if key in beside else [] for key in ("target", "groups"))
    with reporting(progress, "steps") as report:
        question, runner = Question(table.columns(), y, [], labels, weights), options.runner(report)
        found = _core.compare(question, first, FALSE_DISCOVERIES, options, runner)

    def in_unit(nats: Any) -> Any:
        return options.in_unit(np.array(nats)[..., None])

    (info, score, pvalues), adjusted = np.transpose(found.columns), np.array(found.adjusted)
    names, order = table.names(), np.lexsort((pvalues, -score))
    columns = {"column": names, "info": in_unit(info), "score": score}
    columns |= {"pvalue": pvalues, "adjusted": adjusted}
    is_changed = adjusted <= FALSE_DISCOVERIES
    is_joint = ~is_changed[found.places] | (found.gains > _JOINT * info[found.places] + _FAINT)
    selected = dict(zip(found.places, is_joint.tolist(), strict=True))
    changed, relation = order[is_changed[order]].tolist(), found.relation
    return Comparison(
        info=in_unit(found.whole[0]),
        score=found.whole[1],
        pvalue=found.whole[2],
        columns=table.like_rows({name: values[order] for name, values in columns.items()}),
        selected=names[found.places].tolist(),
        unit=options.unit,
        gains=in_unit(found.gains),
        relation=Relation(in_unit(relation[0]), relation[2]) if relation else None,
        _sketches=sketches(table, first, changed, selected, beside.get("target"), weights),
    )


def _as_one(a: Any, b: Any, others: dict[str, Any]) -> tuple[Sample, int, dict[str, Sample], Any]:
    """Both tables as one, the rows of the first, those of the `others` that were passed, and the
    weights, if those are unequal."""
    others = {key: value for key, value in others.items() if value is not None}
    paired = {key for key, own in others.items() if isinstance(own, tuple | list) and len(own) == 2}
    sides, weights = [], []
    for at, (name, data) in enumerate({"a": a, "b": b}.items()):
        own = {key: value[at] if key in paired else value for key, value in others.items()}
        found = by_name({name: data, **own}, SET_LIMIT)
        side = {"table": read(found[name], name, SET_LIMIT)}
        for key, value in own.items():
            if key not in paired and found[key] is value:
                raise TypeError(f"{key} must be a column's name, or a pair: its values in a and b")
            side[key] = read(found[key], key)
            if (rows := side[key].rows) != side["table"].rows:
                verb = "have" if key.endswith("s") else "has"
                raise ValueError(
                    f"{name} has {side['table'].rows} rows, but its {key} {verb} {rows}"
                )
        weighing = side.pop("weights", Sample("weights", [], 0))
        kept, scaled = weighed([*side.values(), weighing])
        sides.append(dict(zip(side, kept, strict=True)))
        weights.append(np.ones(kept[0].rows, np.float32) if scaled is None else scaled)
    first, second = sides
    table, beside = stacked(first["table"], second["table"]), {}
    for key in first.keys() - {"table"}:
        both = stacked(first[key], replace(second[key], labels=None), exact=key == "groups")
        beside[key] = replace(both, labels=[key] if both.labels is None else both.labels)
    joined = np.concatenate(weights)
    return table, first["table"].rows, beside, None if (joined == 1).all() else joined
