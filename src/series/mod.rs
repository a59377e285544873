//! Dependence across time: lagged information, transfer entropy, networks, and tests that allow for
//! memory. docs/time-series.md has the methods.
//!
//! A row's number is its time, and a [`Timeline`] says where each trial starts.

mod clock;
mod cycle;
mod family;
mod history;
mod lagged;
mod network;
mod record;
mod serial;
mod spectrum;
mod surrogates;
mod timeline;
mod transfer;
mod trend;

pub use lagged::{LaggedInfo, lagged};
pub use network::{Link, Network, Node};
pub use serial::{allow_for_memory, least_pvalues};
pub use timeline::Timeline;
pub use transfer::{Lags, Transfer, transfer};

use crate::data::{Column, NanPolicy};

/// The series as the policy reads them, unless one has a gap that propagates.
fn with_gaps<const N: usize>(sets: [&[Column]; N], policy: NanPolicy) -> Option<[Vec<Column>; N]> {
    let has_gaps = sets.iter().copied().flatten().any(|column| column.missing() > 0);
    let read = |column: &Column| match policy {
        NanPolicy::Value => column.gaps_as_value(),
        _ => column.clone(),
    };
    (policy != NanPolicy::Propagate || !has_gaps)
        .then(|| sets.map(|set| set.iter().map(read).collect()))
}
