"""Samples from a density that has no sampler of its own."""

from functools import lru_cache

import numpy as np

from harness.measures.parts import Component, DensityPart
from harness.parameters import Floats

# Cells grow by 0.27% each, away from every special point. A density that is constant on each
# cell then has the true one's moments to about 1e-5.
_DISTANCES = np.exp2(np.r_[-400:-24:0.125, -24 : 24 : 1 / 256, 24:400:0.125])


def draw_from_density(component: Component, rng: np.random.Generator, count: int) -> Floats:
    lows, widths, cumulative = _cells(component)
    chosen = np.searchsorted(cumulative, rng.random(count), side="right")
    return lows[chosen] + widths[chosen] * rng.random(count)


@lru_cache(maxsize=4)
def _cells(component: Component) -> tuple[Floats, Floats, Floats]:
    lows, widths, log_masses = [], [], []
    for part in component.parts:
        assert isinstance(part, DensityPart)
        special = [part.centre, *part.breakpoints[:16], *filter(np.isfinite, part.ends)]
        edges = np.add.outer(np.unique(special), part.width * np.r_[-_DISTANCES, 0, _DISTANCES])
        edges = np.unique(np.clip(edges, *part.ends))
        width = np.diff(edges)
        with np.errstate(all="ignore"):
            log_mass = part.log_density(edges[:-1] + width / 2) + np.log(width * part.scale)
        lows.append(part.loc + part.scale * edges[:-1])
        widths.append(part.scale * width)
        log_masses.append(np.where(np.isfinite(log_mass), log_mass, -np.inf))
    log_mass = np.concatenate(log_masses)
    cumulative = np.cumsum(np.exp(log_mass - log_mass.max()))
    return np.concatenate(lows), np.concatenate(widths), cumulative / cumulative[-1]
