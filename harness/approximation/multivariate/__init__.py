"""Residual curves in several variables."""
