"""A law on the line as weighted nodes, for the moments that have no closed form.

These rules know nothing of f. Those that follow a function are in `harness.quadrature`.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from math import inf, log, pi

import numpy as np
from flint import arb
from scipy import special

from harness.measures.parts import Atoms, Component, DensityPart, Part
from harness.measures.tails import local_exponents
from harness.numerics.arrays import log_sum
from harness.parameters import Floats

# Where an interval is cut, in widths from the peak.
_CUTS = np.array([0, -2, 2, -8, 8, -32, 32])
# Each pair is by level. Tanh-sinh nodes come within e^-4,600 and e^-12,700 of a finite end, and go
# out to e^300 and e^340 widths, where squares are still finite.
_REACHES, _STEPS, _LOG_HORIZONS = (8.0, 9.0), (1 / 64, 1 / 160), (300, 340)
_NEAREST = 1e-250
_LATTICE_WIDTHS = (256, 1024)
_MOST_INTEGERS, _MOST_HALVINGS, _MASS_ERROR = 2**21, 40, 1e-11
# Within so many doubles of an end, the density goes on as the power that it is. The levels differ,
# so that a poor power law shows.
_ROUNDING_MARGINS = (1, 64)
_VARIANCE_ERROR = 1e-11
"""A tenth of the error up to which a residual is `ok`."""


def weighted_nodes(components: Sequence[Component], fine: bool) -> tuple[Floats, Floats]:
    """Points, and the logarithms of weights that sum to 1. Two rules differ by their error."""
    rules = []
    for component in components:
        nodes, logs = _joined([_of_part(part, fine) for part in component.parts])
        rules.append((nodes, logs - log_sum(logs) + np.log(component.share)))
    nodes, logs = _joined(rules)
    has_mass = logs > -inf
    return nodes[has_mass], logs[has_mass] - log_sum(logs[has_mass])


def moments_for_variance(components: Sequence[Component]) -> list[arb]:
    """Those of order 0, 1 and 2. They are taken about a part's centre, so that nothing cancels."""
    first = components[0].parts[0]
    centre = first.loc + first.scale * (
        first.points[0] if isinstance(first, Atoms) else first.centre
    )
    centred = [component.moved(-centre, 1.0) for component in components]
    with np.errstate(all="ignore"):
        rough, fine = (_mean_and_variance(*weighted_nodes(centred, fine)) for fine in (False, True))
    mean, variance = fine
    errors = np.abs(np.subtract(rough, fine))
    if not np.all(errors <= _VARIANCE_ERROR * np.array([variance**0.5, variance])):
        raise ValueError("quadrature cannot find this law's variance to 1e-11; set scale instead")
    whole_mean = arb(centre) + mean
    return [arb(1), whole_mean, whole_mean * whole_mean + variance]


def _mean_and_variance(points: Floats, log_weights: Floats) -> tuple[float, float]:
    roots = np.exp(log_weights / 2)  # far out in a heavy tail, the weights themselves underflow
    mean = float((roots * points) @ roots)
    return mean, float(np.sum(np.square(roots * (points - mean))))


def _of_part(part: Part, fine: bool) -> tuple[Floats, Floats]:
    if isinstance(part, Atoms):
        return part.loc + part.scale * part.points, np.log(part.weights)
    z, logs = _on_lattice(part, fine) if part.on_integers else _on_intervals(part, fine)
    return part.loc + part.scale * z, logs


def _on_lattice(part: DensityPart, fine: bool) -> tuple[Floats, Floats]:
    reach = int(min(_LATTICE_WIDTHS[fine] * (part.width + 1), _MOST_INTEGERS * (1 + fine)))
    low, high = np.clip(round(part.centre) + np.array([-reach, reach]), *part.ends)
    z = np.arange(low, high + 1)
    return _weighted(part, z, np.zeros(z.size))


def _on_intervals(part: DensityPart, fine: bool) -> tuple[Floats, Floats]:
    return _joined([_on_interval(part, *ends, fine) for ends in pairwise(_cuts(part))])


@lru_cache(maxsize=8)  # both rules ask
def _cuts(part: DensityPart) -> list[float]:
    """Around the peak, and halving where the two rules differ, as at a kink that is not stated."""
    around, margin = part.centre + part.width * _CUTS, part.width / 2
    around = around[(part.ends[0] + margin < around) & (around < part.ends[1] - margin)]
    cuts = np.unique(np.clip([*part.ends, *part.breakpoints, *around], *part.ends)).tolist()

    @cache
    def log_masses(low: float, high: float) -> list[float]:
        return [log_sum(_on_interval(part, low, high, fine)[1]) for fine in (False, True)]

    for _ in range(_MOST_HALVINGS):
        logs = np.array([log_masses(*ends) for ends in pairwise(cuts)])
        rough, fine = np.exp(logs - logs.max()).T
        errors = np.where(np.diff(cuts) < inf, np.abs(rough - fine), 0)
        worst = int(np.argmax(errors))
        if not errors[worst] > _MASS_ERROR:
            break
        cuts.insert(worst + 1, (cuts[worst] + cuts[worst + 1]) / 2)
    return cuts


def _on_interval(part: DensityPart, low: float, high: float, fine: bool) -> tuple[Floats, Floats]:
    """A double-exponential rule, which follows a singular end and a heavy tail alike."""
    step, reach = _STEPS[fine], _REACHES[fine]
    t = np.arange(-reach, reach, step)
    u, logs = pi * np.sinh(t), np.log(step * pi * np.cosh(t))
    if high - low < inf:
        log_distances = log(high - low) + special.log_expit(-np.abs(u))
        ends, sides = np.where(u < 0, low, high), np.where(u < 0, 1, -1)
        exponents = np.where(u < 0, _exponent(part, low, 1), _exponent(part, high, -1))
        logs += log(high - low) + special.log_expit(u) + special.log_expit(-u)
    else:
        is_within = u / 2 < _LOG_HORIZONS[fine]
        log_distances = log(part.width) + u[is_within] / 2
        ends, sides = np.array((low, 1) if high == inf else (high, -1))
        exponents = np.array(_exponent(part, float(ends), float(sides)))
        logs = logs[is_within] + log_distances - log(2)
    nearest = _ROUNDING_MARGINS[fine] * np.maximum(np.spacing(np.abs(ends)), _NEAREST)
    z = ends + sides * np.maximum(np.exp(log_distances), nearest)
    logs += exponents * (log_distances - np.log(np.abs(z - ends)))
    return _weighted(part, z, logs)


def _exponent(part: DensityPart, end: float, side: float) -> float:
    return local_exponents(part.log_density, np.array([end]), np.array([side]), part.width).item()


def _weighted(part: DensityPart, z: Floats, log_lengths: Floats) -> tuple[Floats, Floats]:
    logs = log_lengths + part.log_density(z)
    return z, np.where(logs < inf, logs, -inf)


def _joined(rules: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    nodes, logs = zip(*rules, strict=True)
    return np.concatenate(nodes), np.concatenate(logs)
