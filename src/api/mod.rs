//! The public interface: load ops, compile once, call many times.
