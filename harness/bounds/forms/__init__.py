"""The forms B0, B1, B2, G and J, which turn an envelope into a bound on a residual.

For `smoothed` and `concepts` with k directions, G and M are the only forms. G's second term is
then √(k·V²·(R/2π)^k·∫ E²·ξ^(k−1)·exp(−σ²ξ²)), where V is the volume of the unit ball in R^k and E
holds in every direction.

Integrals are upper sums, at most about 0.7% too high (a few percent for `smoothed_interval`, and
up to π/2 times if the interval is much wider than 1/ξ). Free parameters are searched on grids,
and an envelope or a form that loses at a few probes is left out; any such choice gives a valid
bound. Above degree 1,024 integrals are taken at degrees 0.5% apart.
"""
