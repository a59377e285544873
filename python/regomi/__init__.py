"""Shannon and Rényi information and entropy, from ranks and Euclidean graphs."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from regomi._associations import associations
from regomi._compare import Comparison, Relation, compare
from regomi._core import __version__
from regomi._entropy import entropy
from regomi._explain import importance, interactions
from regomi._inference import (
    Interval,
    PairwiseTest,
    Significance,
    confidence_interval,
    independence_test,
    pairwise_test,
)
from regomi._information import copula, mutual_info, total_correlation
from regomi._report import Page, report
from regomi._robust import RobustEntropy, robust_entropy
from regomi._select import Selection, select
from regomi._tables import pairwise, scores

__all__ = [
    "Comparison",
    "Interval",
    "Page",
    "PairwiseTest",
    "Relation",
    "RobustEntropy",
    "Selection",
    "Significance",
    "__version__",
    "associations",
    "compare",
    "confidence_interval",
    "copula",
    "entropy",
    "importance",
    "independence_test",
    "interactions",
    "mutual_info",
    "pairwise",
    "pairwise_test",
    "report",
    "robust_entropy",
    "scores",
    "select",
    "total_correlation",
]

_SUBMODULES = ("causal", "graphs", "images", "plot", "series", "sklearn")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBMODULES])


if TYPE_CHECKING:
    from regomi import causal as causal
    from regomi import graphs as graphs
    from regomi import images as images
    from regomi import plot as plot
    from regomi import series as series
    from regomi import sklearn as sklearn
else:

    def __getattr__(name: str) -> ModuleType:
        if name in _SUBMODULES:
            return import_module(f"regomi.{name}")
        raise AttributeError(f"module 'regomi' has no attribute {name!r}")
