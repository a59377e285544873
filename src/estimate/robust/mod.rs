//! Entropy of the densest part of a point cloud.
