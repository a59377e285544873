"""The tree of the strongest links, after Chow and Liu, laid out as lines with branches.

Each line goes on into its largest branch, so that no column is indented more than log2(d) times.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from regomi._report.pairs import Pair, Pairs
from regomi._show.variables import Variable

MOST_LINKS = 80


class Stop(NamedTuple):
    variable: Variable
    parent: Variable | None
    link: Pair | None
    branches: "list[list[Stop]]"


def links(pairs: Pairs) -> list[Pair]:
    """The maximum spanning forest of the real pairs, strongest first, by Kruskal's method."""
    rows, joined = pairs.rows, DisjointSet(range(len(pairs.variables)))
    # A plain score stands for what a Gaussian pair with that correlation shares.
    plain = -np.log1p(-(np.minimum(rows["plain_score"], 1 - 1e-9) ** 2)) / 2
    order = np.argsort(-np.fmin(pairs.nats, plain), kind="stable")
    found: list[Pair] = []
    for at in order[pairs.is_real[order]]:
        if len(found) < MOST_LINKS and joined.merge(rows["x"][at], rows["y"][at]):
            found.append(pairs.pair(at))
    return found


def forest(edges: list[Pair], root: Variable | None) -> list[list[Stop]]:
    """A line for each tree. One starts at `root`, and each other at its best linked column."""
    near: dict[Variable, dict[Variable, Pair]] = defaultdict(dict)
    for edge in edges:
        near[edge.x][edge.y] = near[edge.y][edge.x] = edge
    seen: set[Variable] = set()

    def line(variable: Variable, parent: Variable | None) -> list[Stop]:
        seen.add(variable)
        branches = [line(other, variable) for other in near[variable] if other is not parent]
        onward = max(reversed(branches), key=_size, default=[])
        rest = [branch for branch in branches if branch is not onward]
        return [Stop(variable, parent, near[variable][parent] if parent else None, rest), *onward]

    starts = sorted(near, key=lambda variable: (variable is not root, -len(near[variable])))
    return [line(start, None) for start in starts if start not in seen]


def _size(line: list[Stop]) -> int:
    return sum(1 + sum(map(_size, stop.branches)) for stop in line)
