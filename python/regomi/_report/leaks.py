"""Features that by themselves tell more of a target than a measurement would."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._report.pairs import Pair
from regomi._report.restating import EXCEPTIONS, restatement
from regomi._show.text import percent
from regomi._show.variables import Variable

# A column all but fixes another if it tells this share of its entropy. For two classes and a
# Gaussian feature, that takes an AUC of 0.99 at even odds, and of 0.998 at a rate of 1%.
_FIXED = 0.8
# Among several classes, much of the entropy lies in distinctions that are easy.
_FIXED_OF_SEVERAL = 0.9
# A feature with this score leaves a seventh of an amount's spread, which measurements seldom do.
_TOO_GOOD = 0.99
STRONG = 0.9
"""From this score on, a pair is checked for restating."""
# A place of one class alone is listed if it holds this share of that class (more for a range, which
# may be a cluster's upper half),
_MUCH, _MUCH_IN_RANGE = 1 / 4, 1 / 3
# would so come about by chance less often than this,
_CHANCE = 1e-4
# and ends at a cliff: it holds so many times the class's rows that lie among its neighbours.
_CLIFF = 4
# Those are the nearest twentieth of the other class, and at least so many rows.
_NEAR, _FEWEST_NEAR = 0.05, 20
_MOST_NAMED = 3


def entropy_of(target: Variable, weights: NDArray[Any] | None) -> float:
    """In nats. An amount has no bound on what may be known of it, and gets NaN."""
    masses = np.bincount(target.levels, weights)[: len(target.counts)]
    shares = masses / masses.sum()
    return math.nan if target.has_many_values else float(-(shares * np.log(shares)).sum())


def why_leak(pair: Pair, explained: float) -> str | None:
    """`explained` is the share of the target's entropy that the feature tells, or NaN."""
    if not pair.shape:
        return None
    if pair.shape == "equal values":
        return "equals the target in many rows"
    if pair.score >= STRONG and (found := restatement(pair.x, pair.y)):
        return f"{found.verb} the target" if found.subject is pair.x else "fixes the target"
    if why := _why_one_sided(pair.x, pair.y):
        return why
    if pair.shape == "gaps":
        share = pair.x.known / len(pair.x.levels)
        entropy = -share * np.log(share) - (1 - share) * np.log1p(-share) if share < 1 else np.inf
        # The score of as many nats, which a yes or no can't lift to 1 against a number.
        is_fixed = pair.score >= min(np.sqrt(-np.expm1(-2 * _FIXED * entropy)), STRONG)
        if explained >= _FIXED or (math.isnan(explained) and is_fixed):
            return "gives the target away by where it is missing"
    if explained >= (_FIXED if pair.y.is_two_valued else _FIXED_OF_SEVERAL):
        return f"explains {percent(explained)} of the target's entropy by itself"
    if math.isnan(explained) and pair.score >= _TOO_GOOD:
        return f"scores {pair.score:.3f} by itself"
    return None


def _why_one_sided(x: Variable, y: Variable) -> str | None:
    """Whether some values of x hold much of the rarer of two classes, and none of the other."""
    if not y.is_two_valued:
        return None
    counts = [np.bincount(x.levels[y.levels == at], minlength=len(x.counts) + 1) for at in (0, 1)]
    for side in np.argsort(y.counts, kind="stable"):
        own, other, rate = counts[side], counts[1 - side], y.counts[side] / y.known
        # At about even odds, either class may be the event.
        if rate > 0.6:
            continue
        # So many rows of the class, and none of the other, are no chance in any of the levels.
        fewest = math.log(_CHANCE / len(own)) / math.log(rate)
        every = np.arange(len(own))
        places = [("is missing", every[-1:], _MUCH), ("is known", every[:-1], _MUCH)]
        if x.column.nominal:
            pure = np.flatnonzero(((own >= fewest) & (other <= EXCEPTIONS * own))[:-1])
            pure = pure[np.argsort(-own[pure], kind="stable")]
            texts = [*map(x.text, pure[:_MOST_NAMED]), *["others"] * (len(pure) > _MOST_NAMED)]
            places.append((f"is {' or '.join(texts)}", pure, _MUCH))
        elif len(run := _pure_range(own[:-1], other[:-1])):
            places.append((f"is {x.span(run[0], run[-1])}", run, _MUCH_IN_RANGE))
        for text, levels, much in places:
            held, strays = own[levels].sum(), other[levels].sum()
            if held >= max(much * y.counts[side], fewest) and strays <= EXCEPTIONS * held:
                return (
                    f"{text} in {percent(held / y.counts[side])} of the rows with {y.name} = "
                    f"{y.text(side)}, and in {strays or 'none'} of the "
                    f"{y.counts[1 - side]:,} others"
                )
    return None


def _pure_range(own: NDArray[Any], other: NDArray[Any]) -> NDArray[np.intp]:
    """The run of levels with the most rows of one class alone, if it ends at a cliff.

    The far tail of any good feature is of one class too, but the other thins out towards it.
    """
    sums = np.append(0, (own - other / EXCEPTIONS).cumsum())
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    start = stop - int(sums[stop::-1].argmin())
    near, beside = max(_NEAR * other.sum(), _FEWEST_NEAR), 0.0
    for side in np.arange(start)[::-1], np.arange(stop, len(own)):
        others, owns = (np.append(0, each[side].cumsum()) for each in (other, own))
        beside = max(beside, float(np.interp(near, others, owns)))
    return np.arange(start, stop if own[start:stop].sum() >= _CLIFF * (beside + 1) else start)
