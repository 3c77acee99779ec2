//! A plain evaluator: the oracle for the tests.
