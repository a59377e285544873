"""Suites of random laws, scored under other constants than the source's.

The core reads `REGOMI_TUNE` once, so each setting runs in a process of its own. It needs a build
with the `calibration` feature, which `make calibrate` and `make ablation` make.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import regomi

_FOLDER = TemporaryDirectory()
# At the 5% level, a false alarm costs as much as so many missed links.
_FALSE_ALARM = 5.0


def _trials() -> dict[str, tuple[int, Callable[[int], Any]]]:
    """Each suite's number of trials, and each trial's loss function and its arguments."""
    from cases import arena, doubtful, pairs, selection, sets
    from cases import families as f

    def sampled(law: Callable[[int], Any], rows: int = 1500, loss: str = "error") -> Any:
        def trial(at: int) -> Any:
            case = law(at)
            return loss, case.sample(np.random.default_rng(at), rows), case.information

        return trial

    def pair(at: int) -> Any:
        case = (f.pair, f.unrelated, f.tied_pair)[at % 3](at // 3)
        rows = 1500 if at % 3 == 2 else (500, 1500, 4500)[at // 24 % 3]
        return "pair", case.sample(np.random.default_rng(at), rows), case.information

    def barely_seen(at: int) -> Any:
        case = f.pair(at)
        rows = int(np.clip(8 / case.information, 12, 1000))
        return "missed", case.sample(np.random.default_rng(at), rows), 999 * (at % 8 == 0)

    def order(at: int) -> Any:
        rng = np.random.default_rng(at)
        alpha = rng.uniform(1.2, 3)
        law = pairs.equicorrelation(2, rng.uniform(0.2, 0.95) / max(alpha - 1, 1))
        return (
            "total",
            pairs.gaussian(rng, 1500, law),
            alpha,
            pairs.gaussian_information(law, alpha),
        )

    def total(at: int) -> Any:
        if at % 5 == 4:
            rng = np.random.default_rng(at)
            law, freedom = pairs.equicorrelation(rng.integers(11, 24), 0.3), rng.uniform(3, 12)
            truth = pairs.student_information(law, 1, freedom)
            return "total", pairs.student(rng, 1000, law, freedom), 1, truth
        case = sets.stacked(f.pair(8 * at + at % 4), sets.idle(1 + at % 4, 1))
        return "total", np.hstack(case.arrays(np.random.default_rng(at), 1000)), 1, case.information

    def entropy(at: int) -> Any:
        points, truth = f.mixed_sources(at, 1000)
        return "entropy", points, (alpha := (1, 0.6, 2)[at % 3]), truth(alpha)

    def conditional(loss: str) -> Any:
        def trial(at: int) -> Any:
            law = arena.Law(at)
            rho = at % 2 * 4 / law.rows**0.5 if loss == "tested" else (0, 0.4, 0.7)[at % 3]
            return loss, law.sample(rho), law.information(rho)

        return trial

    def interval(at: int) -> Any:
        target = sampled(lambda at: f.against_target(kinds[at % 3], at), loss="interval")
        return (conditional("interval") if at % 4 else target)(at)

    def features(at: int) -> Any:
        if at % 4 == 0:
            return "selected", "all", *selection.madelon(at, 400, 40)
        return "selected", "minimal", *f.few_of_many(at, 600)

    flat = [
        kind for kind in doubtful.BATCH if "scans" not in kind.__name__ and kind != doubtful.slabs
    ]
    kinds = "networks", "rules", "real covariates"
    tested = sampled(f.tested, 500, "tested")
    sides = f.mixture, f.sensors, f.channels, f.heavy_tails, f.embedded, f.embeddings
    return {
        "pairs": (480, pair),
        "orders": (60, order),
        "totals": (20, total),
        "entropies": (48, entropy),
        "outliers": (72, lambda at: ("kept", *f.contaminated(at, 1000))),
        "targets": (120, sampled(lambda at: f.against_target(kinds[at % 3], at))),
        "unusual targets": (100, sampled(f.unusual_target)),
        "wide targets": (24, sampled(f.wide_target)),
        "sides": (24, sampled(lambda at: sides[at % 6](at))),
        "conditions": (300, conditional("error")),
        "intervals": (300, interval),
        "pair tests": (400, barely_seen),
        "tests": (500, lambda at: (conditional("tested") if at % 3 else tested)(at)),
        "selections": (48, features),
        "series": (320, lambda at: ("series", *f.two_series(at, 600))),
        "poses": (42, lambda at: ("pose", *flat[at % len(flat)](np.random.default_rng([14, at])))),
    }


@cache
def prepared(suite: str, first: int) -> Path:
    """A file with the trials from the number `first` on."""
    path, (count, trial) = Path(_FOLDER.name, f"{suite}-{first}"), _trials()[suite]
    path.write_bytes(pickle.dumps([trial(first + at) for at in range(count)]))
    return path


@cache
def losses(suite: str, first: int, setting: str = "") -> np.ndarray:
    """Each trial's loss, with `setting` as "name=value"."""
    command = [sys.executable, __file__, prepared(suite, first)]
    changed = {"REGOMI_TUNE": setting, "PYTHONPATH": os.pathsep.join(sys.path)}
    return np.array(subprocess.check_output(command, env=os.environ | changed).split(), float)


def change(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """By how much the mean loss rises, and the standard error of that."""
    return (after - before).mean(), (after - before).std(ddof=1) / len(before) ** 0.5


class _Loss:
    @staticmethod
    def error(arguments: dict[str, Any], truth: float) -> float:
        return abs(regomi.mutual_info(**arguments, workers=1) - truth)

    @staticmethod
    def pair(arguments: dict[str, Any], truth: float) -> float:
        """An unrelated pair costs its score."""
        return _Loss.error(arguments | {"normalize": not truth}, truth)

    @staticmethod
    def total(points: Any, alpha: float, truth: float) -> float:
        return abs(regomi.total_correlation(points, alpha=alpha, workers=1) - truth)

    @staticmethod
    def entropy(points: Any, alpha: float, truth: float) -> float:
        return abs(regomi.entropy(points, alpha=alpha, workers=1) - truth)

    @staticmethod
    def kept(points: Any, is_clean: Any) -> float:
        """The share of the points that are on the wrong side of the cut."""
        return float(np.mean(regomi.robust_entropy(points, workers=1).inliers != is_clean))

    @staticmethod
    def missed(arguments: dict[str, Any], resamples: int) -> float:
        found = regomi.independence_test(**arguments, n_resamples=resamples, workers=1)
        return _verdict(found.pvalue, is_linked=True)

    @staticmethod
    def tested(arguments: dict[str, Any], truth: float) -> float:
        return _verdict(regomi.causal.pvalue(**arguments, workers=1), is_linked=truth > 1e-9)

    @staticmethod
    def interval(arguments: dict[str, Any], truth: float) -> float:
        """The interval score at 95% (Gneiting and Raftery, 2007)."""
        _, low, high = regomi.confidence_interval(**arguments, workers=1)
        return high - low + 2 / 0.05 * max(low - truth, truth - high, 0)

    @staticmethod
    def selected(mode: Any, table: Any, target: Any, relevant: set[int]) -> float:
        """The features that are missed or wrongly chosen, over the number that are relevant."""
        chosen = set(regomi.select(table, target, mode=mode, workers=1).features)
        return len(relevant ^ chosen) / len(relevant)

    @staticmethod
    def series(x: Any, y: Any, is_linked: bool) -> float:
        keywords: Any = {"n_resamples": 39, "workers": 1}
        table = np.column_stack([x[:-1], y[1:]])
        pvalues = (
            regomi.series.lagged_info(x, y, 1, **keywords).pvalues[0],
            regomi.series.transfer_entropy(x, y, **keywords).pvalue,
            regomi.associations(table, time=np.arange(len(table)), workers=1)["pvalue"][0],
        )
        return sum(_verdict(pvalue, is_linked=is_linked) for pvalue in pvalues) / len(pvalues)

    @staticmethod
    def pose(case: Any, transform: str) -> float:
        """1 unless it is a hit and called reliable. A miss that is so called is a false alarm."""
        found = regomi.images.register(case.fixed, case.moving, transform=transform, workers=1)
        return 1.0 if not found.reliable else 0.0 if case.error(found.matrix) < 1 else _FALSE_ALARM


def _verdict(pvalue: float, *, is_linked: bool) -> float:
    return float(pvalue > 0.05) if is_linked else _FALSE_ALARM * (pvalue <= 0.05)


if __name__ == "__main__":
    trials = pickle.loads(Path(sys.argv[1]).read_bytes())
    print(*(getattr(_Loss, loss)(*arguments) for loss, *arguments in trials))
