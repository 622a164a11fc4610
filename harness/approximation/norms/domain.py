"""Where an error is measured: μ's mass or its support, as weighted panels and atoms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, log

import numpy as np
from scipy.special import logsumexp

from harness.approximation.norms.layout import (
    IS_SAMPLED,
    exact_points,
    exposing,
    kinks_in,
    lay_out,
    merged,
)
from harness.approximation.norms.panels import (
    ORDER,
    PANEL,
    QUADRATURE,
    Panels,
    Points,
    distances,
    located,
    resolve,
)
from harness.functions import Function
from harness.measures import Law
from harness.measures.parts import Atoms, DensityPart, Part
from harness.measures.tails import local_exponents
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.search import HORIZON, PROBE
from harness.parameters import Floats
from harness.quadrature.enclosures import real_enclosure

MAX_PANELS = 600
MAX_LATTICE = 2**20

_LATTICE_MARGIN = 4096
"""Further out, a smooth contact between two points of a lattice gains under 1e-7 of its share."""
_FAR_IN_TAIL = 1e8
"""If |f|·μ is largest where log μ has fallen by this much, f outgrows μ."""
_MISSED_MASS = 1e-7
"""As in `quadrature.mesh`."""
_UNENCLOSED = "{} has too many narrow features for its enclosures to rule out more"


@dataclass(frozen=True)
class Domain:
    panels: Panels
    atoms: Points
    weigh: Callable[[Panels, Floats], Floats]
    """The log of the weight at distances t in some panels."""
    is_mass: bool
    """The weight is μ, and errors are integrated. Otherwise the largest weighted error counts."""
    beyond: Floats
    """For each atom, a bound on what the atoms left out beyond it add, as a multiple of its own."""
    weight_error: float = 0.0
    log_doubt: float = -inf
    """How much weighted error may hide on the panels that no enclosure vouches for."""

    @classmethod
    def of_atoms(cls, atoms: Points, is_mass: bool) -> "Domain":
        return cls(np.zeros(0, PANEL), atoms, lambda _, t: t, is_mass, np.zeros(atoms.size))

    def points(self, panels: Panels, is_exact: bool = True) -> Points:
        """`ORDER` in each panel. A density's weight includes the panel's length."""
        t, log_lengths = distances(panels, is_exact)
        log_weights = self.weigh(panels, t) + (log_lengths if self.is_mass else 0)
        return located(panels, t, log_weights)

    def exposing(self, function: Function) -> "Domain":
        """With panels between whose points f hides no narrow feature, if it has an enclosure."""
        # A wave or a piecewise polynomial is the same all across a panel.
        if not function.has_enclosure or function.frequency() or function.pieces():
            return self

        def logs(panels: Panels) -> tuple[Floats, Floats]:
            points = self.points(panels).take(np.tile(IS_SAMPLED, len(panels)))
            return function.log_abs(points.x), points.log_weight

        on_interval = partial(real_enclosure, function)
        panels, doubts = exposing(self.panels, function.enclosure, on_interval, logs)
        total = np.logaddexp if self.is_mass else np.maximum
        log_doubt = float(total.reduce(doubts, initial=-inf))
        if log_doubt == inf:
            raise OutOfReachError(_UNENCLOSED.format("f"))
        return replace(self, panels=panels, log_doubt=log_doubt)


def mass_domain(law: Law, function: Function | None, degree: int) -> Domain:
    """μ, as far out as f or a polynomial of this degree can matter."""
    components = law.components()
    parts = [part for component in components for part in component.parts]
    log_factors = np.zeros(len(parts))

    def weigh(panels: Panels, t: Floats) -> Floats:
        logs = np.empty(t.shape)
        for index in np.unique(panels["part"]).tolist():
            own = panels["part"] == index
            logs[own] = _log_density(parts[index], panels[own], t[own]) + log_factors[index]
        return logs

    domain = Domain(np.zeros(0, PANEL), Points.join(), weigh, True, np.zeros(0))
    start = 0
    for component in components:
        indices = range(start, start := start + len(component.parts))
        panels, groups, beyond = [domain.panels[:0]], [], [np.zeros(0)]
        for index in indices:
            if isinstance(part := parts[index], Atoms):
                groups.append(_atoms(part, part.points, np.log(part.weights)))
                beyond.append(np.zeros(part.points.size))
            elif part.on_integers:
                lattice, rest = _lattice(part, function, degree)
                groups, beyond = [*groups, lattice], [*beyond, rest]
            else:
                panels.append(_density_panels(part, index, function, degree))
        atoms = Points.join(*groups)
        own, log_mass = _weighed(domain, np.concatenate(panels), atoms)
        error = max(getattr(parts[index], "weight_error", 0.0) for index in indices)
        if component.normalised and not abs(np.expm1(log_mass)) < _MISSED_MASS + error:
            raise OutOfReachError(
                f"the density should have mass 1, but quadrature finds {np.exp(log_mass):.9g}"
            )
        log_factors[indices] = log_factor = log(component.share) - log_mass
        atoms = atoms._replace(log_weight=atoms.log_weight + log_factor)
        domain = replace(
            domain,
            panels=np.concatenate([domain.panels, own]),
            atoms=Points.join(domain.atoms, atoms),
            beyond=np.concatenate([domain.beyond, *beyond]),
            weight_error=max(domain.weight_error, error),
        )
    return domain.exposing(function) if function else domain


def _atoms(part: Part, z: Floats, log_weights: Floats) -> Points:
    """At the doubles at which a polynomial will be called, unless those blur the atoms."""
    if abs(part.loc) > 1e3 * part.scale * np.ptp(z):
        return Points.at(part.loc, part.scale * z, log_weights)
    return Points.at(part.loc + part.scale * z, 0.0, log_weights)


def _weighed(domain: Domain, panels: Panels, atoms: Points) -> tuple[Panels, float]:
    """Panels that resolve the density, and the log of their mass and the atoms'."""
    if not panels.size:
        return panels, float(logsumexp(atoms.log_weight))
    top = domain.points(panels).log_weight.reshape(-1, ORDER)[:, 1:-1].max()

    def evaluate(own: Panels) -> tuple[Floats, Floats]:
        return np.exp(domain.points(own).log_weight - top).reshape(-1, ORDER, 1), np.zeros(len(own))

    found = resolve(panels, evaluate, True, len(panels) + MAX_PANELS)
    log_mass = top + np.log(np.sum(found.values[..., 0] @ QUADRATURE))
    return found.panels, float(logsumexp(np.r_[log_mass, atoms.log_weight]))


def _log_density(part: Part, panels: Panels, t: Floats) -> Floats:
    """Rounding moves z, which matters beside a singularity; the power law moves it back."""
    assert isinstance(part, DensityPart)
    origin, t = panels["z"][:, None], t / part.scale
    z = origin + panels["side"][:, None] * np.maximum(t, 4 * np.abs(np.spacing(origin)))
    logs = part.log_density(z) + panels["exponent"][:, None] * np.log(t / np.abs(z - origin))
    return np.where(logs < inf, logs, -inf) - log(part.scale)


def _matters(part: DensityPart, function: Function | None, degree: int, at: Points) -> Floats:
    """How far μ, or μ times f or a polynomial, lies below its peak, in logarithms."""
    distance = np.abs(at.x - part.loc - part.scale * part.centre) / (part.scale * part.width)
    logs = at.log_weight - at.log_weight.max() + degree * np.log(np.maximum(distance, 1))
    if function is None:
        return -logs
    own = np.nan_to_num(function.log_abs(at.x) + at.log_weight, nan=-inf, posinf=-inf, neginf=-inf)
    if at.log_weight[peak := own.argmax()] < -_FAR_IN_TAIL and own[peak] > -inf:
        raise UndefinedError(
            f"f is not in L¹(μ): |f|·μ has not begun to decay by |x| = {abs(at.x[peak]):.3g}"
        )
    return -np.fmax(logs, own - own[peak])


def _depth(degree: int) -> float:
    """Room for a residual of 1e-800, and for the growth of an interpolant."""
    return 2000.0 + 20 * degree


def _density_panels(
    part: DensityPart, index: int, function: Function | None, degree: int
) -> Panels:
    ends = max(part.ends[0], part.known[0]), min(part.ends[1], part.known[1])
    z = np.unique(np.clip([*ends, *part.breakpoints, part.centre], *ends))
    z = z[np.isfinite(z) & ((z == part.centre) | np.isin(z, [*part.ends, *part.breakpoints]))]
    probes = part.centre + part.width * np.r_[-PROBE[::-1], PROBE]
    probes = probes[(ends[0] < probes) & (probes < ends[1])]
    logs = np.nan_to_num(part.log_density(probes), nan=-inf, posinf=-inf, neginf=-inf)
    at = Points.at(part.loc, part.scale * probes, logs)
    live = np.flatnonzero(_matters(part, None, degree, at) < _depth(degree))
    window = np.r_[ends[0], probes, ends[1]][[live[0], live[-1] + 2]]
    centre, width = part.loc + part.scale * part.centre, part.scale * part.width
    first, last = part.loc + part.scale * window
    kinks = kinks_in(function, first, last, centre, width)
    anchors = merged(exact_points(part, z), kinks, width)
    anchors[:, 2] = np.where(
        np.isnan(anchors[:, 2]),
        (anchors[:, 0] - part.loc + anchors[:, 1]) / part.scale,
        anchors[:, 2],
    )
    anchors = anchors[(ends[0] <= anchors[:, 2]) & (anchors[:, 2] <= ends[1])]
    outer = part.scale * np.abs(np.subtract(ends, anchors[[0, -1], 2]))
    panels = lay_out(anchors, np.minimum(outer, min(HORIZON * width, 1e300)), width)
    panels["part"] = index
    panels["exponent"] = local_exponents(part.log_density, panels["z"], panels["side"], part.width)
    t, log_lengths = distances(panels, True)
    at = located(panels, t, _log_density(part, panels, t) + log_lengths)
    depths = _matters(part, function, degree, at).reshape(-1, ORDER).min(axis=1)
    panels = panels[depths < _depth(degree)]
    if (on_box := part.enclosure) is None or (on_interval := part.ball) is None:
        return panels

    def logs_of(own: Panels) -> tuple[Floats, Floats]:
        """Far out a polynomial magnifies whatever the density has."""
        t, log_lengths = (each[:, IS_SAMPLED] for each in distances(own, True))
        distance = np.abs(located(own, t).x - centre) / width
        growth = degree * np.log(np.maximum(distance / (1 + degree), 1))
        return (_log_density(part, own, t) + log(part.scale)).ravel(), log_lengths.ravel() + growth

    panels, doubts = exposing(
        panels,
        lambda x: on_box((x - part.loc) / part.scale),
        lambda x: on_interval((x - part.loc) / part.scale),
        logs_of,
    )
    if doubts.size:
        raise OutOfReachError(_UNENCLOSED.format("the density"))
    return panels


def _lattice(part: DensityPart, function: Function | None, degree: int) -> tuple[Points, Floats]:
    """The integers that matter, and `beyond` for them."""
    low = max(part.ends[0], part.known[0], part.centre - MAX_LATTICE // 2)
    high = min(part.ends[1], part.known[1], part.centre + MAX_LATTICE // 2)

    def at(z: Floats) -> Points:
        return _atoms(part, z, part.log_density(z))

    probes = np.round(part.centre + part.width * np.r_[-PROBE[::-1], 0, PROBE])
    probes = np.unique(np.clip(probes, np.ceil(low), np.floor(high)))
    depths = _matters(part, function, degree, at(probes))
    # A wide lattice is followed only as far as doubles need.
    for depth in (_depth(degree), 100.0):
        live = np.flatnonzero(depths < depth)
        first, last = probes.take([live[0] - 1, live[-1] + 1], mode="clip")
        if last - first < 5000:
            break
    z = np.arange(first, last + 1)
    beyond = np.where((z == first) & (first > part.ends[0]), z.size, 0.0)
    beyond[-1] += z.size * (last < part.ends[1])
    points = at(z)
    return points.take(points.log_weight > -inf), beyond[points.log_weight > -inf]


def support_domain(
    law: Law,
    function: Function,
    log_weight: Callable[[Points], Floats],
    window: tuple[float, float] = (-inf, inf),
    horizon: float = inf,
) -> Domain:
    """μ's closed support. Well beyond `window` and f's kinks, a lattice counts as an interval.
    `horizon` is how far an unbounded interval is followed."""
    support = law.support_on_line()
    parts = [part for part in law.parts() if isinstance(part, DensityPart)]
    intervals, atoms = list(support.intervals), [support.atoms]
    for low, high, origin, step in support.lattices:
        kinks = kinks_in(function, low, high, origin, step)[:, 0] if high - low == inf else ()
        margin = _LATTICE_MARGIN * step
        reach = min([window[0], *kinks]) - margin, max([window[1], *kinks]) + margin
        first, last = np.round((np.clip([low, high], *reach) - origin) / step)
        if last - first > MAX_LATTICE:
            raise OutOfReachError(f"the support has over {MAX_LATTICE:,} points")
        atoms.append(origin + step * np.arange(first, last + 1))
        beside = (low, atoms[-1][0]), (atoms[-1][-1], high)
        intervals += [(a, b) for a, b in beside if b - a > step / 2]
    x = np.unique(np.concatenate(atoms))
    panels, edges = [np.zeros(0, PANEL)], []
    for low, high in intervals:
        x = x[(x < low) | (x > high)]
        anchors, width = _support_anchors(parts, function, low, high, window)
        outer = np.where(np.isinf([low, high]), horizon, 0.0)
        panels.append(lay_out(anchors, outer, width))
        # A special point counts with f's own value there, unless that is 0/0.
        is_number = ~np.isnan(function(anchors[:, 0])) & (anchors[:, 1] == 0)
        edges.append(Points.at(anchors[is_number, 0], 0.0))
    points = Points.join(Points.at(x, 0.0), *edges)
    return Domain(
        np.concatenate(panels),
        points._replace(log_weight=log_weight(points)),
        lambda own, t: log_weight(located(own, t)).reshape(t.shape),
        False,
        np.zeros(points.size),
    ).exposing(function)


def _support_anchors(
    parts: Sequence[DensityPart],
    function: Function,
    low: float,
    high: float,
    window: tuple[float, float],
) -> tuple[Floats, float]:
    """An interval's special points, and the width of the narrowest density on it."""
    ends = {end: (end, 0.0, 0.0) for end in (low, high) if abs(end) < inf}
    centres, widths = [], []
    for part in parts:
        z = np.array([each for each in (*part.ends, *part.breakpoints) if abs(each) < inf])
        for rounded, exact in zip(part.loc + part.scale * z, exact_points(part, z), strict=True):
            if rounded in ends:
                ends[rounded] = tuple(exact)
        if high - low == inf:
            centres.append(min(max(part.loc + part.scale * part.centre, low), high))
            widths.append(part.scale * part.width)
    fixed = np.array([*ends.values(), *((x, 0, 0) for x in {*centres} - {*ends})], dtype=float)
    fixed = fixed[np.argsort(fixed[:, 0])]
    width = min(widths, default=high - low)
    centre = centres[0] if centres else (low + high) / 2
    first, last = np.clip([low, high], *(centre + 2.0**10 * np.subtract(window, centre)))
    anchors = merged(fixed, kinks_in(function, first, last, centre, width), width)
    special = np.flatnonzero(~np.isnan(anchors[:, 2]))
    start, stop = 0 if low == -inf else special[0], None if high == inf else special[-1] + 1
    return anchors[start:stop], width
