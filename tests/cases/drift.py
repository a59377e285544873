"""Pairs of tables that differ in a known way, or don't."""

import numpy as np


def four_clusters(rng, rows, deviation):
    """Gaussians at (±20, ±20), of which one has another deviation in the second table.

    It is the mixture of Biggs, Schrab and Gretton (MMD-FUSE, NeurIPS 2023), and is held out.
    """
    corners = rng.choice([-20, 20], size=(2, rows, 2))
    noise = rng.normal(size=(2, rows, 2))
    noise[1, (corners[1] < 0).all(axis=1)] *= deviation
    return corners + noise


def _first(b, values):
    return np.c_[values, b[:, values.shape[1] :]]


def _tails(rng, b):
    return _first(b, rng.standard_t(4, (len(b), 1 + b.shape[1] // 20)) / np.sqrt(2))


def _factor(rng, b):
    share = 0.15 / b.shape[1] ** 0.5 + 0.3 / b.shape[1]
    signs = rng.choice([-1, 1], b.shape[1])
    return np.sqrt(1 - share) * b + np.sqrt(share) * rng.normal(size=(len(b), 1)) * signs


def _cluster(rng, b):
    is_new = rng.random((len(b), 1)) < 0.05
    return np.where(is_new, rng.normal(size=b.shape[1]) + 0.2 * b, b)


# Changes to standard normal columns, of a size that a few hundred rows may or may not show.
CHANGES = {
    "one mean": lambda rng, b: _first(b, b[:, :1] + 0.3),
    "every mean": lambda rng, b: b + rng.choice([-0.2, 0.2], b.shape[1]) / b.shape[1] ** 0.25,
    "one spread": lambda rng, b: _first(b, b[:, :1] * 1.3),
    "every spread": lambda rng, b: b * np.exp(0.2 / b.shape[1] ** 0.5),
    "tails": _tails,
    "one correlation": lambda rng, b: _first(b, 0.4 * b[:, 1:2] + np.sqrt(0.84) * b[:, :1]),
    "every correlation": _factor,
    "a new cluster of 5%": _cluster,
}


def _sum(x):
    return x[:, 0] + x[:, 1] - x[:, 2]


# How a target follows five features.
RELATIONS = {
    "a sum": lambda rng, x: _sum(x) + rng.normal(size=len(x)),
    "curves and a product": lambda rng, x: (
        np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.5 * rng.normal(size=len(x))
    ),
    "a spread that grows": lambda rng, x: x[:, 2] + np.exp(x[:, 0] / 2) * rng.normal(size=len(x)),
    "yes or no": lambda rng, x: _sum(x) + rng.logistic(size=len(x)) > 1,
    "counts": lambda rng, x: rng.poisson(np.exp(_sum(x) / 2)),
}


def moved_features(rng, rows, shift):
    """Five features in two tables, of which the first two have moved by so many deviations."""
    a, b = rng.normal(size=(2, rows, 5))
    return a, b + shift * np.array([1, 1, 0, 0, 0])
