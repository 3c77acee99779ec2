//! Takes a module of generics down to the LLVM dialect.
