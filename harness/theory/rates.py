"""The law by which a residual curve falls, fitted to its upper degrees. N is the degree plus 1."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log

import numpy as np
from scipy import optimize

from harness.approximation import ResidualCurve, WorstCurve
from harness.parameters import Floats, Mask

LEAST_POINTS = 8
_ROUGH = 0.005
"""A curve that no law follows to this share of its fall is fitted by leading terms alone."""
_LEADING = ("factorial", "geometric", "power")
USABLE_ERROR = 1e-3
"""A rate is read only from values with a smaller relative error."""
_CLEAR_DIGITS = 9
_FLAT = 1e-6


@dataclass(frozen=True)
class _DecayModel:
    """log r ≈ a constant plus multiples of `terms`, which may have one nonlinear parameter."""

    formula: str
    terms: Callable[[Floats, float], list[Floats]]
    bends: tuple[float, float]
    """The exponents q for which a - b·N^q can pass for this law at moderate degrees."""
    search: tuple[float, float] | None = None


LAWS = {
    "factorial": _DecayModel("exp(-{} N log N)", lambda n, _: [-n * np.log(n), n], (1.03, inf)),
    "geometric": _DecayModel("exp(-{} N)", lambda n, _: [-n, np.log(n)], (0.75, 1.06)),
    "stretched": _DecayModel("exp(-c N^{})", lambda n, p: [-(n**p)], (0.2, 0.92), (0.05, 2.0)),
    "log-squared": _DecayModel(
        "exp(-{} log^2 N)", lambda n, _: [-(np.log(n) ** 2), np.log(n)], (0.08, 0.3)
    ),
    "power": _DecayModel("N^-{}", lambda n, _: [-np.log(n), 1 / n], (-0.07, 0.12)),
    "logarithmic": _DecayModel(
        "(log N)^-{}",
        lambda n, b: [-np.log(np.log(n / n[0]) + np.exp(b))],
        (-inf, -0.07),
        (-1.0, 4.0),
    ),
}


@dataclass(frozen=True)
class Rate:
    """A fitted law. A fit describes the degrees that it saw, and proves nothing beyond them."""

    law: str
    """One of `LAWS`; or `constant`; or `finite`, if the residual reaches 0."""
    rate: float | None
    """The number in the law's formula."""
    drift: float | None
    """How far `rate` moves when the upper half of the degrees alone is fitted."""
    misfit: float
    """The root mean square of the error in log r."""
    r_squared: float
    degrees: Floats
    log10_fitted: Floats

    @property
    def formula(self) -> str:
        return formula(self.law, self.rate)


def formula(law: str, rate: float | None) -> str:
    if law not in LAWS:
        return law
    return (
        LAWS[law]
        .formula.format(("p" if law == "stretched" else "c") if rate is None else f"{rate:.3g}")
        .replace("--", "")
    )


def is_usable(curve: ResidualCurve) -> Mask:
    """By degree. A class's low ends serve too, unless it is rounding that has parted the ends."""
    logs, is_precise = curve.log10_residuals, curve.errors < USABLE_ERROR
    if not isinstance(curve, WorstCurve):
        return is_precise
    is_clear = logs > np.nanmax(logs, initial=-inf) - _CLEAR_DIGITS
    return is_precise | (is_clear & ~np.isnan(curve.errors))


def fit_rate(curve: ResidualCurve, law: str | None = None) -> Rate:
    """Fit the given law, or the one that suits best, to the upper two thirds of the `ok` degrees.

    Every second degree is used, since even and odd functions have their residuals in equal pairs.
    """
    if law is not None and law not in LAWS:
        raise ValueError(f"no law {law!r}; there are {', '.join(LAWS)}")
    resolved = np.flatnonzero(is_usable(curve))
    if resolved.size and curve.log10_residuals[resolved[-1]] == -inf:
        return Rate("finite", None, None, 0.0, 1.0, np.empty(0), np.empty(0))
    last = resolved.max(initial=0)
    degrees = resolved[(resolved >= last / 3) & ((last - resolved) % 2 == 0)].astype(float)
    if degrees.size < LEAST_POINTS:
        raise ValueError(
            f"a rate needs resolved residuals up to degree {3 * LEAST_POINTS - 2} or more, "
            f"and these end at {last}"
        )
    n, logs = degrees + 1, curve.log10_residuals[degrees.astype(int)] * log(10)
    if np.ptp(logs) < _FLAT:
        level = np.full(n.size, logs.mean() / log(10))
        return Rate("constant", None, None, float(logs.std()), 1.0, degrees, level)
    bend = _search(lambda q: _linear([(n**q - 1) / q], logs)[1], (-3.0, 3.1))
    suited = [name for name, each in LAWS.items() if each.bends[0] <= bend <= each.bends[1]]
    is_rough = min(_fit(name, n, logs, False)[1] for name in suited) > _ROUGH * np.ptp(logs)
    if law is None:
        law = min(
            _LEADING if is_rough else suited, key=lambda name: _fit(name, n, logs, is_rough)[1]
        )
    rate, misfit, fitted = _fit(law, n, logs, is_rough)
    drift = abs(_fit(law, n[n.size // 2 :], logs[n.size // 2 :], is_rough)[0] - rate)
    return Rate(
        law, rate, drift, misfit, float(1 - misfit**2 / logs.var()), degrees, fitted / log(10)
    )


def _fit(name: str, n: Floats, logs: Floats, is_rough: bool) -> tuple[float, float, Floats]:
    law, inner = LAWS[name], log(log(n[0]))
    if law.search and (name == "stretched" or not is_rough):
        inner = _search(lambda value: _linear(law.terms(n, value), logs)[1], law.search)
    first, misfit, fitted = _linear(law.terms(n, inner)[: 1 if is_rough else None], logs)
    return inner if name == "stretched" else first, misfit, fitted


def _linear(terms: list[Floats], logs: Floats) -> tuple[float, float, Floats]:
    """The first term's coefficient, the misfit, and the fitted values."""
    design = np.column_stack([*terms, np.ones(logs.size)])
    sizes = np.linalg.norm(design, axis=0)
    coefficients = np.linalg.lstsq(design / sizes, logs)[0] / sizes
    fitted = design @ coefficients
    return float(coefficients[0]), float(np.sqrt(np.mean((fitted - logs) ** 2))), fitted


def _search(misfit: Callable[[float], float], bounds: tuple[float, float]) -> float:
    return float(optimize.minimize_scalar(misfit, bounds=bounds, method="bounded").x)
