"""Sets and conditions, on laws drawn at random.

Each law has its own number of inputs, idle columns and noise, and its answer comes by Monte Carlo
from its density. These laws were held out from all tuning. `tests/cases/families.py` draws them.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np

import regomi
from cases import families
from cases.case import Case
from common import print_table

Error = Callable[[int, int], float]


def of_target(kind: str, number: int, n: int) -> float:
    case = families.against_target(kind, number)
    return regomi.mutual_info(**case.sample(np.random.default_rng(number), n)) - case.information


def of_sides(family: Callable[[int], Case], number: int, n: int) -> float:
    task = family(number)
    return regomi.mutual_info(*task.arrays(np.random.default_rng(number), n)) - task.information


def of_cause(number: int, n: int) -> float:
    _, case = families.common_cause(number, 0.6 * (number // 4 % 2))
    return regomi.mutual_info(**case.sample(np.random.default_rng(number), n)) - case.information


FAMILIES: dict[str, Error] = {
    "networks": partial(of_target, "networks"),
    "rules": partial(of_target, "rules"),
    "real covariates": partial(of_target, "real covariates"),
    "mixtures": partial(of_sides, families.mixture),
    "sensors": partial(of_sides, families.sensors),
    "common causes": of_cause,
}


def errors(family: str, numbers: Iterable[int], n: int) -> np.ndarray:
    return np.array([FAMILIES[family](number, n) for number in numbers])


def intervals(numbers: range, n: int) -> list[object]:
    found = []
    for kind, number in product(("networks", "rules", "real covariates"), numbers):
        case = families.against_target(kind, number)
        _, low, high = regomi.confidence_interval(**case.sample(np.random.default_rng(number), n))
        found.append([low <= case.information <= high, high - low])
    covered, width = np.mean(found, axis=0)
    return [f"{n:,}", len(found), f"{covered:.0%}", f"{width:.3f}"]


def main() -> None:
    def row(family: str, numbers: range, n: int) -> list[str]:
        found = errors(family, numbers, n)
        return [family, f"{abs(found).mean():.3f}", f"{found.mean():+.3f}", f"{found.max():+.3f}"]

    first = families.HELD_OUT
    laws = {2000: range(first, first + 16), 20_000: range(first, first + 6)}
    for n, numbers in laws.items():
        print_table(
            f"Errors in nats, n = {n:,}, {len(numbers)} laws of each family",
            ["family", "mean absolute", "mean", "highest"],
            (row(family, numbers, n) for family in FAMILIES),
        )
    print_table(
        "95% intervals for a table against a target",
        ["rows", "laws", "covered", "mean width"],
        (intervals(numbers, n) for n, numbers in laws.items()),
    )
