"""Classes of functions of one form, whose law is known: an engine for each kind of ball.

A class is a unit ball under a linear map T. Let R = (I − P_D)·T and K = R*R.

The relaxation. g is constant on up to 540 + 3·D cells, which are halved where the worst g turns
fastest. The relaxation of degree 2 gives weights w, and gᵀKg ≤ Σw·λ_max(w^−½·K·w^−½) for every
such g. By Nesterov's theorem that is within 1.26 of the truth. The high end adds an estimate of
what finer cells could gain, about 0.1 to 0.5%, and the errors of quadrature and rounding.
Rounding the relaxation gives the member, which is then solved afresh as a single function. Above
degree 64, degrees are skipped while the worst case falls by less than 1.5%, and take their ends
from their neighbours.

The singular value is taken on an orthonormal basis of the kernel's space: Taylor's for `rbf`,
spherical Bessel functions for `sinc`, and otherwise, or where μ is too wide for those, the
kernel's pivoted Cholesky factor. What the basis leaves out goes into the high end.

The search interpolates between members until two interpolants agree. Among atoms a residual has
corners, so it only halves intervals; for `halfspaces` it tries every gap. An activation must be
straight far out, or a piecewise polynomial. For another, such as `cos` or `exp`, for one that
bends beyond ±1e5, and among atoms for one with a jump or with details that need over 3,000
thresholds, the search cannot cover every t, and the high end is `bound` or empty.

The search takes as many bits as it needs: `smoothed_halfspaces` under the Gaussian takes about 5
s at degree 64 and 20 s at 128, and `bandlimited` under a heavy tail can take a minute. The other
two work in doubles. A worst case below about 1e-13 is `unresolved`, and so is one below 1e-6 by
Cholesky's factor. A σ that is a millionth of μ's width, or a million times it, takes some 5 s a
degree.
"""
