"""A law on the line as weighted nodes, for the moments that have no closed form.

These rules know nothing of f. Those that follow a function are in `harness.quadrature`.
"""

from functools import cache
from itertools import pairwise
from math import inf, log, pi

import numpy as np
from scipy import special

from harness.measures.base import Measure
from harness.measures.parts import Atoms, DensityPart, Part
from harness.parameters import Floats

# Where an interval is cut, in widths from the peak.
_CUTS = np.array([0, -2, 2, -8, 8, -32, 32])
# By level. At the first, tanh-sinh nodes come within 1e-61 of an end; at the second, 1e-275.
_REACHES, _STEPS = (4.5, 6.0), (1 / 64, 1 / 160)
_LATTICE_WIDTHS = (256, 1024)
_MOST_INTEGERS, _MOST_HALVINGS, _MASS_ERROR = 2**21, 40, 1e-11
# The second level keeps further from an end that rounding hides, so that its mass shows.
_ROUNDING_MARGINS = (1, 64)


def weighted_nodes(law: Measure, fine: bool) -> tuple[Floats, Floats]:
    """Values of Z, and the logarithms of weights that sum to 1. Two rules differ by their error."""
    rules = []
    for component in law.decompose():
        nodes, logs = _joined([_of_part(part, fine) for part in component.parts])
        rules.append((nodes, logs - special.logsumexp(logs) + np.log(component.share)))
    nodes, logs = _joined(rules)
    has_mass = logs > -inf
    return nodes[has_mass], logs[has_mass] - special.logsumexp(logs[has_mass])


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


def _cuts(part: DensityPart) -> list[float]:
    """Around the peak, and halving where the two rules differ, as at a kink that is not stated."""
    around, margin = part.centre + part.width * _CUTS, part.width / 2
    around = around[(part.ends[0] + margin < around) & (around < part.ends[1] - margin)]
    cuts = np.unique(np.clip([*part.ends, *part.breakpoints, *around], *part.ends)).tolist()

    @cache
    def log_masses(low: float, high: float) -> list[float]:
        return [special.logsumexp(_on_interval(part, low, high, fine)[1]) for fine in (False, True)]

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
        distances = (high - low) * special.expit(-np.abs(u))
        ends, sides = np.where(u < 0, low, high), np.where(u < 0, 1, -1)
        logs += log(high - low) + special.log_expit(u) + special.log_expit(-u)
    else:
        distances = part.width * np.exp(u / 2)
        ends, sides = np.array((low, 1) if high == inf else (high, -1))
        logs += np.log(distances / 2)
    is_inside = distances > _ROUNDING_MARGINS[fine] * np.spacing(np.abs(ends))
    return _weighted(part, (ends + sides * distances)[is_inside], logs[is_inside])


def _weighted(part: DensityPart, z: Floats, log_lengths: Floats) -> tuple[Floats, Floats]:
    logs = log_lengths + part.log_density(z)
    return z, np.where(logs < inf, logs, -inf)


def _joined(rules: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    nodes, logs = zip(*rules, strict=True)
    return np.concatenate(nodes), np.concatenate(logs)
