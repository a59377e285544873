//! The mean and variance of the default statistic under independence, by rows and dimension. They
//! are interpolated from a stored table, so that a call need not simulate them.

use super::null::Null;

/// Each row of the table comes from so many points, and in the plane from 32 times as many.
pub const POINTS: usize = 250_000;
/// For each dimension from 2, rows of: n, the mean statistic + ln n, and its variance * n.
/// `make null-table` writes the file.
#[allow(clippy::approx_constant, reason = "simulated numbers may resemble any constant")]
const TABLE: &[&[(usize, f64, f64)]] = include!("null_table.in");

/// The null of independent ranks, interpolated in ln n, if the table covers it.
pub fn lookup(n: usize, dim: usize) -> Option<Null> {
    let rows = TABLE.get(dim - 2)?;
    let (mean, variance) = match rows.partition_point(|row| row.0 < n) {
        0 => (rows[0].1, rows[0].2),
        above if above < rows.len() => {
            let (low, high) = (rows[above - 1], rows[above]);
            let share = (n as f64 / low.0 as f64).ln() / (high.0 as f64 / low.0 as f64).ln();
            (low.1 + share * (high.1 - low.1), low.2 + share * (high.2 - low.2))
        }
        // In the plane, the last row is as near the limit as simulation can tell.
        above if dim == 2 => (rows[above - 1].1, rows[above - 1].2),
        _ => return None,
    };
    Some(Null { means: vec![mean - (n as f64).ln()], variances: vec![variance / n as f64] })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimate::{Order, default_ranks};

    #[test]
    fn the_plane_tends_to_the_entropy_of_a_gaussian() {
        // The mean of ln(n pi e²) - digamma(k) tends to the entropy, ln(2 pi) + 1.
        let (n, order) = (1_000_000, Order::shannon());
        let counts = default_ranks(n).iter().map(|&rank| order.log_count(rank)).sum::<f64>() / 6.0;
        let limit = counts + 2f64.ln() + 1.0 - (n as f64).ln();
        // The lattice and the outskirts each move it by about one over the root of n.
        assert!((lookup(n, 2).unwrap().means[0] - limit).abs() < 0.002);
    }
}
