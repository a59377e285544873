"""Tables whose Shapley values and unique parts, or whose interactions, are known."""

from math import comb

import numpy as np
from scipy.special import entr, expit, ndtr


def shapley(worths):
    """The exact values of a game, whose worths are listed by the bits of each coalition."""
    count, every = len(worths).bit_length() - 1, np.arange(len(worths))
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    values = []
    for player in range(count):
        without = every[every >> player & 1 == 0]
        sizes = (without[:, None] >> np.arange(count) & 1).sum(axis=1)
        values.append(weights[sizes] @ (worths[without | 1 << player] - worths[without]))
    return np.array(values)


def _solved(worths, idle=0):
    """Each player's Shapley value and unique part, and then zeros for the idle columns."""
    shares, full = shapley(worths), len(worths) - 1
    uniques = worths[full] - worths[full ^ 1 << np.arange(len(shares))]
    return np.pad([shares, uniques], [(0, 0), (0, idle)])


def _entropy(chance):
    return entr(chance) + entr(1 - chance)


def gaussian(rng, rows, columns, causes, idle=0, *, is_class=False):
    """Correlated columns, of which some explain 3/4 of a number, and then independent ones.

    The target is that number, or its sign.
    """
    loadings = rng.normal(size=(columns, 3)) * rng.random((columns, 1))
    covariance = loadings @ loadings.T + 0.6 * np.eye(columns)
    slopes = np.r_[rng.normal(size=causes), np.zeros(columns - causes)]
    slopes *= np.sqrt(0.75 / (slopes @ covariance @ slopes))
    shared, r2 = covariance @ slopes, np.zeros(2**columns)
    for bits in range(1, 2**columns):
        own = np.flatnonzero(bits >> np.arange(columns) & 1)
        r2[bits] = shared[own] @ np.linalg.solve(covariance[np.ix_(own, own)], shared[own])
    X = rng.multivariate_normal(np.zeros(columns), covariance, rows)
    y, worths = X @ slopes + rng.normal(size=rows) / 2, -np.log1p(-r2) / 2
    if is_class:
        points, weights = np.polynomial.hermite_e.hermegauss(60)
        chances = ndtr(np.outer(np.sqrt(r2 / (1 - r2)), points))
        y, worths = y > 0, -_entropy(chances) @ weights / weights.sum()
    return np.c_[X, rng.normal(size=(rows, idle))], y, *_solved(worths, idle)


def coins(rng, rows, rule, columns=6, flips=0.1):
    """Fair coins, and a rule of them whose answer is sometimes flipped."""
    cells = np.indices([2] * columns)
    chance, worths = np.where(rule(*cells), 1 - flips, flips), np.zeros(2**columns)
    for bits in range(2**columns):
        known = chance.mean(tuple(at for at in range(columns) if not bits >> at & 1))
        worths[bits] = -np.mean(_entropy(known))
    X = rng.integers(2, size=(rows, columns))
    return X, rng.random(rows) < chance[tuple(X.T)], *_solved(worths)


RULES = {
    "a xor b": lambda a, b, *_: a ^ b,
    "a xor b xor c": lambda a, b, c, *_: a ^ b ^ c,
    "a and (b or c)": lambda a, b, c, *_: a & (b | c),
    "(a and b) or (c xor d)": lambda a, b, c, d, *_: (a & b) | (c ^ d),
    "a chooses b or c": lambda a, b, c, *_: np.where(a, b, c),
    "most of five": lambda *coins: sum(coins[:5]) > 2,
}


def _chain(rng, rows, columns, correlation):
    X = rng.normal(size=(columns, rows))
    for at in range(1, columns):
        X[at] = correlation * X[at - 1] + np.sqrt(1 - correlation**2) * X[at]
    return X


def _curved(x):
    return np.sin(2 * x[0]) + x[1] ** 2 / 2 + np.abs(x[2]) + (x[3] > 0.4) - np.tanh(2 * x[4])


def _classes(rng, odds):
    return np.argmax(odds + rng.gumbel(size=np.shape(odds)), axis=0).astype(str)


def additive(rng, name, rows, columns=8):
    """A table with no interaction."""
    correlation, features, law = ADDITIVE[name]
    x = features(_chain(rng, rows, columns, correlation))
    return x.T, law(x, rng.normal(size=rows), rng)


# The correlation of neighbouring columns, a map of them, and the target.
ADDITIVE = {
    "a + b": (0, np.array, lambda x, e, rng: x[0] + x[1] + e),
    "exp(a + b)": (0.5, np.array, lambda x, e, rng: np.exp(x[0] + x[1] + e / 2)),
    "a sum of skewed columns": (0.3, np.exp, lambda x, e, rng: x[:3].sum(axis=0) + e / 2),
    "a sum of very skewed columns": (0.4, np.exp, lambda x, e, rng: x[0] ** 2 + x[1] ** 2 + e / 3),
    "curves of correlated columns": (0.8, np.array, lambda x, e, rng: _curved(x) + e / 2),
    "a product, with proportional noise": (0, np.exp, lambda x, e, rng: x[0] * x[1] * np.exp(e)),
    "heavy-tailed noise": (0.5, np.array, lambda x, e, rng: _curved(x) + rng.standard_t(2, len(e))),
    "skewed noise": (0.3, np.array, lambda x, e, rng: x[:3].sum(axis=0) + np.exp(e)),
    "hardly any noise": (0.5, np.array, lambda x, e, rng: _curved(x) + e / 50),
    "a floor at 0": (0.3, np.array, lambda x, e, rng: np.maximum(x[0] + x[1] + e, 0)),
    "a logit": (0.5, np.array, lambda x, e, rng: rng.random(len(e)) < expit(2 * _curved(x) - 3)),
    "a probit of coins": (0.3, np.sign, lambda x, e, rng: x[:4].sum(axis=0) / 2 + e > 1),
    "three classes": (0.3, np.array, lambda x, e, rng: _classes(rng, 2 * x[:3])),
}

PLANTED = {
    "products": lambda a, b: a * b,
    "thresholds": lambda a, b: 2.5 * ((a > 0.3) & (b > -0.2)),
    "exclusive ors": lambda a, b: 2.0 * ((a > 0) ^ (b > 0)),
}


def planted(rng, name, rows, columns=100, strengths=(0.5, 0.3, 0.2, 0.15, 0.1)):
    """Curved effects, and pairs that act together so strongly, among correlated columns."""
    X = _chain(rng, rows, columns, 0.5)
    places = rng.permutation(columns)
    pairs = places[3 : 3 + 2 * len(strengths)].reshape(-1, 2)
    y = _curved(X[places]) + rng.normal(size=rows)
    for strength, (a, b) in zip(strengths, pairs, strict=True):
        y += strength * PLANTED[name](X[a], X[b])
    return X.T, y, {tuple(sorted(pair)) for pair in pairs.tolist()}
