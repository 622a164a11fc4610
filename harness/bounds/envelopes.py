"""Envelopes: upper bounds E(ξ) on the distance from exp(iξx) to the polynomials of degree D.

Equivalently |φ(ξ)| ≤ r_D·E(ξ) for every f, where φ is the Fourier transform of (f - p_D)·μ. It has
a zero of order N = D + 1 at 0. (The paper uses only the order D.)

An envelope maps a column of N and an array of log ξ, one row for each N, to log E for the law's Z.
Each is increasing and concave in log ξ.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import inf, log, pi

import numpy as np
from scipy import special

from harness.bounds.constants.laws import Constants
from harness.bounds.errors import HypothesisError
from harness.measures.growth import log_tanh
from harness.numerics.arrays import TINY
from harness.parameters import Floats, Integers

Envelope = Callable[[Floats, Floats], Floats]

_STRETCH = 2048.0
"""More than twice the logarithm of any float."""
_NEGLIGIBLE_Z = 1e-6
"""A smaller z² changes nothing, and its powers would underflow, which is slow."""


def trivial(law: Constants) -> Envelope:
    """1."""
    return lambda n, u: np.zeros(u.shape)


def taylor(law: Constants) -> Envelope:
    """ξ^N·m_N/N!, from the remainder of Taylor's series."""
    _require_moments(law, 1)
    log_factors = law.log_norms - special.gammaln(np.arange(law.order + 1) + 1)

    def envelope(n: Floats, u: Floats) -> Floats:
        order = _usable(law, n)
        return log_factors[order] + order * u

    return envelope


def entire(law: Constants) -> Envelope:
    """Theorem 4.5: A·(e·r/N)^(N/r)·(Kξ)^N, if M(t) ≤ A·exp((Kt)^r)."""
    growths = law.tails.growths if law.tails else ()
    if not growths:
        raise HypothesisError(f"no bound M(t) ≤ A·exp((Kt)^r) is known: {_tails(law)}")
    return lambda n, u: (
        n * u
        + np.min([g.log_a + n * ((1 + np.log(g.r / n)) / g.r + np.log(g.k)) for g in growths], 0)
    )


def schwarz(law: Constants) -> Envelope:
    """Lemma 3.6: M(t)·(ξ/t)^N, at the best t."""
    log_t, slopes = _tilt_table(law)

    def envelope(n: Floats, u: Floats) -> Floats:
        best = np.searchsorted(slopes, n)
        return law.log_m[best] + n * (u - log_t[best])

    return envelope


def tanh(law: Constants) -> Envelope:
    """Theorem 4.7: e·tanh(πKξ/4)^N, if E exp(2|X|/K) ≤ e²."""
    _tilt_table(law)
    k1 = law.k1
    if k1 is None:
        raise HypothesisError("no K with E exp(2|X|/K) ≤ e² was found")
    return lambda n, u: 1 + n * log_tanh(pi * k1 / 4 * np.exp(u))


def strip(law: Constants) -> Envelope:
    """Lemma 3.4: M(b)·tanh(πξ/(4b))^N, at the best b."""
    _, slopes = _tilt_table(law)

    def envelope(n: Floats, u: Floats) -> Floats:
        angle = pi / 2 * np.exp(u)
        best = np.searchsorted(slopes, n)
        # The best b solves b·M'/M = N·y/sinh(y) with y = πξ/(2b); this nears it from above.
        for _ in range(4):
            y = np.minimum(angle / law.t[best], 700)
            best = slopes.searchsorted(n * y / np.sinh(y))
        return law.log_m[best] + n * log_tanh(angle / (2 * law.t[best]))

    return envelope


def carleman(law: Constants) -> Envelope:
    """Theorem 3.10, repaired: C·ξ·exp(hξ - (2/π)·Σ Ti₂(a_k·h)) over k = 3..N, at the best h ≥ 0.

    C = (e/π)·m_1·(2 + log(m_2/m_1²)). The Laplace transform of φ/r_D is at most τ(|s|)/Re s with
    τ(t) = min m_n/t^n. Apply Poisson's inequality from the line Re s = 1/ξ to Re s = 1/ξ + h, and
    invert there.
    """
    _require_moments(law, 2)
    log_m1, log_m2 = law.log_norms[1:3]
    log_c = 1 - log(pi) + log_m1 + log(2 + log_m2 - 2 * log_m1)
    ratios = law.ratios[2:]
    steps = np.r_[np.arange(-3, 11, 0.025), 11 + np.cumsum(0.025 * 1.06 ** np.arange(100))]
    h = np.r_[0, np.exp(steps) / (ratios[0] if ratios.size else 1)]
    gains = np.zeros((law.order + 1, h.size))
    if ratios.size:
        terms = inverse_tangent_integral(np.add.outer(np.log(ratios), np.log(h[1:])), np.float32)
        np.cumsum(terms, axis=0, out=gains[3:, 1:])
        gains *= 2 / pi
    # The best h is where the gain's slope has fallen to ξ. Each order's slopes, as rising
    # logarithms, get a stretch of one sorted list, so that one search serves all.
    keys = np.empty(gains.shape)
    keys[:, :-1] = -np.log(np.fmax((gains[:, 1:] - gains[:, :-1]) / np.diff(h), TINY))
    keys[:, -1] = _STRETCH / 2
    keys += _STRETCH * np.arange(len(keys))[:, None]

    def envelope(n: Floats, u: Floats) -> Floats:
        order = _usable(law, n)
        found = keys.ravel().searchsorted(_STRETCH * order - u.clip(-700, 700))
        best = (found - order * h.size).clip(0, h.size - 1)
        return np.where(order >= 2, log_c + u + h[best] * np.exp(u) - gains[order, best], inf)

    return envelope


def real(law: Constants) -> Envelope:
    """Theorem 3.21: 8ξ/S_D, with Carleman's sum S_D = a_1 + … + a_D."""
    _require_moments(law, 1)
    log_sums = np.r_[-inf, np.log(np.cumsum(law.ratios))]
    return lambda n, u: log(8) + u - log_sums[_usable(law, n - 1)]


def exact(law: Constants) -> Envelope:
    """The distance itself, under the Gaussian, sech and exponential laws."""
    if law.wave_residual is None or not law.wave_residual.is_exact:
        raise HypothesisError("the measure states no closed form for the residual of exp(iξx)")
    return _stated(law.wave_residual.log)


def dominated(law: Constants) -> Envelope:
    """√c times the distance under a density that, times c, is at least this one."""
    if law.wave_residual is None or law.wave_residual.is_exact:
        raise HypothesisError("the measure states no density that dominates its own")
    return _stated(law.wave_residual.log)


IN_THE_PAPER = (trivial, entire, schwarz, tanh, strip, carleman, real)
BEYOND_THE_PAPER = (taylor, exact, dominated)
ENVELOPES = {build.__name__: build for build in (*IN_THE_PAPER, *BEYOND_THE_PAPER)}


class Least:
    """The least of some envelopes and 1."""

    def __init__(
        self, envelopes: dict[str, Envelope], spans: dict[str, tuple[float, float]] | None = None
    ) -> None:
        self.envelopes = envelopes
        self.spans = dict.fromkeys(envelopes, (0.0, inf)) if spans is None else spans
        """The least and the largest N at which each is evaluated. Any choice gives an envelope."""

    @classmethod
    def named(cls, law: Constants, name: str) -> "Least":
        """One envelope, or the least of those in the `paper`, or of `all`."""
        if name in ("paper", "all"):
            paper = cls.applicable(law, IN_THE_PAPER[1:])
            return paper if name == "paper" else paper.widened(law)
        if name not in ENVELOPES:
            raise ValueError(f"no envelope {name!r}; there are paper, all, {', '.join(ENVELOPES)}")
        return cls({name: ENVELOPES[name](law)})

    @classmethod
    def applicable(
        cls, law: Constants, builders: Sequence[Callable[[Constants], Envelope]]
    ) -> "Least":
        envelopes = {}
        for build in builders:
            try:
                envelopes[build.__name__] = build(law)
            except HypothesisError:
                continue
        return cls(envelopes)

    def widened(self, law: Constants) -> "Least":
        """With those beyond the paper. Nothing improves on an exact one."""
        further = Least.applicable(law, BEYOND_THE_PAPER).envelopes
        return Least({"exact": exact(law)} if "exact" in further else self.envelopes | further)

    def _each(self, n: Floats, u: Floats) -> Iterator[tuple[str, slice, Floats]]:
        """For increasing N."""
        orders = n[:, 0].tolist()
        for name, (low, high) in self.spans.items():
            rows = slice(bisect_left(orders, low), bisect_right(orders, high))
            if rows.start < rows.stop:
                yield name, rows, self.envelopes[name](n[rows], u[rows])

    def __call__(self, n: Floats, u: Floats) -> Floats:
        least = np.zeros(u.shape)
        for _, rows, values in self._each(n, u):
            np.fmin(least[rows], values, out=least[rows])
        return least

    def names(self, n: Floats, u: Floats) -> list[str]:
        """Which is least, for columns of N and log ξ."""
        least, names = np.zeros(len(n)), np.full(len(n), "trivial", object)
        for name, rows, values in self._each(n, u):
            names[rows][values[:, 0] < least[rows]] = name
            np.fmin(least[rows], values[:, 0], out=least[rows])
        return list(names)


def inverse_tangent_integral(log_z: Floats, dtype: type = float) -> Floats:
    """Ti₂(z), the integral of arctan(y)/y from 0 to z, less the rounding of `dtype`.

    Ti₂(z) = Ti₂(1/z) + (π/2)·log z, and only the first term is rounded.
    """
    small: Floats = np.exp(-np.abs(log_z).clip(max=40).astype(dtype))
    square, total = np.maximum(small, _NEGLIGIBLE_Z) ** 2, np.zeros_like(small)
    for coefficient in _ti2_coefficients(6 if dtype is np.float32 else 14).tolist():
        total *= square
        total += coefficient
    total *= small * (1 - 32 * np.finfo(dtype).eps)
    return total + pi / 2 * np.maximum(log_z, 0)


@cache
def _ti2_coefficients(degree: int) -> Floats:
    """Ti₂(z)/z as a polynomial in z² on [0, 1], right to 5e-7 at degree 6, and 1e-13 at 14."""

    def quotient(square: Floats) -> Floats:
        return special.spence(1 - 1j * np.sqrt(square)).imag / np.sqrt(square)

    series = np.polynomial.Chebyshev.interpolate(quotient, degree, domain=[0, 1])
    return series.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(float)


def _stated(formula: Callable[[Floats, Floats], Floats]) -> Envelope:
    return lambda n, u: formula(n, np.exp(u))


def _usable(law: Constants, n: Floats) -> Integers:
    """A zero of order N is one of each lower order too."""
    return np.minimum(n, law.order).astype(np.int64)


def _require_moments(law: Constants, order: int) -> None:
    if law.order < order:
        raise HypothesisError(f"the moment of order {2 * order} is infinite or out of reach")


def _tilt_table(law: Constants) -> tuple[Floats, Floats]:
    """log t, and the rising slopes of log M against it."""
    if not law.t.size:
        raise HypothesisError(f"no exponential moment is known: {_tails(law)}")
    log_t = np.log(law.t)
    return log_t, np.maximum.accumulate(np.diff(law.log_m) / np.diff(log_t))


def _tails(law: Constants) -> str:
    return f"the tail class is '{law.tails.tail_class if law.tails else 'undecided'}'"
