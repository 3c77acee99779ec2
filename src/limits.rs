//! Bounds on the size of input, set well above real use.
