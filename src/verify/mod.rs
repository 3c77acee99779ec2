//! Proves that a spec is sound and that a use fits it.
