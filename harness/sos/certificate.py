"""From a measure or a sample to a certificate."""

import io
from dataclasses import dataclass, replace
from math import ldexp, prod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from harness.figures import Axis, Curve, Panel, Size, Style
from harness.measures import Empirical, Measure, as_measure
from harness.parameters import Floats
from harness.sos import checker, splitting
from harness.sos.bracket import Bracket
from harness.sos.laws import MomentMatrix, law_of_measure, law_of_points
from harness.sos.limits import check_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

MIN_TOLERANCE = 1e-8
# Relative margins for rounding, which itself stays below 1e-13.
_DEFINITE = 1e-10
_ABOVE = 1e-9
_BELOW = 1e-11
# Where the witness has not met the bound, it may be at a local maximum.
_LAST_SEARCHES = 8


@dataclass(frozen=True, eq=False)
class Certificate:
    """lower ≤ max over unit u of E⟨u,X⟩^degree ≤ upper, with the proof.

    >>> found = certify([[-2.0], [1.0], [1.0]], degree=2)
    >>> found
    Certificate(degree=2, lower=2, upper=2, gap=1.1e-09, verified=True)
    >>> found.scores.round(3).tolist()
    [0.667, 0.167, 0.167]
    """

    degree: int
    upper: float
    """upper·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares, however early the solver stopped."""
    lower: float
    """The moment along `witness`, rounded down."""
    gap: float
    """The least bound with such a proof is at least upper·(1 - gap). It may lie above `lower`."""
    witness: Floats
    """A unit vector in the given coordinates, whitened or not, with its largest entry positive."""
    verified: bool
    """Whether the exact check was run, and passed."""
    message: str
    """What a reader should know besides: a gap that is left, or that the moments were computed."""
    _arrays: dict[str, Any]
    scores: Floats | None = None
    """For points, each one's share in the moment along `witness`. Outliers have the largest."""

    def __repr__(self) -> str:
        words = [f"degree={self.degree}", f"lower={self.lower:.8g}", f"upper={self.upper:.8g}"]
        words += [f"gap={self.gap:.1e}", f"verified={self.verified}"]
        if self.whitening is not None:
            words.append("whitened")
        if self.message:
            words.append(repr(self.message))
        return f"Certificate({', '.join(words)})"

    @property
    def whitening(self) -> Floats | None:
        """With `whiten`, the matrix W for which the bounds are about W·(X - mean)."""
        return self._arrays.get("W")

    @property
    def subgaussian_scale(self) -> float:
        """The least s with upper ≤ (degree - 1)!!·s^degree; a Gaussian's is its deviation."""
        return self.upper ** (1 / self.degree) / prod(range(1, self.degree, 2)) ** (1 / self.degree)

    def to_frame(self) -> "DataFrame":
        """One row, with the columns of `task=certificate`."""
        from pandas import DataFrame

        names = ("degree", "upper", "lower", "gap", "subgaussian_scale", "verified", "message")
        return DataFrame([{name: getattr(self, name) for name in names}])

    def plot(self, ax: "Axes | None" = None, size: Size = None, style: Style = None) -> "Axes":
        """The moment on a great circle through the witness, below the certified bound."""
        witness, exponents = self._arrays["witness"], self._arrays["exponents"]
        # Towards the axis that is furthest from the witness; on the line there is none.
        axis = np.argmin(np.abs(witness))
        other = np.eye(len(witness))[axis] - witness[axis] * witness
        angles = np.linspace(-90, 90, 181)
        circle = np.outer(np.cos(np.radians(angles)), witness)
        circle += np.outer(np.sin(np.radians(angles)), other / (np.linalg.norm(other) or 1))
        lifted = np.array([np.prod(u**exponents, axis=1) for u in circle])
        level = self._arrays["B"] * np.linalg.norm(circle, axis=1) ** self.degree
        moments = level - np.sum((lifted @ self._arrays["L"]) ** 2, axis=1)
        label = f"degree {self.degree}"
        curves = [
            Curve(angles, moments, label),
            Curve([-90, 90], [self.upper] * 2, label, role="certified bound"),
        ]
        x, y = Axis("angle from the worst direction (°)"), Axis("moment", limits=(0, None))
        return Panel(curves, x, y).plot(ax, size, style)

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
    whiten: bool = False,
    verify: bool = True,
    solver: str = "auto",
    tolerance: float = 1e-7,
    max_iterations: int = 2000,
    threshold: float | None = None,
) -> Certificate:
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares in u.

    X is uniform on the rows of `points`, an n by d array, or has the law of a measure or of a
    frozen scipy law given in its place. `centered` subtracts its mean; `whiten` does so too, and
    then makes its covariance the identity. `solver` is "auto", or cvxpy's "scs" or "clarabel". It
    stops at a `gap` of `tolerance`, after `max_iterations`, or once B is known to lie on one side
    of `threshold`, which is then the side of `upper`. `verify` runs the exact check.

    Raises `ValueError` for bad input, and `OverflowError` if B is outside the range of a float.

    >>> from harness.measures import Laplace
    >>> found = certify(Laplace(dim=3, scale=10), degree=4, whiten=True)
    >>> round(found.upper, 5), found.verified
    (6.0, True)
    """
    if not MIN_TOLERANCE <= tolerance < 1:
        raise ValueError(f"tolerance must be at least {MIN_TOLERANCE} and below 1, not {tolerance}")
    if max_iterations < 1:
        raise ValueError(f"max_iterations must be at least 1, not {max_iterations}")
    if threshold is not None and np.isnan(threshold):
        raise ValueError("threshold is not a number")
    is_law = isinstance(points, Measure) or hasattr(points, "logcdf")
    measure = (as_measure(points) if is_law else Empirical(points=points)).canonical()
    rows = check_problem(measure, degree, solver)
    if degree >= measure.moment_limit:
        raise ValueError(missing_moments(measure, degree))
    if rows is None:
        law = law_of_measure(measure, int(degree), bool(centered), whiten)
    else:
        law = law_of_points(rows, int(degree), bool(centered), whiten)

    if threshold is not None:
        with np.errstate(over="ignore"):
            threshold = np.ldexp(float(threshold), -law.exponent) * (1 - 2 * _ABOVE) - law.radius
    bracket = Bracket(law.basis, law.matrix, tolerance - 2 * _ABOVE, threshold)
    if not bracket.closed:
        _solve(bracket, solver, max_iterations)
    certificate = _assemble(law, bracket, tolerance)
    return _checked(certificate) if verify else certificate


def check_problem(measure: Measure, degree: int, solver: str) -> Floats | None:
    """Refuse what cannot be certified. Return the measure's rows, if it is a table of points."""
    masses = measure.point_masses()
    rows = masses.points if masses and masses.are_rows else None
    check_size(measure.dimension, degree, solver, 0 if rows is None else len(rows))
    # Whether joint moments are known does not depend on their values, so none is integrated.
    first = np.zeros((1, 1), dtype=np.int64)
    if rows is None and measure.joint_moments(first, None, lambda _, n: [arb(1)] * n) is None:
        name = type(measure).__name__
        raise ValueError(f"the joint moments of {name} are not known; certify samples of it")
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
    matrix = law.arrays.get("W")
    direction = bracket.witness if matrix is None else bracket.witness @ matrix
    largest = direction[np.argmax(np.abs(direction))]
    witness, direction = bracket.witness * np.sign(largest), direction / largest
    direction = witness if matrix is None else direction / np.linalg.norm(direction)

    notes = []
    if matrix is not None and len(matrix) < len(direction):
        notes.append(f"X spreads in only {len(matrix)} of its {len(direction)} dimensions")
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
    scores = None if law.points is None else _shares(law.points @ witness, basis.degree)
    message = "; ".join(notes)
    return Certificate(basis.degree, upper, lower, gap, direction, False, message, arrays, scores)


def _shares(values: Floats, degree: int) -> Floats:
    powers = (values / np.abs(values).max()) ** degree if values.any() else np.ones(len(values))
    return powers / powers.sum()


def _checked(certificate: Certificate) -> Certificate:
    try:
        checker.verify(io.BytesIO(certificate.to_bytes()))
    except checker.InvalidCertificate as error:
        notes = filter(None, [f"the exact check failed: {error}", certificate.message])
        return replace(certificate, message="; ".join(notes))
    return replace(certificate, verified=True)
