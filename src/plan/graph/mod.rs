//! Rewrites that add, merge and group stages.

pub mod band;
pub mod inline;
pub mod probe;
pub mod split;
