//! What a table's columns do together.

pub mod compare;
