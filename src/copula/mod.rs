//! From columns to points: ranks, ties, normal scores, whitening.
