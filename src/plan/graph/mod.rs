//! Rewrites that add, merge and group stages.

pub mod band;
pub mod constants;
pub mod inline;
pub mod probe;
pub mod signs;
pub mod split;
