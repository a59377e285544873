"""Sampling weights, checked and put on one scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from regomi._input.columns import Source
from regomi._input.samples import Sample

# The core takes cubes of weights in single precision.
_LEAST = 1e-10


def weighed(samples: Sequence[Sample]) -> tuple[list[Sample], NDArray[np.float32] | None]:
    """For paired arguments, of which the last holds the weights or nothing: the others without the
    rows whose weight is 0, and the weights of the rest."""
    *others, weights = samples
    if not weights.sources:
        return others, None
    if len(weights.sources) > 1:
        raise ValueError(f"weights must be one column, not {len(weights.sources)}")
    values = _checked(weights.sources[0])
    if not (kept := values > 0).all():
        others = [_where(sample, kept) for sample in others]
    return others, _scaled(values[kept])


def _where(sample: Sample, kept: NDArray[np.bool_]) -> Sample:
    index = None if sample.index is None else sample.index[kept]
    sources = [source.where(kept) for source in sample.sources]
    return replace(sample, sources=sources, rows=int(kept.sum()), index=index)


def _checked(source: Source) -> NDArray[np.float64]:
    """The weights as they were passed, once each is known to be finite and not below 0."""
    kind = source.values.dtype.kind
    if kind in "mM" or (kind != "b" and source.is_discrete()):
        raise TypeError(f"weights must be numbers, and {source.name} holds labels or times")
    # Large integers would be shifted.
    values = (
        source._replace(values=source.values.astype(float)) if kind in "iu" else source
    ).numbers()
    faults = {"missing": np.isnan(values), "infinite": np.isinf(values), "negative": values < 0}
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(f"weights: the weight of row {rows.argmax()}, from 0, is {fault}")
    if not values.any():
        raise ValueError("weights: all are zero, which leaves no rows")
    return values


def _scaled(weights: NDArray[np.float64]) -> NDArray[np.float32] | None:
    """Weights above 0, now with a mean of 1. None if they are all equal."""
    shares = weights / weights.max()
    values = np.maximum(shares / shares.mean(), _LEAST).astype(np.float32)
    return values if values.min() < values.max() else None
