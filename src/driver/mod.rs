//! The pipeline, from text to machine code.
