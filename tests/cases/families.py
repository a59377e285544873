"""Families of laws, each drawn at random from its number.

Numbers below `HELD_OUT` are for tuning. Those from there on are for reporting only.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from cases import dependence, mixed, pairs, real, series, sets
from cases.case import Array, Case, Draw

HELD_OUT = 1000

Signal = Callable[[Any], Array]


def _unit(signal: Signal, inputs: Draw) -> Signal:
    values = signal(inputs(20_000, np.random.default_rng(0)))
    centre, scale = values.mean(), values.std()
    return lambda x: (signal(x) - centre) / scale


def network(rng: Generator, width: int) -> Signal:
    """One layer of kinks and steps along random directions."""
    units = rng.integers(3, 9)
    weights = rng.normal(size=(units, width)) / width**0.5
    shifts, heights = 0.7 * rng.normal(size=(units, 1)), rng.normal(size=units)
    is_step = rng.random((units, 1)) < 0.3

    def signal(x: Any) -> Array:
        along = weights @ x[:width] + shifts
        return heights @ np.where(is_step, along > 0, abs(along))

    return signal


def rules(rng: Generator, width: int) -> Signal:
    """A sum of rules, each on two or three inputs."""
    drawn = []
    for _ in range(rng.integers(3, 9)):
        count = min(width, rng.integers(2, 4))
        inputs, signs = rng.choice(width, count, replace=False), rng.choice([-1, 1], (count, 1))
        drawn.append((inputs, signs, 0.5 * rng.normal(size=(count, 1)) - 0.3, rng.normal()))
    return lambda x: sum(h * (signs * x[at] > cuts).all(axis=0) for at, signs, cuts, h in drawn)


def threshold(rng: Generator, width: int) -> Signal:
    weights, cut = rng.normal(size=width), 0.4 * rng.normal()
    return lambda x: 1.0 * (weights @ x[:width] > cut * np.linalg.norm(weights))


def largest(rng: Generator, width: int) -> Signal:
    signs = rng.choice([-1, 1], (width, 1))
    return lambda x: (signs * x[:width]).max(axis=0)


def covariates(table: real.Table, rng: Generator, width: int) -> Draw:
    """Standardized numeric columns of a real table, with their ties and their dependence.

    Rows are drawn without replacement, as far as the table has them.
    """
    numbers = real.rdataset(table.package, table.name).select_dtypes("number")
    numbers = numbers.loc[:, (numbers.nunique() > 2) & (numbers.isna().mean() < 0.1)].dropna()
    values = numbers.to_numpy(float)[:, rng.permutation(numbers.shape[1])[:width]].T
    values = np.clip(stats.zscore(values, axis=1), -3, 3)
    rows = values.shape[1]
    return lambda n, rng: values[:, np.resize(rng.permutation(rows), n)]


_LONG_TABLES = [
    real.Table("ggplot2", "diamonds", ""),
    real.Table("nycflights13", "weather", ""),
    real.Table("sampleSelection", "nlswork", ""),
]


def against_target(kind: str, number: int) -> Case:
    """A table against a number or a class. `kind` is "networks", "rules" or "real covariates"."""
    rng = np.random.default_rng([len(kind), number])
    width = int(rng.integers(3, 9))
    inputs = mixed.normal(width + int(rng.choice([0, 0, 4, 12])))
    make = network if kind == "networks" else rules
    if kind == "real covariates":
        inputs = covariates(_LONG_TABLES[number % 3], rng, width + 2)
        width, make = min(width, len(inputs(1, rng))), (network, rules)[number % 2]
    signal = _unit(make(rng, width), inputs)
    if number % 4 == 3:
        return mixed.classes(inputs, lambda x: 3 * signal(x))
    return mixed.regression(inputs, signal, rng.uniform(0.25, 0.7))


def unusual_target(number: int) -> Case:
    """A spread, a parity, stripes among idle columns, a shared scale, or many faint columns."""
    rng = np.random.default_rng([7, number])
    match number % 5:
        case 0:
            inputs, log_noise = (
                mixed.normal(int(rng.integers(3, 16))),
                stats.loggamma(0.5, scale=0.5),
            )
            signal = _unit(network(rng, 3), inputs)

            def draw(n: int, rng: Generator) -> Any:
                x = inputs(n, rng)
                return x, [np.exp(signal(x)) * rng.normal(size=n)]

            blurred = sets.blurred_entropy(signal(inputs(sets.DRAWS, rng)), log_noise)
            return Case(draw, blurred - float(log_noise.entropy()))
        case 1:
            return mixed.parity(int(rng.integers(5, 8)), mixed.normal(0))
        case 2:
            count = int(rng.integers(2, 7))
            noise = rng.uniform(0.06, 0.12) / count

            def stripes(n: int, rng: Generator) -> Any:
                x = rng.random((12, n))
                return x, [
                    (x[0] + rng.integers(count, size=n) / count + noise * rng.normal(size=n)) % 1
                ]

            return Case(stripes, -np.log(count) - stats.norm(scale=noise).entropy())
        case 3:
            return sets.common_scale(int(rng.integers(4, 60)), rng.uniform(0.1, 0.5))
    weights = 0.15 * rng.normal(size=rng.integers(60, 200))
    return mixed.regression(mixed.normal(len(weights)), lambda x: weights @ x, 1)


def wide_target(number: int) -> Case:
    """A sum of hundreds of columns, each too faint to be seen by itself."""
    rng = np.random.default_rng([29, number])
    count = int(rng.integers(100, 500))
    weights = rng.uniform(1, 2) * rng.choice([-1, 1], count) / count**0.5
    return mixed.regression(mixed.normal(count), lambda x: weights @ x, 1)


def mixture(number: int) -> Case:
    """A random Gaussian mixture, split into two sides."""
    rng = np.random.default_rng([1, number])
    width, count = rng.integers(2, 6), rng.integers(2, 7)
    roots = rng.normal(size=(count, 2 * width, 6 * width)) / (6 * width) ** 0.5
    means = rng.uniform(0.5, 2.5) * rng.normal(size=(count, 2 * width))
    return sets.mixture(means, roots @ roots.swapaxes(1, 2))


def pair(number: int) -> Case:
    """Two columns: a curve with soft or sharp noise, clusters, a near-copy, codes, or many
    labels."""
    rng = np.random.default_rng([4, number])
    count, scale = int(rng.integers(50, 250)), rng.uniform(0.3, 1)
    match number % 8:
        case 4:
            roots = rng.normal(size=(4, 2, 5)) / 5**0.5
            return sets.mixture(2 * rng.normal(size=(4, 2)), roots @ roots.swapaxes(1, 2))
        case 5:
            return mixed.regression(mixed.normal(1), lambda x: x[0], 0.05 * scale**2)
        case 6:
            return mixed.regression(mixed.levels(1, count), lambda x: mixed.effect(x[0]), scale)
        case 7:
            return mixed.copied_labels(count, 0.7 * scale)
    slope, height, pace = rng.normal(size=3)
    noise = (stats.norm, stats.uniform, stats.expon, stats.laplace)[number % 8](scale=scale)
    source = (stats.norm(), stats.uniform(-2, 4))[rng.integers(2)]
    return sets.channel(lambda x: slope * x + height * np.sin(2 * pace * x), noise, source=source)


def unrelated(number: int) -> Case:
    """Two independent columns, each of any kind."""
    draws = np.random.default_rng([8, number]).choice(list(dependence.COLUMNS.values()), 2)
    return Case(lambda n, rng: tuple([draw(rng, n)] for draw in draws), 0)


def tied_pair(number: int) -> Case:
    """Two columns whose values recur: rounded well below the noise, and perhaps unrelated; or many
    labels with a few rows each."""
    rng = np.random.default_rng([15, number])
    if number % 3 == 0:
        return mixed.copied_labels(
            int(100 * 10 ** rng.random()), rng.uniform(0, 0.9) * (number % 2)
        )
    rho, step = rng.uniform(0.3, 0.9) * (number % 3 - 1), 0.1 * 20 ** -rng.random()
    return Case.of_pair(
        lambda rng, n: (np.array(pairs.pair(rng, n, rho)) / step).round(), -np.log1p(-(rho**2)) / 2
    )


def channels(number: int) -> Case:
    """Two curved pairs side by side, among idle columns."""
    curves = (pair(8 * (2 * number + at) + number % 4) for at in range(2))
    return sets.stacked(*curves, sets.idle(number % 5, number % 4))


def embedded(number: int) -> Case:
    """One or two rising curves with noise that is not Gaussian, turned among up to 25 idle
    columns."""
    rng = np.random.default_rng([17, number])

    def curve(pace: float) -> Case:
        noise = (stats.uniform, stats.expon, stats.laplace)[rng.integers(3)]
        return sets.channel(lambda x: x + np.sin(pace * x) / 2, noise(scale=rng.uniform(0.4, 1)))

    curves = map(curve, rng.uniform(0, 4, rng.integers(1, 3)))
    return sets.rotated(sets.stacked(*curves, sets.idle(*rng.integers(3, 26, size=2))))


def conditional(number: int) -> Case:
    """A common cause; a shared spread, skew or near-exact curve; or a class that x and z make."""
    if number % 3 == 0:
        return common_cause(number // 3, 0.6 * (number % 2))[1]
    rng = np.random.default_rng([5, number])
    inputs = mixed.normal(3)
    signal = _unit(network(rng, 3), inputs)
    if number % 3 == 1:

        def follows(z: Any, rng: Generator) -> Any:
            noise = rng.exponential(size=len(z[0])) - 1
            spread, skew = np.exp(signal(z) / 2) * noise, z[1] + np.sign(z[0]) * noise
            return (spread, skew, signal(z) + 0.02 * noise)[number // 3 % 3]

        return mixed.both_follow(inputs, follows, follows)
    logits = (lambda x: 2 * signal(x)) if number % 2 else (lambda x: 2 * x[0] * x[1] + x[1])
    whole = mixed.classes(inputs, logits)
    # What the condition alone says of the class, with x averaged out.
    z = inputs(2000, rng)
    chances = np.mean(
        [special.expit(logits(np.vstack([x, z[1:]]))) for x in rng.normal(size=(500, 2000))], axis=0
    )
    known = stats.bernoulli.entropy(chances.mean()) - stats.bernoulli.entropy(chances).mean()

    def split(n: int, rng: Generator) -> Any:
        x, y = whole.draw(n, rng)
        return x[:1], y, x[1:]

    return Case(split, whole.information - known)


def sensors(number: int) -> Case:
    """A few correlated factors, each side seen through many curves that together lose nothing."""
    rng = np.random.default_rng([2, number])
    factors, count = rng.integers(1, 4), rng.integers(6, 13)
    rhos = rng.uniform(0.5, 0.92, factors) * (np.arange(factors) <= rng.integers(factors))
    weights, phases = 0.8 * rng.normal(size=(2, factors, count)), rng.normal(size=(2, 1, count))

    def sample(n: int, rng: Generator) -> sets.Sample:
        first, noise = rng.normal(size=(2, n, factors))
        x, y = np.array([first, rhos * first + np.sqrt(1 - rhos**2) * noise]) @ weights + phases
        return np.sin(x), np.tanh(y) + 0.5 * np.sin(2 * y)

    return Case.of_arrays(sample, -np.log(1 - rhos**2).sum() / 2)


def embeddings(number: int) -> Case:
    """1 to 6 factors a side that share up to 4 bits, and up to 4 that share nothing, seen through
    64 to 1,000 curved, noisy columns. The answer is the factors', which noise lowers a little."""
    rng = np.random.default_rng([18, number])
    shared, own, width = rng.integers(1, 7), rng.integers(5), int(64 * (1000 / 64) ** rng.random())
    nats = rng.uniform(0.2, 1) * min(4, 2 * shared) * np.log(2) * rng.dirichlet([4] * shared)
    rhos = np.r_[np.sqrt(-np.expm1(-2 * nats)), np.zeros(own)]
    weights = rng.normal(size=(2, len(rhos), width)) / len(rhos) ** 0.5
    shifts = 0.5 * rng.normal(size=(2, 1, width))
    curve = (np.tanh, np.sin, lambda t: np.maximum(t, 0), lambda t: t + t * t / 2)[number % 4]

    def sample(n: int, rng: Generator) -> sets.Sample:
        first, noise = rng.normal(size=(2, n, len(rhos)))
        factors = np.array([first, rhos * first + np.sqrt(1 - rhos**2) * noise])
        x, y = curve(factors @ weights + shifts) + 0.1 * rng.normal(size=(2, n, width))
        return x, y

    return Case.of_arrays(sample, nats.sum())


def common_cause(number: int, rho: float) -> tuple[str, Case]:
    """x and y are both a cause of variance 1, plus noises of scale 0.5 with correlation `rho`."""
    rng = np.random.default_rng([3, number])
    make, width = (rules, network, threshold, largest)[number % 4], int(rng.integers(2, 11))
    inputs = mixed.normal(width)
    case = mixed.driven(inputs, _unit(make(rng, width), inputs), rho)
    return f"{make.__name__} in {width}", case


def tested(number: int) -> Case:
    """A common cause, or a sum or a network that leaves little noise. About half have a link."""
    if number % 3:
        return common_cause(number, 0.5 * (number // 4 % 2))[1]
    rng = np.random.default_rng([6, number])
    if number % 12 == 0:
        signal = _unit(network(rng, 3), mixed.normal(3))
        return mixed.driven(mixed.normal(3), lambda z: 15 * signal(z), 0)
    scale, inputs = rng.uniform(2, 10), mixed.normal(int(rng.integers(1, 5)))
    return mixed.driven(inputs, lambda z: scale * z.sum(axis=0), 0.5 * (number % 2))


def heavy_tails(number: int) -> Case:
    """Student's t, whose columns share their spread."""
    rng = np.random.default_rng([9, number])
    width = int(2 * 20 ** rng.random())
    return sets.student(width, rng.uniform(0, 0.9) / width**0.5, rng.uniform(1.5, 6))


def stratified(number: int) -> Case:
    """A condition of 8 to 600 codes or labels, beside labels, or shifting two numbers that have no
    link, a straight one or a curved one."""
    rng = np.random.default_rng([10, number])
    codes = (mixed.levels, mixed.labels)[number % 2](1, 8 * int(75 ** rng.random()))
    if number % 4 == 3:
        return mixed.also_given(mixed.copied_labels(int(rng.integers(2, 9)), 0.5), codes)
    if number % 3 < 2:
        return mixed.driven(codes, lambda z: mixed.effect(z[0]), 0.6 * (number % 3))
    shifts = np.linspace(-2, 2, 8)
    within = [sets.channel(lambda x, by=by: abs(x + by), stats.norm(scale=0.5)) for by in shifts]

    def draw(n: int, rng: Generator) -> Any:
        [z], (own, noise) = codes(n, rng), rng.normal(size=(2, n))
        x = own + shifts[5 * z.astype(int) % 8]
        return [x], [abs(x) + 0.5 * noise + mixed.effect(z)], [z]

    return Case(draw, float(np.mean([case.information for case in within])))


def mixed_sources(number: int, n: int) -> tuple[Array, Callable[[float], float]]:
    """Gaussian or exponential sources under a linear map that may be thin, and their entropy at any
    order."""
    rng = np.random.default_rng([11, number])
    dim, is_gaussian = int(rng.integers(1, 5)), number % 2
    sources = rng.normal(size=(n, dim)) if is_gaussian else rng.exponential(size=(n, dim))
    scales = 10 ** -rng.uniform(0, 3, dim)
    turn = np.linalg.qr(rng.normal(size=(dim, dim)))[0]

    def entropy(alpha: float) -> float:
        shape = 1 if alpha == 1 else np.log(alpha) / (alpha - 1)
        own = (np.log(2 * np.pi) + shape) / 2 if is_gaussian else shape
        return float(dim * own + np.log(scales).sum())

    return sources * scales @ turn, entropy


def contaminated(number: int, n: int) -> tuple[Array, Array]:
    """A Gaussian or Student cloud with up to 30% of noise or of a far cluster, and its clean
    rows."""
    rng = np.random.default_rng([12, number])
    dim, wild = int(rng.integers(1, 5)), int(n * rng.uniform(0, 0.3)) * (number % 3 > 0)
    points = pairs.student(rng, n, np.eye(dim), (8, 1000)[number % 2])
    reach = 10 ** rng.uniform(0.6, 1.5)
    noise = (rng.uniform(-reach, reach, (wild, dim)), 3 * reach + rng.normal(size=(wild, dim)))
    points[:wild] = noise[number % 3 - 1]
    return points, np.arange(n) >= wild


def few_of_many(number: int, n: int) -> tuple[Array, Array, set[int]]:
    """30 columns, each correlated with the next; a number or a class that 6 make; and those."""
    rng = np.random.default_rng([16, number])
    table = series.autoregressive(rng.normal(size=(n, 60)), rng.uniform(0.3, 0.99))[:, 30:]
    table, chosen = stats.zscore(table), rng.choice(30, 6, replace=False)
    inputs = table.T[chosen]
    curved = stats.zscore((rules, network)[number % 2](rng, 6)(inputs))
    target = curved + 0.4 * rng.choice([-1, 1], 6) @ inputs + 0.3 * rng.normal(size=n)
    return table, target > 1 if number % 3 == 0 else target, set(chosen.tolist())


def two_series(number: int, n: int) -> tuple[Array, Array, bool]:
    """Series with memory, a trend or a cycle, a third with outages, and whether x drives y a step
    later."""
    rng = np.random.default_rng([13, number])
    time, size = np.arange(n + 1), rng.uniform(0.2, 1)
    kinds = [
        lambda: series.autoregressive(rng.normal(size=n + 1), 1 - 100**-size),
        lambda: series.smooth(rng, n + 1, int(25 * size)),
        lambda: 4 * size * (time / n) ** rng.uniform(0.3, 3) + rng.normal(size=n + 1),
        lambda: np.sin(time * size + rng.uniform(0, 7)) + rng.normal(size=n + 1),
    ]
    x, y = (stats.zscore(kinds[number % 4]()) for _ in range(2))
    is_linked, push = number // 4 % 2, rng.uniform(0.1, 0.5) * rng.normal(size=n + 1)
    if number % 3 == 0:
        is_out = stats.zscore(series.smooth(rng, n + 1)) > 0.5
        x[is_out] = y[is_out] = np.nan
    return (x + is_linked * push)[1:], y[1:] + is_linked * push[:-1], bool(is_linked)
