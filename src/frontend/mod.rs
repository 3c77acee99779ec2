//! Reads the three spec languages into the one model.
