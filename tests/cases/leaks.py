"""Columns that give a class away, as they come about in real tables."""

from typing import Any

import numpy as np


def reading(is_class: Any, rng: np.random.Generator) -> dict[str, Any]:
    return {"reading": rng.normal(size=len(is_class)) + 5 * is_class}


def amount(is_class: Any, rng: np.random.Generator) -> dict[str, Any]:
    is_paid = is_class & (rng.random(len(is_class)) < 0.5)
    return {"recovered": is_paid * rng.lognormal(5, 1, len(is_class))}


def date(is_class: Any, rng: np.random.Generator) -> dict[str, Any]:
    days = np.datetime64("2020-01-01", "s") + rng.integers(900, size=len(is_class)) * 86_400
    days[~is_class | (rng.random(len(is_class)) > 0.8)] = "NaT"
    return {"closed_on": days}


def status(is_class: Any, rng: np.random.Generator) -> dict[str, Any]:
    usual = rng.choice(["new", "open", "paused", "renewed"], len(is_class))
    return {"stage": np.where(is_class & (rng.random(len(is_class)) < 0.4), "referred", usual)}


def difference(is_class: Any, rng: np.random.Generator) -> dict[str, Any]:
    rows = len(is_class)
    start = rng.integers(1_000, size=rows)
    wait = np.where(is_class, rng.integers(31, 90, rows), rng.integers(31, size=rows))
    return {"day_due": start, "day_paid": start + wait}


PLANTED = {plant.__name__: plant for plant in (reading, amount, date, status, difference)}


def at_rate(table: Any, target: Any, rate: float, rng: np.random.Generator) -> tuple[Any, Any]:
    """The most rows that have the rarer class at this rate, and which are of that class."""
    is_rare = (target == target.value_counts().index[-1]).to_numpy()
    rare, common = (rng.permutation(np.flatnonzero(each)) for each in (is_rare, ~is_rare))
    odds = rate / (1 - rate)
    rows = np.sort(np.r_[rare[: round(odds * len(common))], common[: round(len(rare) / odds)]])
    return table.iloc[rows].reset_index(drop=True), is_rare[rows]
