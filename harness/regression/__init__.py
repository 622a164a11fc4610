"""Comparing two sweeps, and nightly benchmarks against a baseline."""
