"""What the graph functions accept and refuse, and how they behave in a process."""

import os
import subprocess
import sys
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

from regomi.graphs import k_mst, knn, mst, tsp

BUILDS = [partial(knn, k=1), mst, tsp, partial(k_mst, n_keep=3)]
TRIANGLE = np.array([[0, 0], [3, 4], [3, 5]])


def run(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", "import numpy as np, regomi\n" + code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=100,
    )


@pytest.mark.parametrize(
    "points",
    [
        TRIANGLE.tolist(),
        tuple(map(tuple, TRIANGLE)),
        TRIANGLE.astype(np.uint8),
        TRIANGLE.astype(np.float16),
        TRIANGLE.astype(np.longdouble),
        TRIANGLE.astype(">f8"),
        np.asfortranarray(TRIANGLE, float),
        TRIANGLE.astype(float)[:, ::-1],
        np.ma.masked_array(TRIANGLE),
        TRIANGLE + 2**62,
        [[Decimal(value) for value in row] for row in TRIANGLE.tolist()],
        pd.DataFrame(TRIANGLE).astype({0: "Int64", 1: float}),
        pl.DataFrame(TRIANGLE),
        [0, 5, 6],
        pd.Series([0, 5, 6]),
    ],
)
def test_any_container_of_real_numbers_will_do(points):
    tree = mst(points)
    assert (tree.edges.tolist(), tree.lengths.tolist()) == ([[1, 2], [0, 1]], [1, 5])
    assert (tree.edges.dtype, tree.lengths.dtype) == (np.int64, np.float64)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        ([[0, 0], [1, np.nan], [2, 2]], ValueError, "finite, but has NaN in row 1, column 1"),
        ([[0, 0], [1, 1], [-np.inf, 2]], ValueError, "finite, but has -inf in row 2, column 0"),
        ([0, None, 2], ValueError, "finite.*row 1"),
        (np.ma.masked_equal([0, 1, 2], 1), ValueError, "finite.*row 1"),
        (pl.Series([0, None, 2]), ValueError, "finite.*row 1"),
        ([0, 1, 10**400], ValueError, "too large"),
        (["1", "2", "3"], TypeError, "real numbers"),
        (pd.Series([1, 2, 3], dtype="category"), TypeError, "real numbers"),
        (pl.DataFrame({"a": [1, 2, 3], "b": list("xyz")}), TypeError, "'b' must hold real numbers"),
        (np.arange(3) * 1j, TypeError, "real numbers"),
        (np.arange(3).astype("datetime64[D]"), TypeError, "real numbers"),
        ([[0, 1], [2], [3, 4]], ValueError, "differ in length"),
        (np.zeros((3, 0)), ValueError, "no columns"),
        (np.zeros((3, 2, 2)), ValueError, "dimensions"),
        (np.zeros((3, 2_001)), ValueError, "limit of 2000"),
        (np.broadcast_to(0.0, (2**31 + 1, 2)), ValueError, f"limit of {2**31}"),
    ],
)
def test_bad_points_are_refused(build, points, error, message):
    with pytest.raises(error, match=message):
        build(points)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (partial(knn, k=0), ValueError, "k must be at least 1"),
        (partial(knn, k=3), ValueError, "is 3 for 3 points"),
        (partial(knn, k=1_001), ValueError, "limit of 1000"),
        (partial(knn, k=1.0), TypeError, "k must be an integer"),
        (partial(mst, algorithm="kruskal"), ValueError, "algorithm must be one of"),
        (partial(mst, workers=0), ValueError, "workers"),
        (partial(mst, alpha=0.5), TypeError, "alpha"),
    ],
)
def test_bad_keywords_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(TRIANGLE)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_a_graph_too_big_for_memory_is_an_exception():
    result = run(
        """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
try:
    regomi.graphs.knn(np.arange(400_000), 1_000, workers=1)
except MemoryError:
    print(regomi.graphs.knn([0, 2], 1, workers=1).lengths)
""",
        OPENBLAS_NUM_THREADS="1",
    )
    assert result.stdout == "[2. 2.]\n", result.stderr


def test_ctrl_c_stops_the_work_and_the_next_call_runs():
    """Each of these calls would outlast `run`'s timeout."""
    result = run("""
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in a background process
points = np.random.default_rng(0).random((1_000_000, 24))
for build in (
    lambda: regomi.graphs.knn(points, 1),
    lambda: regomi.graphs.mst(points, algorithm="prim"),
):
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    try:
        build()
    except KeyboardInterrupt:
        print(regomi.graphs.mst([0, 2]).lengths)
""")
    assert result.stdout == "[2.]\n[2.]\n", result.stderr


def test_capping_the_simd_level_changes_no_result():
    code = """
points = np.random.default_rng(0).normal(size=(3_000, 3)).round(1)
print(regomi._core.simd)
print(hash(tuple(regomi.graphs.knn(points, 4).edges.ravel().tolist())))
print(hash(tuple(regomi.graphs.mst(points).edges.ravel().tolist())))
print(regomi.total_correlation(points.cumsum(axis=1)))
"""
    (best, *full), (avx2, *capped), (portable, *least) = (
        run(code, REGOMI_SIMD=cap).stdout.split() for cap in ("", "avx2", "portable")
    )
    assert (avx2, portable) == ("portable" if best == "portable" else "avx2", "portable")
    assert len(full) == 3
    assert full == capped == least


def test_an_unknown_simd_level_is_an_error():
    assert "REGOMI_SIMD must be avx512, avx2 or portable" in run("", REGOMI_SIMD="avx3").stderr
