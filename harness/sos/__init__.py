"""Sum-of-Squares certificates for the moments of a measure, and their checker.

The least B is the least top eigenvalue among the Gram matrices of E⟨u,X⟩^m. `dense/model.py`
states that in cvxpy. Our solver runs Douglas–Rachford splitting with Anderson acceleration, and
tracks only the few eigenvectors that matter. No solver's objective is reported. Its matrix is
moved to the nearest true Gram matrix, whose top eigenvalue, plus a margin of 1.1e-9 for rounding,
is `upper`. The data is scaled first, so its units do not matter.

The spectral solver takes for S the points' second moments, with their eigenvalues cut off at one
of three levels, and searches over ρ with Lanczos's method. The lowest cut gives S = I, and with
it the usual shift by (tr A)² − ‖A‖².
"""

from harness.sos.certificate import Certificate, verify
from harness.sos.certification import certify
from harness.sos.checker import InvalidCertificate
from harness.sos.limits import check_size

__all__ = ["Certificate", "InvalidCertificate", "certify", "check_size", "verify"]
