"""From a measure or a sample to a certificate."""

import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from harness.measures import Empirical, Measure, as_measure
from harness.parameters import Floats
from harness.sos import certificate
from harness.sos.certificate import Certificate
from harness.sos.checker import InvalidCertificate
from harness.sos.dense import proof as dense
from harness.sos.dense.laws import law_of_measure, law_of_sample
from harness.sos.limits import check_size
from harness.sos.sample import sample_of
from harness.sos.spectral import proof as spectral
from harness.sos.subject import Goal, Proof, Subject

MIN_TOLERANCE = 1e-8


def certify(
    points: ArrayLike | Measure,
    degree: int = 4,
    *,
    centered: bool = False,
    whiten: bool = False,
    lift: int | None = None,
    verify: bool = True,
    solver: str = "auto",
    tolerance: float = 1e-7,
    max_iterations: int = 2000,
    threshold: float | None = None,
) -> Certificate:
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares in u.

    X is uniform on the rows of `points`, an n by d array, or has the law of a measure or of a
    frozen scipy law given in its place. `centered` subtracts its mean; `whiten` does so too, and
    then makes its covariance the identity. With `lift`, B bounds E q^degree / (E q²)^(degree/2) for
    the centred polynomials q up to that degree.

    `solver` is "auto", "spectral", or cvxpy's "scs" or "clarabel". The spectral one, which "auto"
    takes for large sets of points, proves a bound that need not be the least. A solver stops at a
    `gap` of `tolerance`, after `max_iterations`, or once B is known to lie on one side of
    `threshold`, which is then the side of `upper`. `verify` runs the check of the proof.

    Raises `ValueError` for bad input, and an `ArithmeticError` if doubles cannot hold the proof.

    >>> from harness.measures import Gaussian, Laplace
    >>> found = certify(Laplace(dim=3, scale=10), degree=4, whiten=True)
    >>> round(found.upper, 5), found.verified
    (6.0, True)
    >>> round(certify(Gaussian(), lift=2).upper, 5)
    15.0
    """
    if not MIN_TOLERANCE <= tolerance < 1:
        raise ValueError(f"tolerance must be at least {MIN_TOLERANCE} and below 1, not {tolerance}")
    if max_iterations < 1:
        raise ValueError(f"max_iterations must be at least 1, not {max_iterations}")
    if threshold is not None and np.isnan(threshold):
        raise ValueError("threshold is not a number")
    is_law = isinstance(points, Measure) or hasattr(points, "logcdf")
    measure = (as_measure(points) if is_law else Empirical(points=points)).canonical()
    rows, method = check_problem(measure, degree, solver, whiten, lift)
    degree, lift = int(degree), lift and int(lift)
    missing = missing_moments(measure, degree, lift)
    if missing:
        raise ValueError(missing)

    goal = Goal(tolerance, max_iterations, threshold)
    if rows is None:
        law = law_of_measure(measure, degree, centered, whiten, lift)
        subject, proof = law.subject, dense.prove(law, method, goal.allowing(law.subject, degree))
    elif method == "spectral":
        subject = sample_of(rows, centered, whiten, lift, accurate=False)
        proof = spectral.prove(subject, degree, goal.allowing(subject, degree))
    else:
        subject = sample_of(rows, centered, whiten, lift)
        proof = dense.prove(law_of_sample(subject, degree), method, goal.allowing(subject, degree))
    found = _assembled(subject, proof, degree, method, tolerance)
    return _checked(found) if verify else found


def check_problem(
    measure: Measure, degree: int, solver: str, whiten: bool, lift: int | None
) -> tuple[Floats | None, str]:
    """Refuse what cannot be certified. Return the rows, if it is a table, and the method."""
    masses = measure.point_masses()
    rows = masses.points if masses and masses.are_rows else None
    count = 0 if rows is None else len(rows)
    method = check_size(measure.dimension, degree, solver, count, whiten=whiten, lift=lift)
    # Whether joint moments are known does not depend on their values, so none is integrated.
    first = np.zeros((1, 1), dtype=np.int64)
    if rows is None and measure.joint_moments(first, None, lambda _, n: [arb(1)] * n) is None:
        name = type(measure).__name__
        raise ValueError(f"the joint moments of {name} are not known; certify samples of it")
    return rows, method


def missing_moments(measure: Measure, degree: int, lift: int | None) -> str | None:
    """Why the measure has no such bound, if it has none."""
    if degree * (lift or 1) < measure.moment_limit:
        return None
    problem = f"degree {degree} with lift={lift}" if lift else f"degree {degree}"
    keys = "degree or lift" if lift else "degree"
    return (
        f"{problem} needs a moment that is infinite here, as are all from order "
        f"{measure.moment_limit:.4g} on; use a lower {keys}, or samples"
    )


def _assembled(
    subject: Subject, proof: Proof, degree: int, method: str, tolerance: float
) -> Certificate:
    upper = proof.upper / (1 - subject.distortion) ** (degree // 2)
    stretch = (1 + subject.distortion) ** (degree // 2)
    lower = proof.lower / stretch
    gap = 1 - proof.floor / stretch / upper if upper else 0.0

    direction = _in_given_coordinates(subject, proof.witness)
    largest = direction[np.argmax(np.abs(direction))]
    direction = direction / largest
    claims = {"degree": degree, "bound": upper, "lower": lower}
    arrays = subject.arrays | proof.arrays | claims | {"witness": proof.witness * np.sign(largest)}
    notes = list(_notes(subject))
    if gap > tolerance and method == "spectral":
        notes.append(
            f"upper is proved and lower is attained, but lower is {_percent(gap)} below it"
        )
    elif gap > tolerance:
        notes.append(f"upper is valid, but may exceed the least bound by a share of {gap:.1e}")
    witness = direction / np.linalg.norm(direction)
    return Certificate(
        degree, upper, lower, gap, witness, method, False, tuple(notes), arrays, subject
    )


def _in_given_coordinates(subject: Subject, witness: Floats) -> Floats:
    if subject.lifting:
        witness = witness @ subject.lifting.second
        if subject.lifting.lift > 1:
            return witness
    return witness if subject.whitening is None else witness @ subject.whitening


def _notes(subject: Subject) -> Iterator[str]:
    if subject.whitening is not None:
        rank, size = subject.whitening.shape
        if rank < size:
            yield f"X spreads in only {rank} of its {size} dimensions, to nine digits"
    if subject.lifting:
        rank, size = subject.lifting.second.shape
        if rank < size:
            yield f"only {rank} of the {size} monomials are independent here"
    if subject.computed:
        yield "the proof is of the computed moments, which come from quadrature"


def _percent(share: float) -> str:
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def _checked(found: Certificate) -> Certificate:
    try:
        certificate.verify(io.BytesIO(found.to_bytes()))
    except InvalidCertificate as error:
        return replace(found, _notes=(f"the check failed, so nothing is proved: {error}",))
    return replace(found, verified=True)
