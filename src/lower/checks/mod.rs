//! The checks that run with the program. One that fails ends the call with an error at its op.

pub mod accesses;
pub mod arithmetic;
pub mod recursion;
mod require;
pub mod settle;
pub mod sizes;

pub mod views;
