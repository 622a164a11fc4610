"""Residual curves in several dimensions."""
