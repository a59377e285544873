"""The calls that fit models, on long tables, beside one default fit of LightGBM.

The table has 30 Gaussian columns. The target follows five along a line, a wave, a product and a
step, and a sixth so faintly that it takes all the rows to show it, at 7 standard errors. LightGBM's
answer is its six most important columns. In the drifted table one column is shifted, one spreads
more, and two have become correlated. Times are processor times on one thread, but for the last
table.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

import regomi
from common import best_time, cpu_time, print_table, process_usage

ONE_FIT = {"n_jobs": 1, "verbose": -1, "importance_type": "gain"}


def table(n: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(100)
    x = rng.normal(size=(n, 30))
    a, b, c, d, e, faint = x.T[:6]
    return x, a + np.sin(2 * b) + c * d + (e > 0.5) + 7 / n**0.5 * faint + rng.normal(size=n)


def row(name: str, call: Any, model: Any, x: Any, y: Any) -> list[object]:
    ours, found = cpu_time(call)
    theirs, fitted = cpu_time(partial(model.fit, x, y))
    best = np.argsort(-fitted.feature_importances_)[: len(found)].tolist()
    return [
        name,
        f"{ours:.1f}",
        f"{theirs:.1f}",
        f"{theirs / ours:.2f}",
        sorted(found),
        sorted(best),
    ]


def selecting(n: int) -> list[object]:
    x, y = table(n)
    call = lambda: regomi.select(x, y, workers=1).features  # noqa: E731
    return row(f"`select`, {n:,} by 30", call, lightgbm.LGBMRegressor(**ONE_FIT), x, y)


def comparing() -> list[object]:
    old, new = np.random.default_rng(100).normal(size=(2, 20_000, 20))
    new[:, :3] = np.column_stack(
        [new[:, 0] + 0.2, 1.3 * new[:, 1], 0.6 * new[:, 3] + 0.8 * new[:, 2]]
    )
    call = lambda: regomi.compare(old, new, workers=1).selected  # noqa: E731
    pooled = np.vstack([old, new]), np.repeat([0, 1], len(old))
    name = "`compare`, 20,000 against 20,000 by 20"
    return row(name, call, lightgbm.LGBMClassifier(**ONE_FIT), *pooled)


def memory(n: int) -> Iterator[list[object]]:
    start = f"import sys; sys.path.append({str(Path(__file__).parent.parent)!r}); "
    start += f"from speed.long_tables import *; x, y = table({n}); "
    before, after = (
        process_usage([sys.executable, "-c", start + call]).megabytes
        for call in ("", "regomi.select(x, y, workers=1)")
    )
    yield [f"{n:,}", f"{after - before:,}", f"{(after - before) / (n * 30 * 8e-6):.1f}"]


def threads() -> Iterator[list[object]]:
    for function, n in (regomi.select, 300_000), (regomi.importance, 10_000):
        one, two = (best_time(partial(function, *table(n), workers=count))[0] for count in (1, 2))
        yield [
            f"`{function.__name__}`, {n:,} by 30",
            f"{one:.1f}",
            f"{two:.1f}",
            f"{one / two:.2f}",
        ]


def main() -> None:
    header = ["call", "seconds", "LightGBM's", "times faster", "columns found", "LightGBM's"]
    print_table("One thread", header, [selecting(300_000), selecting(2_000_000), comparing()])
    print_table(
        "Peak memory of `select`", ["rows", "added MB", "times the input"], memory(2_000_000)
    )
    print_table("Seconds on the clock", ["call", "one thread", "two", "ratio"], threads())
