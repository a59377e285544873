"""The tuned constants.

`make calibrate` chooses each constant that the source uses as `tuned!`, and writes it there. It is
one round of a coordinate search, on the suites of `benches/_suites.py`, whose laws are set aside
for tuning. A constant moves by a factor of 1.5, again and again, while that lowers its suite's loss
by a hundredth and by over two standard errors, and by over one on a second batch of laws. Each cell
is the rise in loss from the constant's former value, with its standard error. "same" means that no
trial changed, so that the suite does not bear on that side of the value.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import NamedTuple

from _suites import change, losses, prepared
from common import print_table

SOURCE = Path(__file__).parent.parent / "src"
STEP = 1.5
# The first law of each batch. Those from `families.HELD_OUT` on are for reporting.
BATCHES = 0, 500
# The first that starts a constant's path and name picks the suite that scores it.
SUITES = {
    "estimate/scores.rs:LEFT": "targets",
    "estimate/scores": "intervals",
    "estimate/entropy": "entropies",
    "estimate/gaussian": "orders",
    "estimate/robust": "outliers",
    "estimate/cloud": "sides",
    "estimate/total": "totals",
    "estimate": "pairs",
    "stats": "pairs",
    "learn/condition": "conditions",
    "learn/mixture": "unusual targets",
    "learn/pattern": "unusual targets",
    "learn": "targets",
    "inference/min_p": "pair tests",
    "inference/pair": "pair tests",
    "inference": "tests",
    "explain": "selections",
    "series": "series",
    "register": "poses",
}


class Constant(NamedTuple):
    file: str
    name: str
    value: float
    is_whole: bool

    @property
    def suite(self) -> str:
        return next(SUITES[at] for at in SUITES if f"{self.file}:{self.name}".startswith(at))

    def scaled(self, factor: float) -> "Constant":
        value = self.value * factor
        return self._replace(value=round(value) if self.is_whole else float(f"{value:.2g}"))

    def rise_to(self, other: "Constant", first: int) -> tuple[float, float]:
        """From one of its values to another. The source's own needs no setting."""
        settings = (
            "" if each in CONSTANTS else f"{each.file}:{each.name}={each.value}"
            for each in (self, other)
        )
        return change(*(losses(self.suite, first, setting) for setting in settings))

    def write(self) -> None:
        path = SOURCE / self.file
        declared = rf"(const {self.name}: \w+ = )[\d._]+"
        path.write_text(re.sub(declared, rf"\g<1>{self.value}", path.read_text("utf-8")), "utf-8")


def constants() -> Iterator[Constant]:
    for path in sorted(SOURCE.rglob("*.rs")):
        text = path.read_text("utf-8")
        for name, value in re.findall(r"const (\w+): \w+ = ([\d._]+);", text):
            if f"tuned!({name})" in text:
                is_whole = "." not in value
                number = int(value) if is_whole else float(value)
                yield Constant(path.relative_to(SOURCE).as_posix(), name, number, is_whole)


CONSTANTS = list(constants())


def best(constant: Constant) -> Constant:
    def is_better(old: Constant, new: Constant) -> bool:
        changes = (old.rise_to(new, first) for first in BATCHES)
        least = losses(constant.suite, BATCHES[0]).mean() / 100
        bars = zip((2, 1), changes, strict=True)
        return all(-rise > max(bar * error, least) for bar, (rise, error) in bars)

    for factor in STEP, 1 / STEP:
        found = constant
        while is_better(found, found.scaled(factor)):
            found = found.scaled(factor)
        if found != constant:
            return found
    return constant


def row(constant: Constant) -> list[object]:
    found = best(constant)
    if found != constant:
        found.write()
    rises = (constant.rise_to(constant.scaled(factor), BATCHES[0]) for factor in (1 / STEP, STEP))
    cells = [f"{rise:+.4f} ± {error:.4f}" if error else "same" for rise, error in rises]
    value = found.value if found == constant else f"{constant.value}, now **{found.value}**"
    return [f"`{constant.file}`", f"`{constant.name}`", value, constant.suite, *cells]


def main() -> None:
    if not change(*(losses("pairs", BATCHES[0], setting) for setting in ("", "boundary=0")))[1]:
        raise SystemExit("This build can't vary its constants: run `make calibrate`.")
    for suite in dict.fromkeys(constant.suite for constant in CONSTANTS):
        for first in BATCHES:
            prepared(suite, first)
    header = ["file", "constant", "value", "suite", f"over {STEP}", f"times {STEP}"]
    with ThreadPoolExecutor(cpu_count()) as pool:
        print_table(f"{len(CONSTANTS)} constants", header, pool.map(row, CONSTANTS))
