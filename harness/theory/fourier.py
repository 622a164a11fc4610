"""φ(ξ) = E[(f - p_D)(X)·exp(-iξX)], the Fourier transform on which the paper's argument turns.

φ is the inner product of the residuals of f and of the wave. Polarisation gives it from residual
norms alone, so it has their precision and their errors, however deep its zero at ξ = 0 is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, log

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from harness.approximation import residual_curves
from harness.approximation.reductions import to_line
from harness.bounds.constants.directions import law_of
from harness.bounds.envelopes import ENVELOPES, Least
from harness.bounds.errors import HypothesisError
from harness.bounds.forms.master import turning_points
from harness.functions import Cos, Function
from harness.functions.analytic import Sin
from harness.functions.coercion import TargetLike, as_target
from harness.measures import Measure, Source, as_measure
from harness.parameters import Floats
from harness.theory.rates import USABLE_ERROR

MAX_FOURIER_DEGREE = 128
MAX_FREQUENCIES = 1024
_BATCH = 8


@dataclass(frozen=True)
class ResidualTransform:
    """By frequency. Every curve is a base-10 logarithm, and NaN where it has no value."""

    frequencies: Floats
    log10_phi: Floats
    """Of |φ|/r_D. It is an upper estimate where its error is NaN."""
    errors: Floats
    """Relative."""
    log10_sharp: Floats
    """Of the residual of exp(iξx), which is the least envelope that there can be."""
    log10_envelopes: dict[str, Floats]
    inapplicable: dict[str, str]
    """For each of the other envelopes, the hypothesis that fails."""
    undefined: str = ""
    """Why there is no φ/r_D at all, if there is none."""
    sharp_errors: Floats = field(kw_only=True)
    """Relative, of the least envelope."""

    @property
    def zero_order(self) -> float | None:
        """The slope of log |φ| on log ξ at the two lowest frequencies: D + 1 or more."""
        if self.errors.size < 2 or not np.all(self.errors[:2] < USABLE_ERROR):
            return None
        return float(np.diff(self.log10_phi[:2])[0] / np.diff(np.log10(self.frequencies[:2]))[0])


class _Sum(Function):
    """weight·f + wave. It shares a mesh with f, which brings the kinks."""

    function: Function
    weight: float
    wave: Function

    def __call__(self, x: Floats) -> Floats:
        return self.weight * self.function(x) + self.wave(x)

    def ball(self, x: arb) -> arb:
        return self.function.ball(x) * self.weight + self.wave.ball(x)


def check_transform(
    measure: Measure, function: TargetLike, degree: int, seed: int
) -> tuple[Measure, Function]:
    """The problem on the line that gives φ along the function's direction."""
    if not isinstance(degree, int | np.integer) or not 0 <= degree <= MAX_FOURIER_DEGREE:
        raise ValueError(f"for φ, degree goes from 0 to {MAX_FOURIER_DEGREE}, not {degree!r}")
    target, source = as_target(function), Source(as_measure(measure))
    if not isinstance(target, Function):
        raise ValueError("φ belongs to one function, and not to a class or a column")
    ridge = to_line(source.measure, target.field_under(source, seed))
    if ridge is None or not ridge.is_exact:
        raise ValueError(
            "φ needs a function of ⟨u,x⟩, with u an axis of a product measure, or any direction "
            "of gaussian, sphere or ball, or of a linear image of one"
        )
    return ridge.law, ridge.profile


def residual_transform(
    measure: Measure,
    function: TargetLike,
    degree: int,
    frequencies: ArrayLike | int = 32,
    seed: int = 0,
) -> ResidualTransform:
    """|φ|/r_D under all its envelopes, at the given frequencies or at that many chosen ones.

    >>> from harness.measures import Gaussian
    >>> round(residual_transform(Gaussian(), "relu", 3, [0.01, 0.02]).zero_order)
    4
    """
    line, profile = check_transform(measure, function, degree, seed)
    n = np.array([[degree + 1.0]])
    with np.errstate(all="ignore"):
        law = law_of(line, None, degree)
        if isinstance(frequencies, int):
            if not 2 <= frequencies <= MAX_FREQUENCIES:
                raise ValueError(f"there must be 2 to {MAX_FREQUENCIES:,} frequencies")
            turn = np.exp(turning_points(Least.named(law, "all"), law, n)[0, 0]) / law.scale
            turn = float(f"{turn:.1e}")
            frequencies = turn * np.exp(np.log(3) - 5 * np.linspace(1, 0, frequencies) ** 1.5)
        xi = np.atleast_1d(np.asarray(frequencies, dtype=float))
        if xi.ndim > 1 or not 0 < xi.size <= MAX_FREQUENCIES or not np.all((xi > 0) & (xi < inf)):
            raise ValueError(f"frequencies must be up to {MAX_FREQUENCIES:,} positive numbers")
        envelopes, inapplicable = {}, {}
        for name in ENVELOPES:
            try:
                envelopes[name] = Least.named(law, name)(n, np.log(xi * law.scale)[None])[0] / log(
                    10
                )
            except HypothesisError as error:
                inapplicable[name] = str(error)
        [curve] = residual_curves(line, [profile], degree)
        undefined = curve.messages[-1] if curve.statuses[-1] == "undefined" else ""
        if curve.log10_residuals[-1] == -inf:
            undefined = "the residual is 0, and so is φ"
        columns = np.full((4, xi.size), np.nan)
        if curve.statuses[-1] == "ok" and not undefined:
            for start in range(0, xi.size, _BATCH):
                batch = slice(start, start + _BATCH)
                norm = curve.log10_residuals[-1], curve.errors[-1]
                columns[:, batch] = _polarise(line, profile, degree, xi[batch], *norm)
    phi, errors, sharp, sharp_errors = columns
    return ResidualTransform(
        xi, phi, errors, sharp, envelopes, inapplicable, undefined, sharp_errors=sharp_errors
    )


def _polarise(
    line: Measure, function: Function, degree: int, xi: Floats, log10_norm: float, error: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """With f scaled to the wave's residual E, ⟨f,g⟩ = (‖f + g‖² - E² - ‖g‖²)/2 for g = cos, sin."""

    def solve(functions: Sequence[Function]) -> tuple[Floats, Floats]:
        curves = residual_curves(line, [function, *functions], degree)[1:]
        last = np.array([(curve.log10_residuals[-1], curve.errors[-1]) for curve in curves])
        return last[:, 0].reshape(-1, 2), np.nan_to_num(last[:, 1], nan=1.0).reshape(-1, 2)

    waves = [kind(omega=frequency) for frequency in xi for kind in (Cos, Sin)]
    alone, alone_errors = solve(waves)
    sharp = np.logaddexp.reduce(2 * log(10) * alone, axis=1) / (2 * log(10))
    fits = np.abs(sharp - log10_norm) < 280
    weights = np.repeat(np.where(fits, 10 ** (sharp - log10_norm), 1.0), 2)
    together, together_errors = solve(
        [
            _Sum(function=function, weight=weight, wave=wave)
            for weight, wave in zip(weights, waves, strict=True)
        ]
    )
    both, wave = (100 ** (logs - sharp[:, None]) for logs in (together, alone))
    size = np.hypot(*((both - 1 - wave) / 2).T)
    uncertainty = 1.5 * (both * together_errors + wave * alone_errors + error).sum(axis=1)
    is_ok = fits & (uncertainty < 0.01 * size)
    size = np.where(is_ok, size, np.where(fits, np.minimum(size + uncertainty, 1), 1))
    sharp_errors = (wave * alone_errors).sum(axis=1)
    is_sharp = sharp_errors < 0.01
    return (
        sharp + np.log10(size),
        np.where(is_ok, uncertainty / size, np.nan),
        np.where(is_sharp, sharp, np.nan),
        np.where(is_sharp, sharp_errors, np.nan),
    )
