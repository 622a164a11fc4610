"""Residual curves in one variable."""
