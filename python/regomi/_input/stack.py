"""Two tables as one, with their columns matched by name or by position."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Source
from regomi._input.samples import Sample
from regomi._input.storage import alike

_LISTED = 5


def stacked(a: Sample, b: Sample, *, exact: bool = False) -> Sample:
    """The rows of `a`, and then those of `b`. Unless `exact`, storage makes no difference."""
    pairs = zip(a.sources, _matched(a, b).sources, strict=True)
    sources = [_joined(*pair, exact=exact) for pair in pairs]
    return replace(a, sources=sources, rows=a.rows + b.rows, index=None)


def _matched(a: Sample, b: Sample) -> Sample:
    if a.labels is None or b.labels is None:
        if len(a.sources) != len(b.sources):
            raise ValueError(f"a has {len(a.sources)} columns, but b has {len(b.sources)}")
        return b
    own, other = list(a.labels), list(b.labels)
    if own == other:
        return b
    for table, names, others in (a, own, other), (b, other, own):
        if extra := list(Counter(names) - Counter(set(others))):
            listed = ", ".join(map(repr, extra[:_LISTED])) + " and others" * (len(extra) > _LISTED)
            raise ValueError(
                f"a and b must have the same columns, but {table.name} has {listed} in excess"
            )
    places = {name: at for at, name in enumerate(other)}
    return b.only([places[name] for name in own])


def _joined(a: Source, b: Source, *, exact: bool) -> Source:
    a, b = (Source(s.name, s.sparse.dense()) if s.sparse else s for s in (a, b))
    columns = [source.column() for source in (a, b)]
    masks = [~column.gaps() for column in columns]
    values = [
        source.plain()[mask if source.present is None else mask[source.present]]
        for source, mask in zip((a, b), masks, strict=True)
    ]
    name, present = a.name.removesuffix(" of a"), np.concatenate(masks)
    if a.categories and b.categories and not (a.unordered or b.unordered):
        codes = np.concatenate([a.values, b.values])
        named = set(zip(codes.tolist(), _together(values).tolist(), strict=True))
        if len(named) == len(dict(named)) == len({label for _, label in named}):
            return Source(name, codes, present, categories=True)
    kinds = [_kind(part) for part in values if len(part)]
    if len(set(kinds)) > 1:
        parsed = [Source(name, part).parsed().values for part in values]
        if exact or {_kind(part) for part in parsed} != {"numbers"}:
            raise TypeError(f"{name} holds {kinds[0]} in a, but {kinds[1]} in b")
        return Source(name, _together(alike(*parsed)), present)
    unordered = any(c.nominal and len(part) for c, part in zip(columns, values, strict=True))
    values = values if exact or unordered else alike(*values)
    return Source(name, _together(values), present, unordered=unordered)


def _kind(values: NDArray[Any]) -> str:
    if values.dtype.kind in "mM":
        return "dates or durations"
    first = Source("", values[:1])
    if first.column().nominal:
        return "labels"
    try:
        first.numbers()
    except TypeError:
        return "dates or durations"
    return "numbers"


def _together(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """One array, of objects wherever a common type would round."""
    parts = [part for part in parts if len(part)] or parts[:1]
    kinds = {part.dtype.kind for part in parts}
    is_exact = kinds <= set("biuf") and all(
        np.abs(p, dtype=float).max() < 2**53 for p in parts if len(p)
    )
    if len(kinds) == 1 or is_exact:
        return np.concatenate(parts)
    return np.fromiter((value for part in parts for value in part), object)
