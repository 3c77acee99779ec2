//! One binary for all integration tests, because each binary links the whole of MLIR.

mod api;
mod bytes;
mod cache;
mod dialect;
mod extrema;
mod fast_paths;
mod gradients;
mod languages;
mod launches;
mod lit;
mod lowering;
mod math;
mod property;
mod scalars;
mod sums;
mod support;
mod tracing;
mod uses;
mod versions;
mod weights;
