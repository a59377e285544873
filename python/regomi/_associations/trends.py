"""Names the form of a dependence between ordered columns, from the table of their quantile bins.

Each column's mean rank in the other's bins is split into a monotone part and the rest, as shares of
its variance (Pearson's correlation ratio, less what chance gives). The same ratio for the squared
distance from the middle rank measures a change in spread. Every function takes a stack of tables.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.options import Floats

BINS = 32
# A monotone part must be this many times the rest. A parabola over [-1/2, 1] then counts as curved.
_MOSTLY = 6
# In a law with one hump, no stretch of rows is thinner than one on each side of it. This factor is
# two standard errors of that ratio at 2,000 rows.
_HOLLOW = 1.3


class _Response(NamedTuple):
    """How one column's ranks change along the other's bins."""

    monotone: Floats
    bend: Floats
    spread: Floats
    widths: Floats
    """The mean score for spread in each bin."""


def trends(tables: Floats, x_values: Floats, y_values: Floats) -> NDArray[Any]:
    """Rising, falling, spread or curved, for tables of counts and a typical value in each bin."""
    rows = np.maximum(tables.sum(axis=(1, 2)), 1)
    joint = tables / rows[:, None, None]
    x, y = _scores(joint.sum(axis=2)), _scores(joint.sum(axis=1))
    moments = np.einsum("tik,tik->tk", x, _sums(joint, y))
    sign = np.where(moments[:, 0] < 0, -1, 1)
    sides = [(joint, y, y_values), (joint.swapaxes(1, 2), x, x_values)]
    responses = [_response(table, scores, sign, rows) for table, scores, _ in sides]
    monotone = np.maximum(*(response.monotone for response in responses))
    bend = np.maximum(*(response.bend for response in responses))
    # A Gaussian pair's spreads go together too, but by the square of its correlation.
    is_monotone = (monotone > _MOSTLY * bend) & (monotone > moments[:, 1] ** 2 / 2)
    names = np.where(is_monotone, np.where(sign > 0, "rising", "falling"), "curved").astype(object)
    for (table, _, values), own, other in zip(sides, responses, responses[::-1], strict=True):
        # A change in one column's spread shows as a bend or a spread in the other, of a like size.
        is_level = own.spread > 2 * (own.monotone + own.bend)
        is_main = 2 * own.spread > np.maximum(other.monotone + other.bend, other.spread)
        for at in np.flatnonzero(~is_monotone & is_level & is_main):
            if not _is_hollow(table[at], own.widths[at], values[at]):
                names[at] = "spread"
    return names


def _scores(shares: Floats) -> Floats:
    """Orthonormal polynomials of the first and second degree in each bin's mid-rank."""

    def mean(values: Floats) -> Any:
        return (shares * values).sum(axis=1, keepdims=True)

    def scaled(values: Floats) -> Any:
        variance = mean(values**2)
        return values / np.sqrt(np.where(variance > 1e-12, variance, np.inf))

    linear = scaled(shares.cumsum(axis=1) - shares / 2 - 0.5)
    square = scaled(linear**2 - mean(linear**2) - linear * mean(linear**3))
    return np.stack([linear, square], axis=2)


def _sums(joint: Floats, scores: Floats) -> Floats:
    # Short of memory, the BLAS behind `@` would end the process.
    return np.stack([np.einsum("tij,tj->ti", joint, scores[:, :, k].copy()) for k in (0, 1)], 2)


def _response(joint: Floats, scores: Floats, sign: NDArray[Any], rows: Floats) -> _Response:
    shares = joint.sum(axis=2)
    is_filled = shares > 0
    means = _sums(joint, scores) / np.where(is_filled, shares, 1)[:, :, None]
    centres, widths = means[:, :, 0] * sign[:, None], means[:, :, 1]
    rest = (shares * (centres - _isotonic(centres, shares)) ** 2).sum(axis=1)
    whole, bins = (shares * centres**2).sum(axis=1), is_filled.sum(axis=1)
    # A chi-square's mean, and two of its standard deviations.
    chance = (bins - 1 + 2 * np.sqrt(2 * np.maximum(bins - 1, 0))) / rows
    bend = np.maximum(rest - chance, 0)
    # A faint trend shows against one degree of freedom, where it would not against them all.
    trend = 12 * (shares * centres * (shares.cumsum(axis=1) - shares / 2)).sum(axis=1) ** 2
    monotone = np.maximum(whole - chance - bend, np.where(trend * rows > 4, trend, 0))
    return _Response(monotone, bend, (shares * widths**2).sum(axis=1) - chance, widths)


def _isotonic(values: Floats, weights: Floats) -> Floats:
    """The rising curve of least squares, by the max-min formula."""
    fitted = np.full(values.T.shape, -np.inf)
    sums, sizes = (
        np.ascontiguousarray(each.T).cumsum(axis=0) for each in (values * weights, weights)
    )
    for start in range(BINS):
        before = (sums[start - 1], sizes[start - 1]) if start else (0, 0)
        means = (sums[start:] - before[0]) / np.maximum(sizes[start:] - before[1], 1e-12)
        np.maximum(fitted[start:], np.minimum.accumulate(means[::-1])[::-1], out=fitted[start:])
    return fitted.T


def _is_hollow(joint: Floats, widths: Floats, values: Floats) -> bool:
    """Whether the widest quarter of the rows fall into two humps, as on a parabola or a ring.

    Ranks alone can't tell those from a funnel.
    """
    order = np.argsort(-widths)
    shares = joint.sum(axis=1)[order]
    law = joint[order[shares.cumsum() - shares < 0.25]].sum(axis=0)
    is_seen = joint.sum(axis=0) > 0
    middles = (law.cumsum() - law / 2) / law.sum()
    ends = np.interp(np.linspace(0.05, 0.95, 6), middles[is_seen], values[is_seen])
    spans = np.diff(ends).tolist()
    return any(spans[at] > _HOLLOW * max(min(spans[:at]), min(spans[at + 1 :])) for at in (1, 2, 3))
