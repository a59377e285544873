"""Samples that were drawn with unequal chances from laws with known answers, and their weights."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

# The chance of a row, from the quantiles of x, y and a third column, as a power of its range.
DESIGNS: dict[str, Callable] = {
    "by x": lambda x, y, z: x,
    "by y": lambda x, y, z: y,
    "by both": lambda x, y, z: 1 - abs(x - y),
    "by a third column": lambda x, y, z: z,
}


def surveyed(draw, design, size, rng, spread=100):
    """Rows of `draw(n, rng)`, which gives x, y and z, with the effective `size`; and their weights.

    The chances range from 1 to `spread`. A set's first column stands for it.
    """
    columns = draw(8 * spread * size // 10, rng)
    firsts = [np.reshape(own, (len(own), -1))[:, 0] for own in columns]
    chances = float(spread) ** (DESIGNS[design](*(rankdata(c) / len(c) for c in firsts)) - 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    weights = 1 / chances[rows]
    count = int(size * len(rows) * (weights @ weights) / weights.sum() ** 2)
    assert count <= len(rows)
    return [own[rows[:count]] for own in columns], weights[:count]


def _gaussian(rho, x=lambda a: a, y=lambda b: b):
    def draw(n, rng):
        z, own, noise = rng.normal(size=(3, n))
        a = (z + own) / 2**0.5
        return x(a), y(rho * a + (1 - rho**2) ** 0.5 * noise), z

    return draw


def _wrapped(n, rng):
    z, own = rng.normal(size=(2, n))
    x = ndtr((z + own) / 2**0.5)
    return x, (3 * x + rng.random(n) / 2) % 1, z


def _coins(n, rng):
    z, own = rng.normal(size=(2, n))
    x = z + own > 0
    return x, x ^ (rng.random(n) < 0.2), z


def _labelled(n, rng):
    z, own = rng.normal(size=(2, n))
    label = np.floor(4 * ndtr((z + own) / 2**0.5))
    return label, (label + 2 * rng.random(n)) % 4, z


def _sum(n, rng):
    x = rng.normal(size=(n, 4))
    return x, x[:, :3].sum(axis=1) + rng.normal(size=n), x[:, 3] + rng.normal(size=n)


def _common_cause(rho, effect):
    def draw(n, rng):
        z, a, b = rng.normal(size=(3, n))
        return effect(z) + a, effect(z) + rho * a + (1 - rho**2) ** 0.5 * b, z

    return draw


def _nats(rho):
    return -np.log1p(-(rho**2)) / 2


PAIRS = {
    "independent": (_gaussian(0), 0.0),
    "Gaussian, 0.3": (_gaussian(0.3), _nats(0.3)),
    "Gaussian, 0.8, skewed margins": (_gaussian(0.8, np.exp, np.sinh), _nats(0.8)),
    "wrapped stripes": (_wrapped, np.log(2)),
    "two coins": (_coins, np.log(2) + 0.2 * np.log(0.2) + 0.8 * np.log(0.8)),
    "a label and a number": (_labelled, np.log(2)),
}
SETS = {"a sum of three among four": (_sum, np.log(2))}
CONDITIONS = {
    "a straight cause, and no link": (_common_cause(0, lambda z: z), 0.0),
    "a straight cause": (_common_cause(0.6, lambda z: z), _nats(0.6)),
    "a curved cause": (_common_cause(0.6, lambda z: 2 * np.sin(2 * z)), _nats(0.6)),
}
