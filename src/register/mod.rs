//! Image registration.
