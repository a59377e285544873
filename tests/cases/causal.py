"""Tables drawn from known directed acyclic graphs. Each function gives the table and its edges."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

Edges = set[tuple[int, int]]
Draw = Callable[[Generator, int, int], tuple[Any, Edges]]

_SHAPES = [lambda x: x, lambda x: np.tanh(2 * x), np.square, np.abs, lambda x: np.sin(2 * x)]


def _parents(rng: Generator, nodes: int) -> list[Any]:
    """Each node has 2.5 neighbours on average, and at most 3 parents."""
    drawn = (np.flatnonzero(rng.random(node) < 2.5 / (nodes - 1)) for node in range(nodes))
    return [rng.permutation(parents)[:3] for parents in drawn]


def _edges(parents: list[Any]) -> Edges:
    return {(int(parent), node) for node, own in enumerate(parents) for parent in own}


def nonlinear(rng: Generator, nodes: int, n: int) -> tuple[Any, Edges]:
    """A node is normal noise, plus for each parent a line, a step, a parabola, a V or a wave, with
    half to all of the noise's deviation."""
    parents, table = _parents(rng, nodes), rng.normal(size=(nodes, n))
    for node, own in enumerate(parents):
        for parent in own:
            effect = _SHAPES[rng.integers(len(_SHAPES))](table[parent])
            table[node] += rng.choice([-1, 1]) * rng.uniform(0.5, 1) * effect / effect.std()
        table[node] = (table[node] - table[node].mean()) / table[node].std()
    return table.T, _edges(parents)


def _additive(
    shapes: list[Any], slopes: tuple[float, float], noise: Callable[[Generator, int], Any]
) -> Draw:
    """A node is its noise, plus a shape of each parent with a slope in this range."""

    def draw(rng: Generator, nodes: int, n: int) -> tuple[Any, Edges]:
        parents, table = _parents(rng, nodes), np.zeros((nodes, n))
        for node, own in enumerate(parents):
            for parent in own:
                shape = shapes[rng.integers(len(shapes))]
                table[node] += rng.choice([-1, 1]) * rng.uniform(*slopes) * shape(table[parent])
            table[node] += noise(rng, n)
        return table.T, _edges(parents)

    return draw


def _standard(shape: Any) -> Any:
    return lambda x: stats.zscore(shape(stats.zscore(x)))


def _mixed(rng: Generator, nodes: int, n: int) -> tuple[Any, Edges]:
    """A node is a number, a flag, a count or a rating of its parents' sum and its noise."""
    kinds = [
        lambda x: x,
        lambda x: x > 0.5,
        lambda x: rng.poisson(np.exp(0.5 + x.clip(-4, 4) / 2)),
        lambda x: x.round().clip(-2, 2),
    ]
    parents, table = _parents(rng, nodes), rng.normal(size=(nodes, n))
    for node, own in enumerate(parents):
        slopes = rng.choice([-1, 1], len(own)) * rng.uniform(0.5, 1.2, len(own))
        table[node] = stats.zscore(1.0 * kinds[rng.integers(4)](table[node] + slopes @ table[own]))
    return table.T, _edges(parents)


def _normal(rng: Generator, n: int) -> Any:
    return rng.normal(size=n)


_KINKS = [np.abs, lambda x: x.clip(min=0), lambda x: np.tanh(2 * x), lambda x: x.clip(-0.5, 1)]
NETWORKS: dict[str, Draw] = {
    "straight, slopes near 1": _additive([np.positive], (0.6, 1.4), _normal),
    "straight, slopes of 2 to 8": _additive([np.positive], (2, 8), _normal),
    "heavy-tailed noise": _additive([np.positive], (0.6, 1.4), lambda rng, n: rng.standard_t(3, n)),
    "kinked and saturating, little noise": _additive(list(map(_standard, _KINKS)), (2, 4), _normal),
    "mixed types": _mixed,
    "lines, steps, folds and waves": nonlinear,
}


def discrete(rng: Generator, nodes: int, n: int) -> tuple[Any, Edges]:
    """A node has 2 to 4 codes, whose chances are drawn anew for each state of its parents."""
    parents, levels = _parents(rng, nodes), rng.integers(2, 5, nodes)
    table = np.zeros((nodes, n), int)
    for node, own in enumerate(parents):
        chances = rng.dirichlet(np.ones(levels[node]), tuple(levels[own]))[tuple(table[own])]
        table[node] = (rng.random((n, 1)) > chances.cumsum(axis=-1)).sum(axis=1)
    return table.T, _edges(parents)


FARM = {("rain", "crop"), ("soil", "crop"), ("crop", "price"), ("price", "sold")}


def farm(rng: Generator, n: int) -> dict[str, Any]:
    """Numbers, labels and a flag, with the edges of `FARM`. Its collider orients all of them."""
    rain, a, b = rng.normal(size=(3, n))
    soil = rng.choice(["clay", "loam", "sand"], n)
    crop = 2 * np.cos(1.5 * rain) + 2 * (soil == "loam") + a
    price = np.exp(b / 2 - crop / 3)
    sold = price * rng.exponential(size=n) < 0.5
    return {"rain": rain, "soil": soil, "crop": crop, "price": price, "sold": sold}
