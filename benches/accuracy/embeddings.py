"""Two sets: wide embeddings, and high information.

An embedding shows 1 to 6 shared factors, and up to 4 of its own, through 64 to 1,000 curved, noisy
columns. No constant was tuned on these laws. Their answer is that of the factors, which the noise
lowers a little. The digits are scikit-learn's, each paired with another image of its class, so
the answer is the entropy of the class, less what an image leaves in doubt.

LMI is the `latentmi` package with its defaults. It is slow, so it has the first four embeddings and
the ten classes of digits. Times are CPU seconds on one thread.
"""

from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import optimize, stats
from sklearn.datasets import load_digits

import regomi
from cases import families, sets
from cases.case import Case
from common import cpu_time, print_table, streams


def embeddings() -> Iterator[list[str]]:
    cases = map(families.embeddings, range(families.HELD_OUT, families.HELD_OUT + 24))
    errors = [
        regomi.mutual_info(*case.arrays(rng, 2000)) - case.information
        for case, rng in zip(cases, streams(24), strict=True)
    ]
    bits = np.array(errors) / np.log(2)
    yield [f"{np.sqrt(np.mean(bits**2)):.3f}", *(f"{f(bits):+.3f}" for f in (np.mean, min, max))]


def paired_digits() -> Iterator[tuple[int, Any, Any]]:
    (images, labels), rng = load_digits(return_X_y=True), np.random.default_rng(100)
    for count in (2, 5, 10):
        classes = [rng.permutation(images[labels == label]) for label in range(count)]
        x, y = (np.vstack([np.roll(own, by, axis=0) for own in classes]) for by in (0, 1))
        yield count, x, y


def digits() -> Iterator[list[str]]:
    for count, x, y in paired_digits():
        yield [str(count), str(len(x)), f"{np.log(count):.3f}", f"{regomi.mutual_info(x, y):.3f}"]


def by_lmi(x: Any, y: Any) -> float:
    import torch
    from latentmi import lmi

    torch.set_num_threads(1)
    torch.manual_seed(0)
    x, y = (side[:, side.std(axis=0) > 0] for side in (x, y))
    # It prints its epochs, and uses a name that NumPy 2 has dropped.
    with redirect_stdout(StringIO()), patch.object(np, "NaN", np.nan, create=True):
        return float(np.nanmean(lmi.estimate(x, y, quiet=True)[0]) * np.log(2))


def beside_lmi() -> Iterator[list[str]]:
    cases = map(families.embeddings, range(families.HELD_OUT, families.HELD_OUT + 4))
    drawn = zip(cases, streams(4), strict=True)
    samples = [("embedding", case.information, *case.arrays(rng, 2000)) for case, rng in drawn]
    count, *sides = [*paired_digits()][-1]
    for name, truth, x, y in [*samples, ("digits", np.log(count), *sides)]:
        methods = partial(regomi.mutual_info, workers=1), by_lmi
        found = [cpu_time(partial(method, x, y)) for method in methods]
        cells = (f"{value - truth:+.3f} in {seconds:.1f} s" for seconds, value in found)
        yield [f"{name}, {x.shape[1]} columns", f"{truth:.3f}", *cells]


def correlation(width: int, nats: float) -> float:
    return float(np.sqrt(-np.expm1(-2 * max(nats, 0) / width)))


def normal(width: int, nats: float) -> Case:
    law = stats.multivariate_normal(cov=sets.coupled(width, correlation(width, nats)))
    return Case.of_arrays(lambda n, rng: np.hsplit(law.rvs(n, random_state=rng), 2), nats)


def student(width: int, nats: float) -> Case:
    """With 2 degrees of freedom. Its columns share their spread, so it never has 0 nats."""
    return sets.student(width, correlation(width, nats - sets.student(width, 0, 2).information), 2)


def uniform(width: int, nats: float) -> Case:
    """Uniform columns, plus uniform noise of the width w: w / 2 - ln w nats each, if w < 1."""

    def each(log_width: float) -> float:
        return float(np.exp(-abs(log_width)) / 2 - min(log_width, 0))

    scale = np.exp(optimize.brentq(lambda at: each(at) - max(nats, 1e-6) / width, -20, 20))

    def sample(n: int, rng: np.random.Generator) -> sets.Sample:
        x, noise = rng.random((2, n, width))
        return x, x + scale * noise

    return Case.of_arrays(sample, nats)


def high(family: Callable[[int, float], Case]) -> list[float]:
    def error(width: int, nats: int, rng: np.random.Generator) -> float:
        case = family(width, nats)
        return abs(regomi.mutual_info(*case.arrays(rng, 10_000)) - case.information)

    errors = [list(map(partial(error, width), range(11), streams(11))) for width in (1, 2, 3)]
    return [*np.mean(errors, axis=1), np.mean(errors)]


def cost() -> Iterator[list[str]]:
    rng = np.random.default_rng(100)
    a, b = rng.normal(size=(2, 100_000))
    pair, _ = cpu_time(partial(regomi.mutual_info, a, a + b, workers=1), 5)
    noise, factors = rng.normal(size=(2, 2000, 1000)), rng.normal(size=(2000, 4))
    curved = np.tanh(factors @ rng.normal(size=(2, 4, 1000)) / 2) + 0.1 * noise
    for name, sides in ("embeddings", curved), ("independent", noise):
        seconds, _ = cpu_time(partial(regomi.mutual_info, *sides, workers=1))
        yield [name, f"{seconds / pair:.0f}"]


def main() -> None:
    header = ["RMSE", "mean", "lowest", "highest"]
    print_table("Errors in bits on 24 embeddings, n = 2,000", header, embeddings())
    print_table("Digits paired by class, in nats", ["classes", "n", "at most", "regomi"], digits())
    print_table("Errors in nats, and times", ["sets", "truth", "regomi", "LMI"], beside_lmi())
    print_table(
        "Mean absolute error from 0 to 10 nats, n = 10,000, by the columns on a side",
        ["family", "1", "2", "3", "all"],
        ([law.__name__, *(f"{e:.3f}" for e in high(law))] for law in (normal, student, uniform)),
    )
    title = "Processor time of 1,000 + 1,000 columns, n = 2,000"
    print_table(title, ["sets", "in plain pairs of 100,000 rows"], cost())
