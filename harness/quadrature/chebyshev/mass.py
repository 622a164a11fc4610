"""μ's mass as a domain, for errors that are integrated."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf, log

import numpy as np

from harness.functions import Function
from harness.measures import Law
from harness.measures.parts import Atoms, DensityPart, Part
from harness.numerics.arrays import HUGE, log_sum
from harness.numerics.search import HORIZON
from harness.parameters import Floats
from harness.quadrature.chebyshev.domain import MAX_KINKS, MAX_LATTICE, MAX_PANELS, Domain
from harness.quadrature.chebyshev.rule import ORDER, QUADRATURE, Points, resolve
from harness.quadrature.gauss.composite import PanelMesh
from harness.quadrature.gauss.mesh import MAX_NODES
from harness.quadrature.mesh.layout import anchors_of, arms, cut_geometrically
from harness.quadrature.mesh.panels import Panels
from harness.quadrature.mesh.window import DOUBLE_DEPTH, Survey, check_mass

_BLURRED = 1e3
"""Atoms this many times their range away from 0 lose digits when they are rounded to doubles."""
_NO_MASS = 1e-20
_SAFETY = 10
_WIDE_LATTICE = 5000
_WIDE_LATTICE_DEPTH = 100.0
"""A lattice of more points than that is followed only as far as doubles need."""


def mass_domain(law: Law, function: Function | None, degree: int) -> Domain:
    """μ, as far out as f or a polynomial of this degree can matter."""
    functions = [function] if function else []
    components = law.components()
    parts = [part for component in components for part in component.parts]
    log_factors: list[float] = []
    panels, atoms, beyond, weight_error = [], [], [], 0.0
    for component in components:
        domains = [_of_part(part, functions, degree) for part in component.parts]
        log_mass = log_sum(np.array([_log_mass(domain) for domain in domains]))
        error = max(domain.weight_error for domain in domains)
        if component.normalised:
            check_mass(log_mass, error)
        log_factor = log(component.share) - log_mass
        for domain in domains:
            panels.append(domain.panels._replace(part=domain.panels.part + len(log_factors)))
            atoms.append(domain.atoms._replace(log_weight=domain.atoms.log_weight + log_factor))
            beyond.append(domain.beyond)
            log_factors.append(log_factor)
        weight_error = max(weight_error, error)
    weigh = partial(_log_density, parts, log_factors)
    whole = Domain(
        Panels.join(*panels), Points.join(*atoms), weigh, True, np.concatenate(beyond), weight_error
    )
    return whole.exposing(function) if function else whole


def _log_density(
    parts: Sequence[Part], log_factors: Sequence[float], panels: Panels, t: Floats
) -> Floats:
    logs = np.empty(t.shape)
    for index in np.unique(panels.part).tolist():
        part, on_part = parts[index], panels.part == index
        assert isinstance(part, DensityPart)
        logs[on_part] = panels.take(on_part).log_density(part, t[on_part]) + log_factors[index]
    return np.where(logs < inf, logs, -inf)


def _log_mass(domain: Domain) -> float:
    """Of a domain whose panels resolve its density."""
    points = domain.points(domain.panels)
    on_panels = points.log_weight.reshape(-1, ORDER) + np.log(QUADRATURE)
    logs = np.concatenate([on_panels.ravel(), domain.atoms.log_weight])
    return log_sum(logs)


def _of_part(part: Part, functions: Sequence[Function], degree: int) -> Domain:
    """With the part's own weights, which are not normalised."""
    if isinstance(part, Atoms):
        return Domain.of_atoms(_atoms(part, part.points, np.log(part.weights)), is_mass=True)
    survey = Survey(part, functions, power=1)
    domain = _on_lattice(survey, degree) if part.on_integers else _on_panels(survey, degree)
    return replace(domain, weight_error=domain.weight_error + part.weight_error)


def _atoms(part: Part, z: Floats, log_weights: Floats) -> Points:
    """At the doubles at which a polynomial will be called, unless those blur the atoms."""
    if abs(part.loc) > _BLURRED * part.scale * np.ptp(z):
        return Points.at(part.loc, part.scale * z, log_weights)
    return Points.at(part.loc + part.scale * z, 0.0, log_weights)


def _depth(degree: int) -> float:
    """Room for a residual of 1e-800, and for the growth of an interpolant."""
    return 2000.0 + 20 * degree


def _on_panels(survey: Survey, degree: int) -> Domain:
    part, depth = survey.part, _depth(degree)
    low, high = survey.window(degree, depth, polynomial_depth=depth)
    # The arms go as far as μ is known, so that a panel is cut only where a tail is too long.
    reach = min(HORIZON * part.width, HUGE / part.scale)
    first = max(part.ends[0], part.known[0], part.centre - reach)
    last = min(part.ends[1], part.known[1], part.centre + reach)
    anchors = anchors_of(survey, (low, high), MAX_KINKS)
    anchors = anchors.take((first <= anchors.z) & (anchors.z <= last))
    panels = cut_geometrically(arms(part, anchors, (first, last)))
    edges = panels.z + panels.side * np.array([panels.near, panels.far])
    panels = panels.take((edges.max(axis=0) >= low) & (edges.min(axis=0) <= high))
    weigh = partial(_log_density, [part], [0.0])
    domain = Domain(panels, Points.join(), weigh, True, np.zeros(0))
    return _resolving_density(domain.exposing_density(part, degree), part)


def _resolving_density(domain: Domain, part: DensityPart) -> Domain:
    top = domain.points(domain.panels).log_weight.reshape(-1, ORDER)[:, 1:-1].max()

    def evaluate(panels: Panels) -> tuple[Floats, Floats]:
        weights = np.exp(domain.points(panels).log_weight - top)
        return weights.reshape(-1, ORDER, 1), np.zeros(panels.size)

    found = resolve(domain.panels, evaluate, True, domain.panels.size + MAX_PANELS)
    domain = replace(domain, panels=found.panels)
    masses = found.values[:, :, 0] @ QUADRATURE
    in_last_panels = masses[found.is_stuck | found.panels.is_cut].sum() / masses.sum()
    has_pole = np.any(found.panels.exponent < 0)
    if in_last_panels < _NO_MASS and not has_pole:
        return domain
    return replace(domain, weight_error=_mass_error(part, _log_mass(domain)))


def _mass_error(part: DensityPart, log_mass: float) -> float:
    """The relative error of a mass that runs on into a pole or a tail, further than doubles do.

    Gauss's rules take in a pole's power law, and estimate what they miss themselves.
    """
    survey = Survey(part, ())
    mesh = PanelMesh(survey, 0, DOUBLE_DEPTH, MAX_NODES)
    log_weights = mesh.nodes(fine=False).log_weights
    log_gauss_mass = log_sum(log_weights)
    roots = np.exp((log_weights - log_gauss_mass) / 2)
    gauss_error = mesh.weight_error + survey.truncation(0)[0] + mesh.energy_errors(roots[None])[0]
    return float(gauss_error + _SAFETY * abs(np.expm1(log_gauss_mass - log_mass)))


def _on_lattice(survey: Survey, degree: int) -> Domain:
    part = survey.part
    for depth in (_depth(degree), _WIDE_LATTICE_DEPTH):
        low, high = survey.window(degree, depth, polynomial_depth=depth)
        first = np.ceil(max(low, part.centre - MAX_LATTICE // 2))
        last = np.floor(min(high, part.centre + MAX_LATTICE // 2))
        if last - first < _WIDE_LATTICE:
            break
    z = np.arange(first, last + 1)
    beyond = np.zeros(z.size)
    if first > part.ends[0]:
        beyond[0] += z.size
    if last < part.ends[1]:
        beyond[-1] += z.size
    points = _atoms(part, z, part.log_density(z))
    has_mass = points.log_weight > -inf
    left_out = beyond @ np.exp(points.log_weight - log_sum(points.log_weight))
    domain = Domain.of_atoms(points.take(has_mass), True)
    return replace(domain, beyond=beyond[has_mass], weight_error=float(_SAFETY * left_out))
