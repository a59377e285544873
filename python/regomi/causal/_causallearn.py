"""`Tester` as the class that causal-learn asks for. It is imported only when it is registered."""

from typing import Any

from causallearn.utils.cit import CIT_Base

from regomi.causal._tester import Tester


class CausalLearnTest(CIT_Base):  # type: ignore[misc]
    def __init__(self, data: Any, cache_path: str | None = None, **keywords: Any) -> None:
        if cache_path is not None:
            # causal-learn tells tables apart by their printed corners, and so can mix them up.
            raise ValueError("regomi keeps its p-values in memory: leave out cache_path")
        super().__init__(data)
        self.method, self._tester = "regomi", Tester(data, **keywords)

    def __call__(self, X: Any, Y: Any, condition_set: Any = None) -> float:
        return self._tester(X, Y, condition_set)
