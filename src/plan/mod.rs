//! A pure function from loop nests and a target to a printable plan.

pub mod target;
