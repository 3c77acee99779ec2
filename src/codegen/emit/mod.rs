//! Turns a plan into `scf` loops, `vector` ops and plain pointers.

mod access;
mod amend;
mod evaluate;
mod faults;
mod folds;
mod functions;
mod kernel;
mod lanes;
mod launch;
mod load;
mod loops;
mod parameters;
mod pointers;
mod runs;
mod scatter;
mod scope;
mod steps;
mod stopwatch;
mod store;
mod task;
mod tile;
mod unit;
mod vector;

pub use faults::Faults;
pub use functions::Functions;
pub use launch::{NEEDED_UNTIL, Site};
pub use scope::Scope;
pub use unit::Unit;
