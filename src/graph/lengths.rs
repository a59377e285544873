//! Distances to the nearest neighbours, without their indices.
