"""Shannon and Rényi information and entropy, from ranks and Euclidean graphs."""

from importlib import import_module
from typing import Any

from regomi._core import __version__
from regomi._entropy import entropy
from regomi._inference import (
    Interval,
    PairwiseTest,
    Significance,
    confidence_interval,
    independence_test,
    pairwise_test,
)
from regomi._information import copula, mutual_info, total_correlation
from regomi._tables import pairwise, scores

_SUBMODULES = ("graphs", "images", "plot", "series", "sklearn")
_NAMES = {
    "robust_entropy": "_robust",
}

__all__ = [
    "Interval",
    "PairwiseTest",
    "Significance",
    "__version__",
    "confidence_interval",
    "copula",
    "entropy",
    "independence_test",
    "mutual_info",
    "pairwise",
    "pairwise_test",
    "scores",
    "total_correlation",
]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"regomi.{name}")
    if name in _NAMES:
        return getattr(import_module(f"regomi.{_NAMES[name]}"), name)
    raise AttributeError(f"module 'regomi' has no attribute {name!r}")
