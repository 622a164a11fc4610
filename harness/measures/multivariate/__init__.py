"""Measures on R^d that are not copies of one law."""
