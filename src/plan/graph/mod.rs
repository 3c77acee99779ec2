//! Rewrites that add, merge and group stages.

pub mod band;
pub mod constants;
pub mod hoist;
pub mod inline;
pub mod probe;
pub mod quotients;
pub mod signs;
pub mod split;
pub mod windows;
