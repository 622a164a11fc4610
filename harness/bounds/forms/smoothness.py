"""Bounds that need no spectrum: for smoothed bounded functions, and for bounded derivatives."""

from functools import lru_cache
from math import inf, lgamma, log, pi

import numpy as np
from scipy import special

from harness.bounds.constants.laws import UNSEEN, Constants
from harness.bounds.envelopes import Least
from harness.bounds.errors import HypothesisError
from harness.bounds.forms.master import BandIntegral, Bound, first_nodes
from harness.functions.spectra import gaussian_band
from harness.parameters import Floats

_RADII = np.r_[np.geomspace(0.25, 16, 40), np.geomspace(20, 1e4, 16)]
"""Those at which f may be cut off and made periodic, in deviations."""


def smoothing_bound(
    law: Constants,
    sigma: float,
    envelope: Least,
    n: Floats,
    turns: Floats,
    directions: int = 1,
    radius: float | None = None,
) -> Bound:
    """Proposition 7.4, for f(x) = E g(x + σZ) with |g| ≤ 1 on R^k, k = `directions`:

        r_D ≤ √P(|X + σZ| > R) + √(k·V²·(R/2π)^k·∫ E(t)²·t^(k-1)·exp(-σ²t²) dt),

    where V is the volume of the unit ball. Lengths are in the law's Z.
    """
    k = directions
    band = gaussian_band(1.0, sigma * 2**0.5, pole=1 - k)
    integral = BandIntegral(band, envelope, n, first_nodes(band, turns), power=2).b1()
    radii, log_escapes = _escapes(law, sigma, k, radius)
    log_volume = k / 2 * log(pi) - lgamma(k / 2 + 1)
    inside = (log(k) + k * np.log(radii / (2 * pi)) + integral.logs[:, None]) / 2 + log_volume
    logs = np.logaddexp(log_escapes / 2, inside)
    return Bound.least(logs, np.broadcast_to(integral.where[:, None], logs.shape))


@lru_cache(maxsize=4)  # the search for the paper's degree asks again and again
def _escapes(law: Constants, sigma: float, k: int, radius: float | None) -> tuple[Floats, Floats]:
    unit = np.hypot(np.exp(law.log_norms[min(law.order, 1)]), sigma) * k**0.5
    radii = np.array([radius]) if radius else unit * np.geomspace(0.5, 2000, 48)
    return radii, _log_escape(law, sigma, radii, k)


def _log_escape(law: Constants, sigma: float, radii: Floats, k: int) -> Floats:
    """log P(|X + σZ| > R), or more. In R^k, one of the coordinates is then above R/√k."""
    radii = radii / k**0.5
    shares = np.linspace(0.1, 0.9, 5)[:, None]
    of_x = 2 * law.log_tail_norms((shares * radii).ravel(), 0).reshape(5, -1)
    of_z = log(2) + special.log_ndtr(-(1 - shares) * radii / sigma)
    least = np.logaddexp(of_x, of_z).min(axis=0)
    if law.rule is not None:
        x = law.rule.points
        chances = sum(special.ndtr((side * x - radii[:, None]) / sigma) for side in (-1, 1))
        seen = np.log(chances @ np.exp(law.rule.log_weights))
        least = np.minimum(least, np.logaddexp(seen, least + log(UNSEEN)))
    if law.t.size:
        t = 2 * law.t[::4]
        chernoff = log(2) + 2 * law.log_m[::4] + (sigma * t) ** 2 / 2 - np.outer(radii, t)
        least = np.minimum(least, chernoff.min(axis=1))
    return np.minimum(least + log(k), 0)


def jackson_bound(
    law: Constants,
    k: int,
    envelope: Least,
    n: Floats,
    turns: Floats,
    radius: float | None = None,
    terms: int | None = None,
) -> Bound:
    """Theorem 9.1, for |f^(k)| ≤ 1 and D ≥ k. With ξ_j = πj/R and m = `terms`:

        r_D ≤ (π/2)·ξ_m^-k + √(2·Σ_{j<m} E(ξ_j)²·ξ_j^-2k) + (2/k!)·‖max(|X| - R, 0)^k‖.

    The three are Jackson's theorem with Favard's constant, B1 on the trigonometric polynomial, and
    the cost of making f^(k) periodic. Lengths are in the law's Z.
    """
    if law.order < k:
        raise HypothesisError(f"J needs the moment of order {2 * k}, which is infinite")
    radii, log_costs = _periodising_costs(law, k, radius)
    # The radii at which that cost is a few shares of the first term.
    wanted = -k * turns + np.log([3, 1.5, 0.7, 0.3, 0.1, 0.02])
    chosen = np.minimum(np.searchsorted(-log_costs, -wanted), radii.size - 1)[:, :, None]
    log_step = np.log(pi / radii[chosen])
    if terms:
        last = np.broadcast_to(np.arange(float(terms)), (*chosen.shape[:2], terms))
    else:
        shares = np.array(
            [0, 0.1, 0.25, 0.4, 0.5, 0.6, 0.7, 0.77, 0.84, 0.92, 1, 1.15, 1.4, 2, 4, 16]
        )
        last = np.floor(np.exp(turns[:, :, None] - log_step) * shares)
        last = np.maximum(last, np.minimum(np.arange(shares.size), 3))
    # E rises, so its value at the end of each block of j serves for the whole block.
    u = log_step + np.log(np.maximum(last, 1))
    log_e = envelope(n, u.reshape(len(n), -1)).reshape(u.shape)
    first, stop = last[:, :, :-1] + 1, last[:, :, 1:]
    rest = ((first + 0.5) ** (1 - 2 * k) - (stop + 0.5) ** (1 - 2 * k)) / (2 * k - 1)
    blocks = np.where(stop >= first, np.log(first ** (-2 * k) + rest), -inf) + 2 * log_e[:, :, 1:]
    sums = np.logaddexp.accumulate(np.insert(blocks, 0, -inf, axis=2), axis=2)
    periodic = np.logaddexp(log(pi / 2) - k * np.log(last + 1), (log(2) + sums) / 2) - k * log_step
    logs = np.logaddexp(periodic, log_costs[chosen])
    u = np.minimum(u, turns[:, :, None])
    return Bound.least(logs[:, :, -1:], u[:, :, -1:]) if terms else Bound.least(logs, u)


@lru_cache(maxsize=4)
def _periodising_costs(law: Constants, k: int, radius: float | None) -> tuple[Floats, Floats]:
    radii = np.array([radius]) if radius else np.exp(law.log_norms[1]) * _RADII
    return radii, log(2) - lgamma(k + 1) + law.log_tail_norms(radii, k)
