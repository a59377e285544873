//! Shannon and Rényi information and entropy, from ranks and Euclidean graphs.
//!
//! Each module uses only those above it in docs/architecture.md. The names below are all that the
//! bindings and the benchmarks call.

mod data;
mod estimate;
mod explain;
mod graph;
mod inference;
mod learn;
#[cfg(feature = "python")]
mod python;
mod register;
mod runtime;
mod series;
mod stats;

pub use data::{Column, Counts, NanPolicy, Points, Question, empirical, float_key};
pub use estimate::entropy::{Numbers, differential, discrete};
pub use estimate::information::{Measure, mutual, total};
pub use estimate::robust::{RobustEntropy, RobustSettings, robust_entropy};
pub use estimate::table::{Table, without_copies};
pub use estimate::wide::screen;
pub use estimate::{GraphKind, Method, Order, Settings, simulate_boundary_null, simulate_null};
pub use explain::compare::compare;
pub use explain::select::{Wanted, select};
pub use explain::shape::{least_information, ranks_given, trend};
pub use explain::{importance, interactions};
pub use graph::Graph;
pub use graph::kmst::k_mst;
pub use graph::knn::{Engine, knn_by};
pub use graph::lengths::map_chunks;
pub use graph::mst::{Algorithm, mst};
pub use graph::tsp::tsp;
pub use inference::independence::test;
pub use inference::interval::interval;
pub use inference::min_p::Resamples;
pub use inference::table::{Associations, test_pairs};
pub use inference::tester::{Tester, pvalue};
pub use register::{
    Affine, Linear, Pixels, Point, Registration, Request, Transform, register_images,
    register_volumes,
};
pub use runtime::error::{Error, Limit, Result, try_vec, try_with_capacity};
pub use runtime::memory::Need;
pub use runtime::random::stream;
pub use runtime::simd::{level as simd_level, name as simd_name};
pub use runtime::task::{Progress, advance, checkpoint, expect, run, run_within};
pub use series::{
    LaggedInfo, Lags, Link, Network, Node, Timeline, Transfer, allow_for_memory, lagged,
    least_pvalues, transfer,
};
pub use stats::tail::adjust;
