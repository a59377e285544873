//! The greedy k-point minimum spanning tree.
