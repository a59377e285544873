"""Conditional laws drawn from a grammar, each with its true I(x; y | z).

x and y each follow an effect of z, with a noise of their own, and the two noises may be linked. A
law takes one choice from each table below, so there are too many for a special case to pay. Law
number i is always the same. Those from `families.HELD_OUT` on are for reporting.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats
from scipy.special import ndtr, ndtri

from cases import families, real
from cases.case import Array

Effect = Callable[[Array], Array]


def _mixed(rng: Generator, n: int, width: int) -> Array:
    kinds = rng.normal(size=(width, n)), rng.poisson(2, (width, n)), rng.random((width, n)) < 0.3
    return np.column_stack([kinds[at % 3][at] for at in range(width)])


def _diamonds(rng: Generator, n: int, width: int) -> Array:
    table = _distinct_diamonds()
    return table[rng.choice(len(table), n, replace=False), :width]


@cache
def _distinct_diamonds() -> Array:
    numbers = real.rdataset("ggplot2", "diamonds").select_dtypes("number")
    return numbers.drop_duplicates().to_numpy(float)


COVARIATES: dict[str, Callable[[Generator, int, int], Array]] = {
    "normal": lambda rng, n, width: rng.normal(size=(n, width)),
    "correlated": lambda rng, n, width: rng.normal(size=(n, width)) + rng.normal(size=(n, 1)),
    "heavy": lambda rng, n, width: rng.standard_t(3, (n, width)),
    "skewed": lambda rng, n, width: rng.lognormal(size=(n, width)),
    "mixed": _mixed,
    "diamonds": _diamonds,
}


def _linear(rng: Generator, width: int) -> Effect:
    slopes = rng.choice([-1, 1], width) * rng.uniform(0.5, 1.5, width)
    return lambda z: z @ slopes


def _curves(rng: Generator, width: int) -> Effect:
    speeds, phases = rng.uniform(0.7, 2, width), rng.uniform(0, 6, width)
    sizes = rng.normal(size=width)
    return lambda z: np.sin(speeds * z + phases) @ sizes


def _products(rng: Generator, width: int) -> Effect:
    line, pair = _linear(rng, width), rng.integers(width, size=2)
    return lambda z: line(z) / width**0.5 + 3 * np.tanh(z[:, pair]).prod(axis=1)


def _rules(rng: Generator, width: int) -> Effect:
    pairs, cuts = rng.integers(width, size=(5, 2)), 0.4 * rng.normal(size=(5, 2))
    sizes = rng.normal(size=5)
    return lambda z: (z[:, pairs] > cuts).all(axis=2) @ sizes + 0.1 * np.tanh(z[:, 0])


def _network(rng: Generator, width: int) -> Effect:
    signal = families.network(rng, width)
    return lambda z: signal(z.T)


# Each with the sizes that it may have, in units of the noise.
EFFECTS = {
    "linear": (_linear, (0.5, 1, 2, 5, 50)),
    "curves": (_curves, (0.5, 1, 2, 4)),
    "products": (_products, (0.5, 1, 2)),
    "rules": (_rules, (0.5, 1, 2)),
    "network": (_network, (0.5, 1, 2)),
}
# The correlation of the two sides' effects.
SHARED = {"same": 1.0, "partly": 0.6, "different": 0.0}


def _rating(effect: Array, size: float, noise: Array) -> Array:
    return np.clip(np.round(min(size, 2) * effect + noise), -2, 2)


def _counts(effect: Array, _: float, noise: Array) -> Array:
    return stats.poisson.ppf(ndtr(noise.clip(-6, 6)), np.exp(effect.clip(-3, 2.5)))


# A column from its effect, the effect's size, and standard normal noise. For one effect, each takes
# a value over a single stretch of the noise.
OUTPUTS: dict[str, Callable[[Array, float, Array], Array]] = {
    "plain": lambda effect, size, noise: size * effect + noise,
    "heavy": lambda effect, size, noise: size * effect + stats.t.ppf(ndtr(noise), 3) / 1.2,
    "skewed": lambda effect, size, noise: size * effect - np.log(ndtr(-noise)),
    "spread": lambda effect, size, noise: size * effect + noise * np.exp(0.6 * np.tanh(effect)),
    "exp": lambda effect, size, noise: np.exp((size * effect + noise) / np.hypot(size, 1)),
    "zeros": lambda effect, size, noise: np.maximum(size * effect + noise, 0),
    "binary": lambda effect, size, noise: 1.0 * (min(size, 2) * effect + noise > 0.8),
    "rating": _rating,
    "labels": _rating,
    "counts": _counts,
    "wrapped": lambda effect, size, noise: (min(size, 2) * effect / 4 + ndtr(noise) / 2) % 1,
    "no noise": lambda effect, _, noise: effect + 0 * noise,
}
# The standard normal that y's noise follows, from x's noise and the sign of z's first column.
LINKS: dict[str, Callable[[Array, Any], Array]] = {
    "line": lambda noise, _: noise,
    "fold": lambda noise, _: ndtri(abs(2 * ndtr(noise) - 1).clip(1e-9, 1 - 1e-9)),
    "turns": lambda noise, sign: noise * sign,
}
# "identifier" adds a column of labels to z, with an effect on both sides. "groups" have noises that
# correlate by a half. "gaps" are in a fifth of x. A "set" is x and two columns that add nothing.
LAYOUTS = "plain", "identifier", "groups", "gaps", "set"
FACTORS = "covariates", "effect", "shared", "x", "y", "link", "layout", "columns", "rows"

_CLUSTER = 5


class Law:
    def __init__(self, number: int) -> None:
        self.number, rng = number, np.random.default_rng([17, number])

        def pick(choices: Any, otherwise: float = 1) -> Any:
            """The first choice, or `otherwise` any."""
            return list(choices)[rng.integers(len(choices)) * (rng.random() < otherwise)]

        self.covariates, self.effect, self.shared = pick(COVARIATES), pick(EFFECTS), pick(SHARED)
        self.x, self.y = pick(OUTPUTS, 0.8), pick(OUTPUTS, 0.8)
        self.link, self.layout = pick(LINKS, 0.5), pick(LAYOUTS, 0.6)
        self.columns, self.rows = pick((1, 2, 3, 4, 6)), pick((400, 1000, 3000))
        make, sizes = EFFECTS[self.effect]
        self.size, self._functions = pick(sizes), [make(rng, self.columns) for _ in "xy"]
        self._usual = COVARIATES[self.covariates](rng, 4000, self.columns)

    def sample(self, rho: float, seed: int = 0) -> dict[str, Any]:
        """The arguments of `mutual_info`, where the noises correlate by `rho` along the link."""
        rng, n = np.random.default_rng([18, self.number, seed]), self.rows
        z, clusters = COVARIATES[self.covariates](rng, n, self.columns), np.arange(n) // _CLUSTER
        noises, by_cluster = rng.normal(size=(2, n)), rng.normal(size=(2, n))[:, clusters]
        first, other = (noises + by_cluster) / 2**0.5 if self.layout == "groups" else noises
        second = rho * LINKS[self.link](first, self._signs(z)) + (1 - rho**2) ** 0.5 * other
        effects = self._effects(z, by_cluster[0])
        x, y = map(self._column, (self.x, self.y), effects, (first, second))
        arguments = {"x": x, "y": y, "given": pd.DataFrame(z)}
        if self.layout == "identifier":
            arguments["given"]["identifier"] = clusters.astype(str)
        elif self.layout == "groups":
            arguments["groups"] = clusters
        elif self.layout == "gaps":
            arguments["x"] = x.where(rng.random(n) < 0.8)
        elif self.layout == "set":
            idle, follower = rng.normal(size=(2, n))
            arguments["x"] = pd.DataFrame({0: x, 1: idle, 2: effects[1] + follower})
        return arguments

    def information(self, rho: float, cells: int = 400) -> float:
        """The mean over z of the information in a fine table of the two noises, whose cells are
        merged where a column is level."""
        if rho == 0:
            return 0.0
        edges, z = np.linspace(0, 1, cells + 1), self._usual[:300]
        grid, tables = ndtri((edges[1:] + edges[:-1]) / 2), {}
        for sign in -1, 1:
            centres = rho * LINKS[self.link](grid, sign)[:, None]
            tables[sign] = np.diff(ndtr((ndtri(edges) - centres) / (1 - rho**2) ** 0.5)) / cells
        shifts = np.random.default_rng(0).normal(size=len(z))
        found = []
        for sign, *effects in zip(self._signs(z), *self._effects(z, shifts), strict=True):
            joint = tables[sign]
            for axis, (kind, effect) in enumerate(zip((self.x, self.y), effects, strict=True)):
                steps = np.diff(OUTPUTS[kind](effect, self.size, grid), prepend=-np.inf)
                joint = np.add.reduceat(joint, np.flatnonzero(steps), axis)
            apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
            found.append((joint * np.log(joint / apart + 1e-300)).sum())
        return max(float(np.mean(found)), 0.0)

    def _standard(self, z: Array) -> Array:
        return (z - self._usual.mean(axis=0)) / self._usual.std(axis=0)

    def _signs(self, z: Array) -> Array:
        return np.where(self._standard(z)[:, 0] > 0, 1, -1)

    def _effects(self, z: Array, shifts: Array) -> Array:
        def unit(function: Effect) -> Array:
            usual = function(self._standard(self._usual))
            return (function(self._standard(z)) - usual.mean()) / usual.std()

        (own, other), share = map(unit, self._functions), SHARED[self.shared]
        effects = np.array([own, share * own + (1 - share**2) ** 0.5 * other])
        return effects + shifts / max(self.size, 1) * (self.layout == "identifier")

    def _column(self, kind: str, effect: Array, noise: Array) -> pd.Series:
        values = pd.Series(OUTPUTS[kind](effect, self.size, noise))
        return values.map(dict(enumerate("caebd", -2))) if kind == "labels" else values
