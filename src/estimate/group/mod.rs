//! Information between groups of columns, and given others.
