//! Replaces each checked use of a named op by `linalg.generic`.
