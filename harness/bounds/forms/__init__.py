"""The forms B0, B1, B2, G and J, which turn an envelope into a bound on a residual."""
