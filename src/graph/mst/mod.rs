//! The exact Euclidean minimum spanning tree.
