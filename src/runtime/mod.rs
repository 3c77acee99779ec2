//! Runs compiled code.
