//! The kd-tree and SIMD lanes that the graphs share.
