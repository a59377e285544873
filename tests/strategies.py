"""Awkward columns and tables, for the properties."""

import numpy as np
from hypothesis import strategies as st

SHAPES = {
    "continuous": lambda rng, driver: driver + rng.normal(size=len(driver)),
    "independent": lambda rng, driver: rng.standard_cauchy(len(driver)),
    "copy": lambda rng, driver: driver,
    "mirror": lambda rng, driver: -driver,
    "near copy": lambda rng, driver: driver + 0.01 * rng.normal(size=len(driver)),
    "square": lambda rng, driver: driver**2,
    "rounded": lambda rng, driver: (2 * driver + rng.normal(size=len(driver))).round(),
    "binary": lambda rng, driver: 1.0 * (driver > rng.normal()),
    "censored": lambda rng, driver: np.maximum(driver + rng.normal(size=len(driver)), 0),
    "constant": lambda rng, driver: np.ones(len(driver)),
    "sorted": lambda rng, driver: np.arange(len(driver), dtype=float),
}


@st.composite
def tables(draw, columns=(2, 4), gaps=True, infinities=True):
    """Floats, with ties, constants, copies, infinities, NaN and as few as 5 complete rows."""
    n = draw(st.integers(5, 12) | st.integers(13, 300))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    driver = rng.normal(size=n)
    shapes = draw(st.lists(st.sampled_from(list(SHAPES)), min_size=columns[0], max_size=columns[1]))
    table = np.column_stack([SHAPES[shape](rng, driver) for shape in shapes])
    wild = [0.0, -0.0, 5e-324, -1e308, 1e308] + [np.inf, -np.inf] * infinities
    for value in draw(st.lists(st.sampled_from(wild), max_size=3)):
        table[rng.integers(n), rng.integers(len(shapes))] = value
    if gaps and draw(st.booleans()):
        table[5:][rng.random((n - 5, len(shapes))) < 0.15] = np.nan
    return rng.permutation(table) if draw(st.booleans()) else table


@st.composite
def estimators(draw):
    """Keywords that go together: every graph, method and kind of order."""
    method = draw(st.sampled_from(["calibrated", "calibrated", "paper", "histogram"]))
    graphs = ["knn"] if method == "histogram" else ["knn", "knn", "mst", "tsp", "kmst"]
    graph = draw(st.sampled_from(graphs))
    alpha = draw(st.sampled_from([1, 1, 0.5, 0.999, 0.05] + [1.5] * (graph == "knn")))
    keep = {"keep": 0.8} if graph == "kmst" else {}
    return {"method": method, "graph": graph, "alpha": alpha, "clip": draw(st.booleans())} | keep


def bent(table, seed):
    """Each column through a strictly increasing map of its own, exactly."""
    rng = np.random.default_rng(seed)
    result = np.full(table.shape, np.nan)
    for column, out in zip(table.T, result.T, strict=True):
        present = ~np.isnan(column)
        values, codes = np.unique(column[present], return_inverse=True)
        steps = rng.lognormal(sigma=3, size=len(values)) + 1
        out[present] = (steps.cumsum() - 50)[codes] * 10.0 ** rng.integers(-200, 200)
    return result
