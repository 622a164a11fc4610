"""μ's closed support as a domain, for errors whose largest value counts."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from harness.functions import Function
from harness.measures import Law
from harness.measures.parts import DensityPart
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.quadrature.chebyshev.domain import MAX_KINKS, MAX_LATTICE, Domain
from harness.quadrature.chebyshev.rule import Points
from harness.quadrature.mesh.anchors import Anchors, kinks_within, merged, special_points
from harness.quadrature.mesh.layout import arms, cut_geometrically
from harness.quadrature.mesh.panels import Panels
from harness.quadrature.mesh.window import Window

_LATTICE_MARGIN = 4096
"""Further out, a smooth contact between two points of a lattice gains under 1e-7 of its share."""
_KINK_WINDOWS = 2.0**10
"""Kinks are looked for in an interval this many times as long as the window."""


def support_domain(
    law: Law,
    function: Function,
    log_weight: Callable[[Points], Floats],
    window: Window = (-inf, inf),
    horizon: float = inf,
) -> Domain:
    """Well beyond `window` and f's kinks, a lattice counts as an interval.

    `horizon` is how far an unbounded interval is followed.
    """
    intervals, x = _intervals_and_atoms(law, function, window)
    parts = [part for part in law.parts() if isinstance(part, DensityPart)]
    panels, edges = [], []
    for low, high in intervals:
        x = x[(x < low) | (x > high)]
        flat = _flat_part(parts, low, high)
        anchors = _anchors(parts, flat, function, window)
        first = anchors.z[0] - (horizon if low == -inf else 0)
        last = anchors.z[-1] + (horizon if high == inf else 0)
        panels.append(cut_geometrically(arms(flat, anchors, (first, last))))
        # A special point counts with f's own value there, unless that is 0/0.
        is_number = ~np.isnan(function(anchors.base)) & (anchors.slip == 0)
        edges.append(Points.at(anchors.base[is_number], 0.0))
    points = Points.join(Points.at(x, 0.0), *edges)

    def weigh(some: Panels, t: Floats) -> Floats:
        return log_weight(Points.on(some, t)).reshape(t.shape)

    atoms = points._replace(log_weight=log_weight(points))
    domain = Domain(Panels.join(*panels), atoms, weigh, False, np.zeros(atoms.size))
    return domain.exposing(function)


def _intervals_and_atoms(
    law: Law, function: Function, window: Window
) -> tuple[list[Window], Floats]:
    support = law.support_on_line()
    intervals, atoms = list(support.intervals), [support.atoms]
    for low, high, origin, step in support.lattices:
        marks = [*window]
        if high - low == inf:
            flat = DensityPart(log_density=np.zeros_like, centre=origin, width=step)
            marks += kinks_within(flat, [function], (low, high), MAX_KINKS).base.tolist()
        margin = _LATTICE_MARGIN * step
        ends = np.clip([low, high], min(marks) - margin, max(marks) + margin)
        first, last = np.round((ends - origin) / step)
        if last - first > MAX_LATTICE:
            raise OutOfReachError(f"the support has over {MAX_LATTICE:,} points")
        x = origin + step * np.arange(first, last + 1)
        atoms.append(x)
        intervals += [(a, b) for a, b in ((low, x[0]), (x[-1], high)) if b - a > step / 2]
    return intervals, np.unique(np.concatenate(atoms))


def _flat_part(parts: Sequence[DensityPart], low: float, high: float) -> DensityPart:
    """Length on an interval of x. If that has no end, the narrowest density gives it a width."""
    if high - low < inf:
        centre, width = (low + high) / 2, high - low
    else:
        centre = _peaks(parts, low, high)[0]
        width = min(part.scale * part.width for part in parts)
    return DensityPart(log_density=np.zeros_like, ends=(low, high), centre=centre, width=width)


def _peaks(parts: Sequence[DensityPart], low: float, high: float) -> Floats:
    return np.clip([part.loc + part.scale * part.centre for part in parts], low, high)


def _anchors(
    parts: Sequence[DensityPart], flat: DensityPart, function: Function, window: Window
) -> Anchors:
    """An interval's ends, as exactly as μ knows them; μ's peaks, if it has no end; f's kinks."""
    low, high = flat.ends
    points = {end: (end, 0.0) for end in flat.ends if abs(end) < inf}
    for part in parts:
        special = special_points(part)
        for base, slip, z in zip(*special, strict=True):
            rounded = part.loc + part.scale * z
            if rounded in points:
                points[rounded] = base, slip
    if high - low == inf:
        points = {peak: (peak, 0.0) for peak in _peaks(parts, low, high).tolist()} | points
    z = np.array(sorted(points))
    base, slip = np.transpose([points[each] for each in z.tolist()])
    searched = flat.centre + _KINK_WINDOWS * np.subtract(window, flat.centre)
    first, last = np.clip(flat.ends, *searched)
    kinks = kinks_within(flat, [function], (first, last), MAX_KINKS)
    return merged(flat, [function], Anchors(base, slip, z), kinks)
