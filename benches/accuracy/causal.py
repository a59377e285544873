"""The conditional test inside causal discovery, beside causal-learn's tests and CMIknn.

Times are CPU seconds on one thread, and the level is 5%. regomi's p-values are in closed form.

The mixed tables come from the `manm-cs` package, with the design of the comparison in
hpi-epic/mCMIkNN: 1, 3, 5 or 7 conditions; each column discrete with a chance of 0, 1/4, 1/2, 3/4 or
1; 2 to 4 codes; and links that are linear, quadratic or a cosine. Both sides follow the conditions
in the same way. Where there is a link, a discrete y has x as its only parent. Codes are passed as
plain numbers. KCI is slow, so it has only the first tables.

CMIknn, from tigramite, is timed with 10 shuffles, and scaled to its default of 500. KCI and RCIT
have causal-learn's defaults. The networks are those of `tests/cases/causal.py`, and the search is
causal-learn's PC. F1 is that of the skeleton.
"""

import math
import random
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from manm_cs.graph import GraphBuilder
from numpy.random import default_rng
from threadpoolctl import threadpool_limits

import regomi
from cases import causal
from common import cpu_time, print_table

ROWS, LEVEL = 1_000, 0.05
CONDITIONS, DISCRETE_SHARES = (1, 3, 5, 7), (0, 0.25, 0.5, 0.75, 1)
REPEATS, KCI_REPEATS, NETWORKS = 20, 2, 20
SHUFFLES, DEFAULT_SHUFFLES = 10, 500


def mixed_table(conditions: int, discrete_share: float, is_linked: bool, seed: int) -> Any:
    """x, y and then the conditions."""
    # manm-cs draws from the global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    fewest = random.randint(2, 4)
    builder = (
        GraphBuilder()
        .with_discrete_signal_to_noise_ratio(0.85)
        .with_min_discrete_value_classes(fewest)
        .with_max_discrete_value_classes(random.randint(fewest, 4))
        .with_continuous_noise_std(1.0)
        .with_scaled_parent_influence(True)
    )
    shapes = random.choices([float, lambda value: value**2, math.cos], k=conditions + 1)
    builder.sample_beta = lambda: 1.0
    variables = []
    for at in range(conditions + 2):
        causes = variables[: conditions + is_linked] if at >= conditions else []
        if random.random() < discrete_share:
            parents = causes[conditions:] or causes
            variables.append(builder.generate_discrete_variable(parents, at))
        else:
            builder.chose_function = iter(shapes).__next__
            variables.append(builder.generate_continuous_variable(causes, at))
    table = pd.DataFrame()
    for variable in variables:
        table[variable.idx] = variable.sample(table, ROWS)
    return np.roll(table.to_numpy(float), 2, axis=1)


def by_regomi(table: Any) -> float:
    return regomi.causal.pvalue(*table.T[:2], table[:, 2:], workers=1)


def by_kci(table: Any) -> float:
    return CIT(table, "kci")(0, 1, range(2, table.shape[1]))


def by_cmiknn(table: Any, shuffles: int = SHUFFLES) -> float:
    from tigramite.independence_tests.cmiknn import CMIknn

    test = CMIknn(significance="shuffle_test", sig_samples=shuffles, workers=1, seed=0)
    return test.run_test_raw(table[:, :1], table[:, 1:2], table[:, 2:])[1]


def mixed(first_seed: int = 100_000) -> Iterator[list[object]]:
    rows = []
    designs = product(range(REPEATS), CONDITIONS, DISCRETE_SHARES, (False, True))
    for seed, (repeat, *design) in enumerate(designs, first_seed):
        table = mixed_table(*design, seed)
        kci = float(by_kci(table) <= LEVEL) if repeat < KCI_REPEATS else np.nan
        rows.append([*design, by_regomi(table) <= LEVEL, kci])
    found = pd.DataFrame(rows, columns=["conditions", "discrete", "link", "regomi", "KCI"])
    parts = {f"{count} conditions": part for count, part in found.groupby("conditions")}
    parts |= {f"{share:.0%} discrete": part for share, part in found.groupby("discrete")}
    parts |= {"**all**": found, "those that KCI had": found.dropna()}
    for name, part in parts.items():
        rates = part.groupby("link")[["regomi", "KCI"]].mean().T.to_numpy(float).ravel()
        yield [name, len(part) // 2, part.KCI.count() // 2, *(f"{rate:.1%}" for rate in rates)]


def single_tests() -> Iterator[list[object]]:
    # This compiles its kernels.
    by_cmiknn(default_rng(0).normal(size=(100, 3)), 2)
    for conditions in CONDITIONS:
        tables = [mixed_table(conditions, 0, False, seed) for seed in range(10)]
        ours = np.mean([cpu_time(partial(by_regomi, table))[0] for table in tables])
        kci = cpu_time(partial(by_kci, tables[0]))[0]
        cmiknn = cpu_time(partial(by_cmiknn, tables[0]))[0] * DEFAULT_SHUFFLES / (SHUFFLES + 1)
        peers = (f"{seconds:.2f} ({seconds / ours:,.0f} times)" for seconds in (kci, cmiknn))
        yield [conditions, f"{ours:.4f}", *peers]


def searches(
    draw: Any, nodes: int, rows: int, tests: dict[str, dict[str, Any]], first_seed: int = 1_000
) -> Iterator[list[object]]:
    found = {name: [] for name in tests}
    for seed in range(first_seed, first_seed + NETWORKS):
        table, edges = draw(default_rng(seed), nodes, rows)
        for name, keywords in tests.items():
            np.random.seed(seed)  # noqa: NPY002 (for RCIT's features)
            seconds, graph = cpu_time(partial(pc, table, LEVEL, show_progress=False, **keywords))
            links = set(map(tuple, np.argwhere(np.triu(graph.G.graph != 0)).tolist()))
            f1 = 2 * len(links & edges) / (len(links) + len(edges))
            found[name].append([f1, len(links - edges), len(edges - links), seconds])
    for name, own in found.items():
        f1, false, missed, seconds = np.mean(own, axis=0)
        yield [name, f"{f1:.3f}", f"{false:.1f}", f"{missed:.1f}", f"{seconds:.3f}"]


OURS = {"indep_test": "regomi", "workers": 1}
NUMERIC = {"regomi": OURS, "RCIT": {"indep_test": "rcit"}, "Fisher's z": {}}
DISCRETE = {
    "regomi, codes declared as labels": {**OURS, "labels": range(20)},
    "regomi, codes as numbers": OURS,
    "chi-square": {"indep_test": "chisq"},
}


@threadpool_limits.wrap(limits=1)
def main() -> None:
    warnings.simplefilter("ignore")
    regomi.causal.register_causallearn()
    print_table(
        f"Mixed tables of {ROWS:,} rows:",
        ["tables", "of each kind", "for KCI", "false alarms", "power", "KCI's alarms", "its power"],
        mixed(),
    )
    print_table(
        f"Seconds for one test on {ROWS:,} continuous rows, with nothing remembered:",
        ["conditions", "regomi", "KCI", "CMIknn"],
        single_tests(),
    )
    header = ["test", "F1", "false edges", "missed edges", "seconds"]
    print_table(
        f"PC on 10 nodes and {ROWS:,} rows, means over {NETWORKS} networks of each kind:",
        ["kind", *header],
        (
            [kind, *row]
            for kind, draw in causal.NETWORKS.items()
            for row in searches(draw, 10, ROWS, NUMERIC)
        ),
    )
    print_table(
        f"PC on 20 discrete nodes and 2,000 rows, means over {NETWORKS} networks:",
        header,
        searches(causal.discrete, 20, 2_000, DISCRETE),
    )
