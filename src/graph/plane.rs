//! Distances to the nearest neighbours in the plane.
