//! Rewrites that add, merge and group stages.

pub mod band;
pub mod borders;
pub mod constants;
pub mod hoist;
pub mod inline;
pub mod oversized;
pub mod probe;
pub mod quotients;
pub mod scatter;
pub mod signs;
pub mod split;
pub mod windows;
