"""A shortcut proposes, and these check it with the user's own f and μ's own sampler.

f is evaluated at 128 points of μ, or fewer beyond 64 dimensions. The tests there are:

- A rewrite of f (factors, a ridge, a radial profile, fewer variables) has f's values, to within
  rounding.
- `exact zero` in several dimensions: f is a polynomial of that degree along chords between the
  points.
- r₀ in several dimensions: pairs of values differ by no more than it allows.
- A polynomial and its residual r: at most a share k⁻² of the points has |f − p| > k·r, up to
  chance (Markov's inequality); k⁻¹ in L¹, and none for the maximum.
- A sandwich: neither side crosses f.

In L², a polynomial of one variable, or one that is costly to build, is tested when it is first
asked for. A failure is then an error.

What each method does with a region that is too rare for its points:

- `Gauss grid`: what the grid's interpolant misses there joins the error. If that is much, a later
  method is used.
- `nested quadrature`: lines are cut through each of up to eight pieces. With more, the region's
  weight joins the error.
- Monte Carlo: four times the loss there raises the interval's upper end. If that is over the
  rest, the row is `unresolved`.
"""
