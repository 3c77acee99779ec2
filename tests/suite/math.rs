//! The vector forms of the transcendental functions, against the C library.
