"""Turns what pyo3 raises into Python's usual exceptions.

A job's threads report their own failures. These are the calling thread's, while it copies input or
results. pyo3 raises a panic as `PanicException`, which `except Exception` does not catch.
"""

from collections.abc import Callable
from functools import wraps
from types import BuiltinFunctionType, ModuleType
from typing import Any


def guard_functions(core: ModuleType) -> None:
    """`regomi._core` calls this as it loads."""
    for name, value in list(vars(core).items()):
        if isinstance(value, BuiltinFunctionType):
            setattr(core, name, guarded(value))


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except TypeError as error:
            # pyo3 wraps whatever stops it from reading an argument.
            if isinstance(error.__cause__, MemoryError):
                raise error.__cause__ from None
            raise
        except BaseException as error:
            if type(error).__name__ != "PanicException":
                raise
            raise RuntimeError(f"internal error: {error}") from None

    return call
