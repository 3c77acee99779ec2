//! Typed, strided arrays and the files that hold them.
