"""A certified bound on moments, with its proof and what a user reads from it."""

import io
from dataclasses import dataclass
from functools import cached_property
from math import prod
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from harness.figures import Axis, Curve, Panel, Size, Style
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.sos import checker
from harness.sos.sample import Sample
from harness.sos.scores import Reading, reading_of, shares
from harness.sos.subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

COLUMNS = ("upper", "lower", "gap", "subgaussian_scale", "clean_moment", "method", "verified")


@dataclass(frozen=True, eq=False)
class Certificate:
    """lower ≤ max over unit u of E⟨u,X⟩^degree ≤ upper, with the proof.

    With a lift, the maximum is that of E q^degree, over centred polynomials q with E q² = 1.

    >>> from harness import certify
    >>> found = certify([[-2.0], [1.0], [1.0]], degree=2)
    >>> round(found.lower, 6), round(found.upper, 6), found.verified
    (2.0, 2.0, True)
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
    """A unit vector in the given coordinates, whitened or not, with its largest entry positive.
    With a lift above 1, it has the coefficients of `worst_polynomial` in whitened coordinates."""
    method: str
    """The solver that ran: splitting, spectral, scs or clarabel."""
    verified: bool
    """Whether the check was run, and passed."""
    _notes: tuple[str, ...]
    _arrays: dict[str, Any]
    _subject: Subject

    def __repr__(self) -> str:
        words = [f"degree={self.degree}", f"lower={self.lower:.8g}", f"upper={self.upper:.8g}"]
        words += [f"gap={self.gap:.1e}", f"verified={self.verified}"]
        if self._subject.lifting:
            words.append(f"lift={self._subject.lifting.lift}")
        elif self.whitening is not None:
            words.append("whitened")
        if self.message:
            words.append(repr(self.message))
        return f"Certificate({', '.join(words)})"

    @property
    def message(self) -> str:
        """What a reader should know besides, such as a gap, or that the scores show nothing."""
        return "; ".join(filter(None, [*self._notes, self._reading.verdict]))

    @property
    def whitening(self) -> Floats | None:
        """With `whiten`, the matrix W for which the bounds are about W·(X - mean)."""
        return self._subject.whitening

    @property
    def subgaussian_scale(self) -> float:
        """The least s with upper ≤ (degree - 1)!!·s^degree; a Gaussian's is its deviation."""
        return self.upper ** (1 / self.degree) / prod(range(1, self.degree, 2)) ** (1 / self.degree)

    @cached_property
    def scores(self) -> Floats | None:
        """For points, each one's share in the moment along `witness`. Outliers have the largest."""
        if not isinstance(self._subject, Sample):
            return None
        return shares(self._subject, self._arrays["witness"], self.degree)

    @property
    def clean_moment(self) -> float | None:
        """For points, the most that `lower` is on 19 clean Gaussian samples of their size."""
        return self._reading.clean_moment

    @cached_property
    def _reading(self) -> Reading:
        if not isinstance(self._subject, Sample):
            return Reading()
        return reading_of(self._subject, self._arrays["witness"], self.degree)

    def worst_polynomial(self, points: ArrayLike) -> Floats:
        """With a lift, the values of a centred q with E q² = 1 whose moment is `lower`."""
        if not self._subject.lifting:
            raise ValueError("there is no worst polynomial without a lift; see witness")
        return self._subject.lifting(points) @ self._arrays["witness"]

    def to_frame(self) -> "DataFrame":
        """One row, with the columns of `task=certificate`."""
        from pandas import DataFrame

        return DataFrame([{name: getattr(self, name) for name in ("degree", *COLUMNS, "message")}])

    def plot(self, ax: "Axes | None" = None, size: Size = None, style: Style = None) -> "Axes":
        """The moment on a great circle through the witness, below the certified bound."""
        witness = self._arrays["witness"]
        # Towards the axis that is furthest from the witness; on the line there is none.
        axis = np.argmin(np.abs(witness))
        other = -witness[axis] * witness
        other[axis] += 1
        angles = np.linspace(-90, 90, 181)
        circle = np.outer(np.cos(np.radians(angles)), witness)
        circle += np.outer(np.sin(np.radians(angles)), other / (np.linalg.norm(other) or 1))
        label = f"degree {self.degree}"
        curves = [
            Curve(angles, np.array([self._moment(u) for u in circle]), label),
            Curve([-90, 90], [self.upper] * 2, label, role="certified bound"),
        ]
        x, y = Axis("angle from the worst direction (°)"), Axis("moment", limits=(0, None))
        return Panel(curves, x, y).plot(ax, size, style)

    def _moment(self, u: Floats) -> float:
        subject, arrays = self._subject, self._arrays
        if isinstance(subject, Sample):
            return np.ldexp(
                np.mean((subject.points @ u) ** self.degree), subject.exponent * self.degree
            )
        squares = (np.prod(u ** arrays["exponents"], axis=1) @ arrays["L"]) ** 2
        return arrays["B"] * np.linalg.norm(u) ** self.degree - squares.sum()

    def to_bytes(self) -> bytes:
        """The npz file that `verify` checks."""
        buffer = io.BytesIO()
        np.savez(buffer, **self._arrays)
        return buffer.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())


def verify(file: str | PathLike[str] | IO[bytes]) -> str:
    """The statement that a certificate's file proves. Raises `InvalidCertificate` otherwise.

    >>> from harness import certify
    >>> proof = certify([[1, 1], [1, -1]]).to_bytes()
    >>> verify(io.BytesIO(proof)).splitlines()[0]
    "Let X in R^2 be uniform on the file's 2 points."
    """
    return checker.verify(file, working_precision)
