"""The public benchmark "Beyond Normal" (Czyż and others, NeurIPS 2023).

regomi was designed with its 40 tasks in view, and most of them have a Gaussian copula, which suits
it. The 13 mixtures of its second version were never tuned on.
KSG is the usual estimator, with k = 3. The first run installs the
benchmark's package in a cache.
"""

from collections.abc import Callable, Iterator

import numpy as np

import regomi
from accuracy._ksg import ksg
from cases import beyond_normal
from common import print_table


def rows(
    suite: str, n: int, seeds: range, tools: list[Callable[..., float]]
) -> Iterator[list[str]]:
    errors = []
    for name, truth, xs, ys in beyond_normal.samples(suite, n, seeds):
        samples = list(zip(xs.astype(float), ys.astype(float), strict=True))
        errors.append([[tool(*sample) - truth for sample in samples] for tool in tools])
        yield [name, f"{truth:.3f}", *(f"{np.mean(error):+.3f}" for error in errors[-1])]
    yield ["**mean absolute error**", "", *(f"{e:.3f}" for e in np.abs(errors).mean(axis=(0, 2)))]


def main() -> None:
    for suite, n, count in (("tasks", 1000, 3), ("tasks", 10_000, 1), ("mixtures", 5000, 2)):
        tools = {"regomi": regomi.mutual_info} | ({"KSG": ksg} if n < 10_000 else {})
        print_table(
            f"Mean error on the {suite}, n = {n:,}, {count} of each",
            ["task", "truth", *tools],
            rows(suite, n, range(100, 100 + count), list(tools.values())),
        )
