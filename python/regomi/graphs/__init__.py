"""Short Euclidean graphs over points, on the values themselves."""

from regomi.graphs._exact import knn, mst
from regomi.graphs._graph import Graph
from regomi.graphs._kmst import k_mst
from regomi.graphs._tsp import tsp

__all__ = ["Graph", "k_mst", "knn", "mst", "tsp"]
