"""Orthogonal polynomials: their recurrence, bases, storage and export."""
