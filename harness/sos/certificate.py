"""From a measure or a sample to a certificate."""

import io
from dataclasses import dataclass, field, replace
from math import ldexp, prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.measures import Empirical, Measure
from harness.parameters import Floats
from harness.sos import checker, splitting
from harness.sos.basis import Basis
from harness.sos.bracket import Bracket
from harness.sos.laws import MomentMatrix, Quadrature, law_of_measure, law_of_points
from harness.sos.limits import check_size
from harness.sos.moments import check_known

MIN_TOLERANCE = 1e-8
# Relative margins for rounding, which itself stays below 1e-13.
_DEFINITE = 1e-10
_ABOVE = 1e-9
_BELOW = 1e-11
# Where the witness has not met the bound, it may be at a local maximum.
_LAST_SEARCHES = 8


@dataclass(frozen=True, eq=False)
class Certificate:
    """lower ≤ max over unit u of E⟨u,X⟩^degree ≤ upper, with the proof."""

    degree: int
    upper: float
    """upper·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares, however early the solver stopped."""
    lower: float
    """The moment along `witness`, rounded down."""
    gap: float
    """The least bound with such a proof is at least upper·(1 - gap). It may lie above `lower`."""
    witness: Floats = field(repr=False)
    """A unit vector, with its largest entry positive."""
    verified: bool
    """Whether the exact check was run, and passed."""
    message: str
    """What a reader should know besides: a gap that is left, or that the moments were computed."""
    _arrays: dict[str, Any] = field(repr=False)

    @property
    def subgaussian_scale(self) -> float:
        """The least s with upper ≤ (degree - 1)!!·s^degree; a Gaussian's is its deviation."""
        return self.upper ** (1 / self.degree) / prod(range(1, self.degree, 2)) ** (1 / self.degree)

    def to_bytes(self) -> bytes:
        """The npz file that `verify` checks."""
        buffer = io.BytesIO()
        np.savez(buffer, **self._arrays)
        return buffer.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())


def certify(
    points: ArrayLike | Measure,
    degree: int = 4,
    *,
    centered: bool = False,
    verify: bool = True,
    solver: str = "auto",
    tolerance: float = 1e-7,
    max_iterations: int = 2000,
    threshold: float | None = None,
    quadrature: Quadrature | None = None,
) -> Certificate:
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares in u.

    X is uniform on the rows of `points`, an n by d array, or has the law of a measure given in its
    place; `centered` subtracts its mean. `solver` is "auto", or cvxpy's "scs" or "clarabel". It
    stops at a `gap` of `tolerance`, after `max_iterations`, or once B is known to lie on one side
    of `threshold`, which is then the side of `upper`. `verify` runs the exact check. A measure with
    no closed-form moments needs `quadrature=harness.approximation.discretise`.

    Raises `ValueError` for bad input, and `OverflowError` if B is outside the range of a float.
    """
    if not MIN_TOLERANCE <= tolerance < 1:
        raise ValueError(f"tolerance must be at least {MIN_TOLERANCE} and below 1, not {tolerance}")
    if max_iterations < 1:
        raise ValueError(f"max_iterations must be at least 1, not {max_iterations}")
    if threshold is not None and np.isnan(threshold):
        raise ValueError("threshold is not a number")
    measure = points if isinstance(points, Measure) else Empirical(points=points)
    rows = check_problem(measure, degree, solver)
    if degree >= measure.moment_limit:
        raise ValueError(missing_moments(measure, degree))
    basis = Basis(measure.dimension, int(degree))
    if rows is None:
        law = law_of_measure(measure, basis, bool(centered), quadrature)
    else:
        law = law_of_points(rows, basis, bool(centered))

    if threshold is not None:
        with np.errstate(over="ignore"):
            threshold = np.ldexp(float(threshold), -law.exponent) * (1 - 2 * _ABOVE) - law.radius
    bracket = Bracket(basis, law.matrix, tolerance - 2 * _ABOVE, threshold)
    if not bracket.closed:
        _solve(bracket, solver, max_iterations)
    certificate = _assemble(law, bracket, tolerance)
    return _checked(certificate) if verify else certificate


def check_problem(measure: Measure, degree: int, solver: str) -> Floats | None:
    """Refuse what cannot be certified. Return the measure's rows, if it is a table of points."""
    masses = measure.point_masses()
    rows = masses.points if masses and masses.are_rows else None
    check_size(measure.dimension, degree, solver, 0 if rows is None else len(rows))
    check_known(measure)
    return rows


def missing_moments(measure: Measure, degree: int) -> str:
    return (
        f"degree {degree} needs a moment that is infinite here, as are all from order "
        f"{measure.moment_limit:.4g} on; use a lower degree, or samples"
    )


def _solve(bracket: Bracket, solver: str, max_iterations: int) -> None:
    if solver == "auto":
        splitting.solve(bracket, max_iterations)
    else:
        from harness.sos import model  # loads cvxpy, which takes a second

        model.solve(bracket, max_iterations, solver)
    for _ in range(_LAST_SEARCHES):
        if bracket.threshold is None and bracket.lower < bracket.upper * (1 - bracket.tolerance):
            bracket.search()


def _assemble(law: MomentMatrix, bracket: Bracket, tolerance: float) -> Certificate:
    basis, level = bracket.basis, bracket.upper * (1 + _DEFINITE)
    factor = np.zeros((basis.size, 1))
    if level > 0:
        factor = basis.weights[:, None] * np.linalg.cholesky(
            level * np.eye(basis.size) - bracket.gram
        )
        # Entries that cannot matter would only lengthen the checker's integers.
        factor[np.abs(factor) < 2.0**-60 * np.sqrt(level)] = 0
    radius = law.radius * (1 + _ABOVE)
    upper = level * (1 + _ABOVE) + radius
    lower = max(bracket.lower * (1 - _BELOW) - radius, 0.0)
    gap = 1 - max(bracket.floor * (1 - _BELOW) - radius, 0.0) / upper if upper else 0.0
    witness = bracket.witness * np.sign(bracket.witness[np.argmax(np.abs(bracket.witness))])

    notes = []
    if gap > tolerance:
        notes.append(f"upper is valid, but may exceed the least bound by a share of {gap:.1e}")
    if law.computed:
        notes.append("the proof is of the computed moments, which come from quadrature")
    upper, lower = ldexp(upper, law.exponent), ldexp(lower, law.exponent)
    arrays = law.arrays | {
        "version": checker.VERSION,
        "degree": basis.degree,
        "exponents": basis.exponents,
        "L": np.ldexp(factor, law.exponent // 2),
        "B": ldexp(level, law.exponent),
        "bound": upper,
        "lower": lower,
        "witness": witness,
    }
    return Certificate(basis.degree, upper, lower, gap, witness, False, "; ".join(notes), arrays)


def _checked(certificate: Certificate) -> Certificate:
    try:
        checker.verify(io.BytesIO(certificate.to_bytes()))
    except checker.InvalidCertificate as error:
        notes = filter(None, [f"the exact check failed: {error}", certificate.message])
        return replace(certificate, message="; ".join(notes))
    return replace(certificate, verified=True)
