"""Families of workloads: each gives its MLIR, its work and its result in array notation."""
