"""Time series, and networks of them, whose links are known."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.integrate import odeint
from scipy.signal import butter, lfilter

from cases.dependence import Draw, labels

Link = tuple[int, int, int]
"""A source, a target and a lag."""


def autoregressive(drive: Any, memory: float) -> Any:
    return lfilter([1], [1, -memory], drive)


def smooth(rng: Generator, n: int, width: float = 20) -> Any:
    """White noise under a Gaussian window with this standard deviation."""
    window = np.exp(-0.5 * (np.arange(-4 * width, 4 * width + 1) / width) ** 2)
    return np.convolve(rng.normal(size=n + len(window) - 1), window, "valid")


def _outages(rng: Generator, n: int) -> Any:
    return np.where(np.arange(n) // (n // 10) % 3 == 1, np.nan, smooth(rng, n))


def _cycle(rng: Generator, n: int) -> Any:
    return np.sin((np.arange(n) + rng.uniform(0, 24)) * np.pi / 12) + rng.normal(size=n)


SERIES: dict[str, Draw] = {
    "white noise": lambda rng, n: rng.normal(size=n),
    "AR(1), 0.99": lambda rng, n: autoregressive(rng.normal(size=n + 500), 0.99)[500:],
    "smooth": smooth,
    "smooth, same outages": _outages,
    "smooth, as labels": lambda rng, n: labels(smooth(rng, n) // 5),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "trend and noise": lambda rng, n: np.linspace(0, 3, n) ** 2 + rng.normal(size=n),
    "cycle of 24, any phase": _cycle,
}

TRANSFER = np.log(1.36) / 2


def driven(rng: Generator, n: int) -> Any:
    """White noise x, and y[t] = 0.5 y[t-1] + 0.6 x[t-1] + noise: it gets `TRANSFER` from x."""
    x, noise = rng.normal(size=(2, n + 1))
    return x[1:], autoregressive(0.6 * x[:-1] + noise[1:], 0.5)


def evoked(rng: Generator, trials: int, steps: int, gain: float = 0.0) -> Any:
    """x, y and each row's trial. Each trial evokes a wave in x, and a later one in y. With a `gain`
    of 0.6, y also gets `TRANSFER` from x."""
    step = np.arange(steps)
    waves = [3 * np.exp(-(((step - peak * steps) / (0.06 * steps)) ** 2)) for peak in (0.4, 0.45)]
    x, noise = rng.normal(size=(2, trials, steps + 1))
    y = autoregressive(gain * x[:, :-1] + noise[:, 1:], 0.5)
    return (x[:, 1:] + waves[0]).ravel(), (y + waves[1]).ravel(), np.arange(trials).repeat(steps)


def chain(rng: Generator, n: int) -> Any:
    """Three series with memory. The first drives the second, and only that drives the third."""
    first, *noises = autoregressive(rng.normal(size=(3, n + 2)), 0.5)
    second = autoregressive(0.8 * first[:-1], 0.5) + noises[0][1:]
    return first[2:], second[1:], autoregressive(0.8 * second[:-1], 0.5) + noises[1][2:]


def _lorenz(x: Any, y: Any, z: Any, rho: float, push: Any) -> Any:
    return np.array([10 * (y - x), x * (rho - z) - y + push, x * y - 8 / 3 * z])


def rossler_drives_lorenz(rng: Generator, n: int) -> Any:
    """The second coordinate of each."""

    def flow(state: Any, _time: float) -> list[float]:
        x, y, z, *driven = state
        rossler = 6 * np.array([-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)])
        return [*rossler, *_lorenz(*driven, 28, 2 * y**2)]

    return odeint(flow, 1 + rng.random(6), np.arange(n + 500) * 0.05)[500:, [1, 4]].T


MAPS: dict[str, Callable[[Any, Any], Any]] = {
    "logistic": lambda last, _: 3.9 * last * (1 - last),
    "Hénon": lambda last, before: 1 - 1.4 * last**2 + 0.3 * before,
    "sine": lambda last, _: 0.97 * np.sin(np.pi * last),
    "Ricker": lambda last, _: last * np.exp(3 * (1 - last)),
    "Lozi": lambda last, before: 1 - 1.7 * abs(last) + 0.5 * before,
}
"""Chaotic maps: the next value, from the last two."""


def coupled_maps(rng: Generator, kind: str, n: int) -> Any:
    """Two copies of a map without noise. The second moves a share of the way to the first's next
    value, which is too little to synchronize them."""
    values, share = rng.uniform(0.05, 0.15, (n + 100, 2)), rng.uniform(0.03, 0.2)
    for now in range(2, len(values)):
        x, y = MAPS[kind](values[now - 1], values[now - 2])
        values[now] = x, y + share * (x - y)
    return values[100:].T


def _lorenz_alone(rng: Generator, n: int) -> Any:
    times = np.arange(n + 1_000) * rng.uniform(0.01, 0.1)
    return odeint(lambda state, _: _lorenz(*state, 28, 0), 1 + rng.random(3), times)[1_000:, 0]


def _mackey_glass(rng: Generator, n: int) -> Any:
    values, delay = list(rng.uniform(0.5, 1.5, 31)), rng.integers(17, 31)
    for _ in range(n + 500):
        values.append(0.9 * values[-1] + 0.2 * values[-delay] / (1 + values[-delay] ** 10))
    return np.array(values[-n:])


PREDICTABLE: dict[str, Draw] = {
    "smooth, any width": lambda rng, n: smooth(rng, n, rng.integers(3, 50)),
    "low-pass noise": lambda rng, n: lfilter(
        *butter(rng.integers(2, 6), rng.uniform(0.02, 0.2)), rng.normal(size=n + 1_000)
    )[1_000:],
    "Lorenz": _lorenz_alone,
    "Mackey and Glass": _mackey_glass,
    "a chirp": lambda rng, n: np.sin((rng.uniform(5, 20) * (1 + np.arange(n) / n)) ** 2 / 4),
}
"""Series whose past leaves next to nothing of their next value."""


def random_network(rng: Generator, kind: str, width: int, n: int) -> tuple[Any, set[Link]]:
    """Series with 3 parents each on average, at lags up to 5, and their own last value.

    "linear" and "logistic" follow Novelli and others, 2019: a series keeps half of its last value,
    and its couplings sum to 0.4. "curved" has a bend in each link, a cycle that drives every
    series, and readings that are rounded to a quarter of the noise.
    """
    is_linked = (rng.random((width, width)) < min(3 / width, 0.5)) & ~np.eye(width, dtype=bool)
    sources, targets = np.nonzero(is_linked)
    lags = rng.integers(1, 6, len(sources))
    weights = 0.4 / is_linked.sum(axis=0)[targets]
    bends, phases = rng.integers(len(_BENDS), size=len(lags)), rng.uniform(0, 7, width)
    values = rng.normal(size=(n + 200, width)) * (1 if kind == "curved" else 0.1)
    for now in range(5, len(values)):
        causes = values[now - lags, sources]
        if kind == "curved":
            causes = np.choose(bends, [bend(causes) for bend in _BENDS])
            values[now] += np.sin(now * np.pi / 12 + phases) / 2
        drive = values[now - 1] / 2 + np.bincount(targets, weights * causes, width)
        values[now] += 4 * drive * (1 - drive) if kind == "logistic" else drive
        if kind == "logistic":
            values[now] %= 1
    links = {*zip(sources.tolist(), targets.tolist(), lags.tolist(), strict=True)}
    readings = (4 * values[200:]).round() if kind == "curved" else values[200:]
    return readings, links | {(own, own, 1) for own in range(width)}


_BENDS: list[Callable[[Any], Any]] = [
    lambda x: 2 * np.tanh(x),
    lambda x: 1.5 * (np.minimum(abs(x), 4) - 1),
    lambda x: 2 * np.sin(x),
    lambda x: 2 * np.cos(x) - 1,
]


def links_of(found: Any) -> set[Link]:
    return {*zip(*(list(found[key]) for key in ("source", "target", "lag")), strict=True)}


def within_steps(rng: Generator, kind: str, width: int, n: int) -> tuple[Any, set[Link]]:
    """Series with memory and 1.5 parents each on average, of which half act within the step and
    the others at lags up to 3. If the kind is "curved", half of the links have a bend."""
    order, links = rng.permutation(width), set()
    while len(links) < 1.5 * width:
        first, second = rng.choice(width, 2, replace=False)
        lag = int(rng.choice([0, 0, 0, 1, 2, 3]))
        # Links that follow one order can't feed back without bound.
        links.add((int(order[min(first, second)]), int(order[max(first, second)]), lag))
    values, memories = rng.normal(size=(width, n + 200)), rng.uniform(0.2, 0.9, width)
    for own in order:
        for source, _, lag in sorted(link for link in links if link[1] == own):
            cause = np.roll(values[source], lag)
            if kind == "curved" and rng.random() < 0.5:
                cause = _BENDS[rng.integers(len(_BENDS))](cause / cause.std())
            values[own] += rng.choice([-1, 1]) * rng.uniform(0.2, 0.5) * (cause - cause.mean())
        values[own] = autoregressive(values[own], memories[own])
    return values[:, 200:].T, links | {(own, own, 1) for own in range(width)}


def blurred(rng: Generator, width: int, n: int) -> tuple[Any, set[Link]]:
    """A fast linear system as a brain scan sees it: under a gamma window of some 6 seconds, read
    every 2 seconds with noise. Each series drives the next, and one in five also a later one."""
    order, ticks = rng.permutation(width), 20
    pairs = {(at, at + 1) for at in range(width - 1)} | {(a, a + 4) for a in range(0, width - 4, 5)}
    fast = rng.normal(size=(width, (n + 20) * ticks))
    for own in range(width):
        for source in sorted(a for a, b in pairs if b == own):
            fast[own, 1:] += rng.uniform(0.3, 0.6) * fast[source, :-1] / 2
        fast[own] = autoregressive(fast[own], 0.5)
    seconds = np.arange(0, 20, 2 / ticks)
    seen = [lfilter(seconds**5 * np.exp(-seconds / rng.uniform(0.9, 1.1)), 1, own) for own in fast]
    slow = np.array(seen)[:, 20 * ticks :: ticks].T
    slow = slow / slow.std(axis=0) + 0.2 * rng.normal(size=slow.shape)
    return slow[:, np.argsort(order)], {(int(order[a]), int(order[b]), 0) for a, b in pairs}


def ringing(rng: Generator, order: int, n: int) -> Any:
    """Two autoregressions of this order, with poles at random. The first drives the second."""

    def filtered(drive: Any) -> Any:
        poles = rng.uniform(0.6, 0.97, order // 2) * np.exp(1j * rng.uniform(0.1, 3, order // 2))
        poles = [*poles, *poles.conj(), *rng.uniform(-0.9, 0.9, order % 2)]
        return lfilter([1], np.poly(poles).real, drive)

    first = filtered(rng.normal(size=n + 300))
    second = filtered(rng.normal(size=n + 300) + 0.5 * np.roll(first, 1) / first.std())
    return first[300:], second[300:]


def van_der_pol(rng: Generator, n: int) -> Any:
    """The positions of two noisy oscillators, of which the first pulls the second. A step is 0.5,
    in 25 of Euler's."""
    (x, y), (u, v), record = rng.normal(size=2), (0.0, 0.0), []
    for kicks in 0.07 * rng.normal(size=(n + 100, 25, 2)):
        for a, b in kicks.tolist():
            u += 0.02 * ((1 - x * x) * u - x) + a
            v += 0.02 * ((1 - y * y) * v - 1.5 * y + 0.4 * x) + b
            x, y = x + 0.02 * u, y + 0.02 * v
        record.append((x, y))
    return np.array(record[100:]).T


def echo(n, lag, memory=0.0):
    """x, and y that has a correlation of 0.8 with x at this lag."""
    drives = np.random.default_rng(0).normal(size=(2, n))
    x, noise = autoregressive(drives, memory)
    return x, 0.8 * np.roll(x, lag) + 0.6 * noise
