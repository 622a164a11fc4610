"""Residual curves in one variable.

1. The window. A geometric grid out to 1e150 finds where p²·μ and f²·μ have their mass, and
   whether f²·μ decays at all. It is crowded around the roots and extrema of a formula's parts.
2. The panels. They follow the predicted zeros of the orthogonal polynomials, have an edge at
   every kink, and use Gauss–Jacobi nodes beside a singularity of the density. Ball arithmetic
   isolates a formula's kinks. A panel is split while its highest expansion coefficients are not
   negligible. A symmetric measure is folded in half. On data and on wide lattices, each crowded
   bin of atoms is replaced by its own Gauss rule, which is checked against all of them.
3. Enclosures. Two rules agree whenever both miss the same feature. So a formula, a named function
   and a `density` are evaluated in complex balls on a box around each panel, 1.25 half-widths by
   0.75. If f is analytic there with |f| ≤ M, its Chebyshev coefficients are at most 2M·2^−k. The
   panel is split while M is infinite, or over 2^26 times f's size, weighted by the panel's mass.
   Waves and piecewise polynomials need no box. After 4,096 splits, all that f's range allows on
   the panels still in doubt joins the error.
4. Doubles. The recurrence runs on √w·p_k and carries the residual vector, with a power of two for
   each node at which √w underflows. It reorthogonalises if it loses orthogonality. A formula is
   evaluated a second time with enlarged rounding errors; where that shows cancellation, as in
   `(1-cos(x))/x**2` or `exp(x**2)*erfc(x)`, its values come from balls.
5. The error is ten times the difference between two rules (40 and 48 nodes a panel), plus what
   the panels leave unresolved, the mass outside the window, and a bound on rounding.
6. More bits, only for degrees whose error is above 1e-10. Closed-form moments exist for `cos` and
   for piecewise polynomials under most named measures. Otherwise the float nodes and weights are
   read as exact, since a relative change in the weights moves every residual by no more than
   that. The window widens until the mass outside is small beside the residual itself. A `cos`
   that is sure to fall below 1e-9 under a classical measure is proved at once, with no pass in
   doubles.
"""
