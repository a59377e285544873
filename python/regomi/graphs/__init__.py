"""Short Euclidean graphs over points, on the values themselves."""

from regomi.graphs._exact import knn, mst
from regomi.graphs._graph import Graph

__all__ = ["Graph", "knn", "mst"]
