"""Drift, beside other tests.

How often each test finds a change between two tables of 300 rows, at the 5% level. The changes to
Gaussian columns are those of `tests/cases/drift.py`. Each is tried 12 times in 2 and in 10 columns,
6 times in 50, and twice in 400. Each change to ten real tables is tried twice on each.

- MMD has a Gaussian kernel with the median heuristic, on standardized columns and indicators of
  labels, and 199 permutations.
- The classifier is LightGBM with 50 trees, trained on half of the rows. Its scores on the other
  half get Mann and Whitney's test.
- The columns' vote follows evidently's default for up to 1,000 rows, with SciPy's tests. A number
  with over five values gets Kolmogorov and Smirnov's, any other column a chi-squared test, and the
  table has drifted if half of them have. evidently 0.7.23 itself can't be imported with pandas 3.1.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from numpy.random import Generator
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import regomi
from cases.drift import CHANGES
from cases.real import HELD_OUT_TABLES
from common import print_table

ROWS = 300
TRIALS = {2: 12, 10: 12, 50: 6, 400: 2}


def pooled(a: pd.DataFrame, b: pd.DataFrame) -> tuple[Any, Any]:
    both = pd.get_dummies(pd.concat([a, b]), dtype=float).astype(float)
    both = ((both - both.mean()) / both.std()).fillna(0)
    return both.to_numpy(), np.repeat([0, 1], [len(a), len(b)])


def mmd(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    (points, sides), rng = pooled(a, b), np.random.default_rng(0)
    squares = pdist(points, "sqeuclidean")
    kernel = squareform(np.exp(-squares / np.median(squares)))
    signs = np.array([sides, *(rng.permutation(sides) for _ in range(199))]) - sides.mean()
    sizes = ((signs @ kernel) * signs).sum(axis=1)
    return np.mean(sizes >= sizes[0]) <= 0.05


def classifier(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    points, sides = pooled(a, b)
    model = LGBMClassifier(n_estimators=50, max_bin=63, n_jobs=1, verbose=-1)
    scores = model.fit(points[::2], sides[::2]).booster_.predict(points[1::2])
    low, high = (scores[sides[1::2] == side] for side in (0, 1))
    return stats.mannwhitneyu(low, high, alternative="less").pvalue <= 0.05


def vote(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    def pvalue(old: pd.Series, new: pd.Series) -> float:
        both = pd.concat([old, new])
        if pd.api.types.is_numeric_dtype(both) and both.nunique() > 5:
            return stats.ks_2samp(old, new, method="asymp").pvalue
        sides = np.repeat([0, 1], [len(old), len(new)])
        return stats.chi2_contingency(pd.crosstab(sides, both.to_numpy())).pvalue

    return np.mean([pvalue(a[name].dropna(), b[name].dropna()) <= 0.05 for name in a]) >= 0.5


TESTS: dict[str, Callable[[pd.DataFrame, pd.DataFrame], bool]] = {
    "regomi": lambda a, b: regomi.compare(a, b, workers=1).pvalue <= 0.05,
    "MMD": mmd,
    "classifier": classifier,
    "columns' vote": vote,
}


def biased(rng: Generator, b: pd.DataFrame, name: str) -> pd.DataFrame:
    return b[(b[name] > b[name].median()) | (rng.random(len(b)) < 0.5)]


# Each changes one column, chosen at random among the numbers with many values.
PLANTED: dict[str, Callable[[Generator, pd.DataFrame, str], pd.DataFrame]] = {
    "a column is shuffled": lambda rng, b, name: b.assign(**{name: rng.permutation(b[name])}),
    "a tenth of its values are doubled": lambda rng, b, name: b.assign(
        **{name: b[name] * (1 + (rng.random(len(b)) < 0.1))}
    ),
    "half of the rows below its median are lost": biased,
}


def verdicts() -> Iterator[dict[str, Any]]:
    def tested(change: str, tables: str, a: Any, b: Any) -> dict[str, Any]:
        found = {name: test(pd.DataFrame(a), pd.DataFrame(b)) for name, test in TESTS.items()}
        return {"change": change, "tables": tables, **found}

    rng = np.random.default_rng(100)
    for name, change in CHANGES.items():
        for width in np.repeat(list(TRIALS), list(TRIALS.values())):
            a, b = rng.normal(size=(2, ROWS, width))
            yield tested(name, f"{width} columns", a, change(rng, b))
    for name, plant in PLANTED.items():
        for table in 2 * HELD_OUT_TABLES:
            rows = table.load()[0].sample(frac=1, random_state=rng)[: 2 * ROWS]
            numbers = [own for own in rows.select_dtypes("number") if rows[own].nunique() > 16]
            yield tested(name, "real", rows[::2], plant(rng, rows[1::2], rng.choice(numbers)))


def main() -> None:
    found = pd.DataFrame(verdicts())
    for key in "change", "tables":
        means = found.groupby(key, sort=False)[list(TESTS)].mean()
        means.loc["all trials"] = found[list(TESTS)].mean()
        rows = ([name, *map("{:.0%}".format, row)] for name, row in means.iterrows())
        print_table(f"Power, by {key}", [key, *TESTS], rows)
