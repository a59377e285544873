//! Tests of independence, intervals, and time series.
