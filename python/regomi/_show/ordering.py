"""An order of a matrix's columns in which those that depend on each other stand side by side."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

# The best order of a tree's leaves costs the cube of their number.
_MOST_ORDERED = 500


def clustered(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """By average linkage."""
    strength = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
    distances = squareform(strength.max() - strength, checks=False)
    tree = linkage(distances, "average", optimal_ordering=len(values) <= _MOST_ORDERED)
    order = np.asarray(leaves_list(tree), dtype=np.intp)
    totals = strength.sum(axis=0)[order]
    half = len(order) // 2
    # The stronger end goes to the top left, where reading starts.
    return order if totals[:half].sum() >= totals[-half:].sum() else order[::-1]
