//! A short closed tour.
