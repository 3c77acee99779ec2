//! ODS and C++ for an out-of-tree dialect.
