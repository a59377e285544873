//! The crate's one error type, and the stated limits on input.

/// Why a call gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input has no answer. The text names the argument or column, and what to do.
    #[error("{0}")]
    Invalid(String),
    #[error("{found} {what} is over the limit of {limit}")]
    OverLimit { what: &'static str, found: usize, limit: usize },
    #[error("not enough memory: the call may need {} MB more", bytes.div_ceil(1_000_000))]
    OutOfMemory { bytes: usize },
    /// The system has no room for their stacks, or allows no more threads.
    #[error("not enough memory or threads to start {workers} workers: {cause}")]
    Threads { workers: usize, cause: String },
    /// A fault of ours, or of the system.
    #[error("internal error: {0}")]
    Internal(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Invalid`] with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::runtime::error::Error::Invalid(format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;

/// A stated limit on input.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    what: &'static str,
    limit: usize,
}

impl Limit {
    /// Row numbers are `u32` throughout.
    pub const ROWS: Self = Self { what: "rows", limit: 1 << 31 };
    pub const GRAPH_COLUMNS: Self = Self { what: "columns in one graph", limit: 2_000 };
    pub const SET_COLUMNS: Self = Self { what: "columns in a set", limit: 200_000 };
    pub const MATRIX_COLUMNS: Self = Self { what: "columns in a matrix", limit: 20_000 };
    pub const NEIGHBOURS: Self = Self { what: "neighbours", limit: 1_000 };

    pub fn check(self, found: usize) -> Result<()> {
        let Self { what, limit } = self;
        if found > limit { Err(Error::OverLimit { what, found, limit }) } else { Ok(()) }
    }
}

/// `vec![value; len]` for a result that may be far larger than its input, or than any address.
pub fn try_vec<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = try_with_capacity(len)?;
    items.resize(len, value);
    Ok(items)
}

pub fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    if items.try_reserve_exact(len).is_err() {
        let bytes = len.saturating_mul(size_of::<T>());
        return Err(Error::OutOfMemory { bytes });
    }
    Ok(items)
}
