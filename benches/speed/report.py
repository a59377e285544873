"""The report, beside phik's matrix.

Seconds of processor time on one thread, for the whole page, after the imports. phik gives its
matrix alone, with no p-values, and has to be told which columns are numbers. `shape` is the share
of `associations` that goes to naming every pair's shape.
"""

import contextlib
import warnings
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import phik

import regomi
from cases.real import flights_file, rdataset
from common import cpu_time, print_table


def wide() -> Any:
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(1_000, 500)) + rng.normal(size=(1_000, 50)).repeat(10, 1))


def phik_seconds(table: Any) -> float:
    numbers = list(table.select_dtypes("number"))
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        return cpu_time(lambda: phik.phik_matrix(table, numbers, njobs=1))[0]


def share_of_shapes(table: Any) -> float:
    whole, _ = cpu_time(lambda: regomi.associations(table, workers=1))

    def none(_: Any, x: Any, *__: Any) -> dict[str, Any]:
        return {"shape": np.full(len(x), "", object), "plain_score": np.full(len(x), np.nan)}

    with mock.patch("regomi._associations.shapes", none):
        return 1 - cpu_time(lambda: regomi.associations(table, workers=1))[0] / whole


def row(name: str, table: Any, target: str | None, peer: float | None = None) -> list[str]:
    seconds, page = cpu_time(lambda: regomi.report(table, target, workers=1))
    return [
        name,
        "{:,} by {}".format(*table.shape),
        target or "",
        f"{len(page.html.encode()) / 1e6:.2f}",
        f"{seconds:.1f}",
        f"{peer:.1f}" if peer else "",
        "" if target else f"{share_of_shapes(table):.0%}",
    ]


def main() -> None:
    ames, flights = rdataset("modeldata", "ames"), pd.read_csv(flights_file())
    regomi.report(ames.iloc[:50, :5])
    peer = phik_seconds(ames)
    cases = [
        ("Ames", ames, None, peer),
        ("Ames", ames, "Sale_Price", peer),
        ("flights", flights, None),
        ("flights", flights, "arr_delay"),
        ("50 clusters of Gaussian columns", wide(), None),
    ]
    header = ["table", "size", "target", "MB", "regomi", "phik", "`shape`"]
    print_table("The page's size and time", header, (row(*case) for case in cases))
