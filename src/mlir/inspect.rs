//! Questions about ops and values that code generation and lowering share.
