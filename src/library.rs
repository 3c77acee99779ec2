//! A set of checked ops, by name.
