//! Exact nearest neighbours, with their indices.
