//! The one model of an op.
