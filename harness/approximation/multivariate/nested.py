"""Adaptive quadrature, one coordinate inside another, that expands f in products of polynomials.

Each line of the innermost coordinate gets its own panels, cut where f has a kink. The line is
expanded in that coordinate's polynomials, and the coefficients become the function that the next
coordinate expands. What each level leaves over is measured directly, so nothing cancels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import exp, prod

import numpy as np

from harness.numerics.brackets import sign_changes
from harness.parameters import Floats, Integers, OfPoints
from harness.quadrature.axis import AxisRule
from harness.quadrature.gauss.composite import PanelMesh
from harness.quadrature.gauss.jacobi import gauss_rule
from harness.quadrature.mesh.panels import Panels
from harness.quadrature.mesh.window import NEGLIGIBLE_LOG_MASS

_CHUNK_ENTRIES = 2**20
_MAX_SPLITS = 44
# A jump or a spike can hide between a panel's end and its first Gauss node, a gap of about 1e-3 of
# the panel. So f is also taken at the ends, and compared with what the nodes predict there.
_ENDS = np.array([1e-11, 1 - 1e-11])
_END_GAP = 1e-3
_ROUNDING = 1e-14
_CUT_SAMPLES = np.linspace(0, 1, 17)


class OverBudgetError(Exception):
    pass


class NotFiniteError(Exception):
    """Its argument is the node, in the axes' coordinates."""


@dataclass(frozen=True)
class _Batch:
    """Groups of nodes, each on one line. Axes: group, then degree or component, then node."""

    lines: Integers
    basis: Floats
    values: Floats
    rests: Floats


class NestedQuadrature:
    """Expands f once. Errors and tolerances are in the units of f; `switches` are by axis."""

    def __init__(
        self,
        axes: Sequence[AxisRule],
        function: OfPoints,
        switches: Sequence[Sequence[OfPoints]],
        order: int,
        tolerance: float,
        budget: float,
    ) -> None:
        self.axes, self.function, self.switches = axes, function, switches
        self.order, self.tolerance, self.budget = order, tolerance, budget
        self.evaluations = 0
        self.overflowed = False
        self.worst_panel = 0.0
        """The largest error estimate among the panels that were accepted."""
        self.error_square = 0.0
        self.edge_energy = 0.0
        """f²·μ at the last nodes before a window cuts a tail."""
        coefficients, rest = self._expand(0, np.empty((1, 0)), np.ones(1))
        self.coefficients = coefficients.reshape([axis.degree + 1 for axis in axes])
        self.rest = float(rest[0])
        """The squared norm of what no product of these degrees reaches."""

    def _expand(self, level: int, fixed: Floats, importance: Floats) -> tuple[Floats, Floats]:
        """For each line: the coefficients in the coordinates from `level` on, and the rest.

        `fixed` holds the line's outer coordinates, and `importance` the root of its weight.
        """
        if level == len(self.axes):
            return self._evaluate(fixed, importance)[:, None], np.zeros(len(fixed))
        axis = self.axes[level]
        inner = prod(each.degree + 1 for each in self.axes[level + 1 :])
        step = max(_CHUNK_ENTRIES // (axis.x.size * (inner + axis.degree + level)), 1)
        if len(fixed) > step:
            parts = [
                self._expand(level, fixed[start : start + step], importance[start : start + step])
                for start in range(0, len(fixed), step)
            ]
            return np.concatenate([c for c, _ in parts]), np.concatenate([r for _, r in parts])
        batches = []
        if axis.atoms.size:
            lines, shape = np.arange(len(fixed)), (len(fixed), axis.atoms.size)
            x, roots = (np.broadcast_to(each[axis.atoms], shape) for each in (axis.x, axis.roots))
            values, rests = self._inner(level, fixed, importance, x, roots)
            batches.append(_Batch(lines, axis.vectors[None][..., axis.atoms], values, rests))
        for mesh, correction in axis.panel_meshes:
            batches += self._integrate(level, fixed, importance, mesh, correction)
        coefficients, rest = np.zeros((len(fixed), axis.degree + 1, inner)), np.zeros(len(fixed))
        for batch in batches:
            np.add.at(coefficients, batch.lines, batch.basis @ batch.values.swapaxes(1, 2))
        for batch in batches:
            left = batch.values - coefficients[batch.lines].swapaxes(1, 2) @ batch.basis
            energy = np.einsum("gcn,gcn->g", left, left) + batch.rests.sum(axis=1)
            rest += np.bincount(batch.lines, energy, len(fixed))
        return coefficients.reshape(len(fixed), -1), rest

    def _evaluate(self, points: Floats, importance: Floats) -> Floats:
        self.evaluations += len(points)
        if self.evaluations > self.budget:
            raise OverBudgetError
        values = self.function(points)
        broken = ~np.isfinite(values)
        if broken.any():
            fatal = broken & (importance > exp(NEGLIGIBLE_LOG_MASS / 2))
            if fatal.any():
                raise NotFiniteError(points[np.argmax(fatal * importance)])
            values, self.overflowed = np.where(broken, 0, values), True
        return values

    def _inner(
        self, level: int, fixed: Floats, importance: Floats, x: Floats, roots: Floats
    ) -> tuple[Floats, Floats]:
        """The inner coefficients times √w, and the inner rests times w, at groups of nodes."""
        points = np.empty((level + 1, *x.shape))
        points[:level], points[level] = fixed.T[:, :, None], x
        values, rests = self._expand(
            level + 1, points.reshape(level + 1, -1).T, (importance[:, None] * roots).ravel()
        )
        values = values.reshape(*x.shape, -1).swapaxes(1, 2)
        return values * roots[:, None], rests.reshape(x.shape) * roots**2

    def _integrate(
        self, level: int, fixed: Floats, importance: Floats, mesh: PanelMesh, correction: float
    ) -> list[_Batch]:
        count = mesh.panels.size
        panels = mesh.panels.take(np.tile(np.arange(count), len(fixed)))
        lines = np.repeat(range(len(fixed)), count)
        # One after another, since a switch may change sign only beside an earlier one's zero.
        for switch in self.switches[level]:
            panels, lines = self._cut(level, fixed, panels, lines, switch)
        batches, line_errors = [], np.zeros(len(fixed))
        for attempt in range(_MAX_SPLITS + 1):
            t, log_weights = mesh.gauss_nodes(panels, self.order)
            end_t, end_log_weights = mesh.place(panels, _ENDS)
            x = panels.x(np.c_[t, end_t])
            roots = np.exp(
                (np.c_[log_weights, end_log_weights + np.log(_END_GAP)] + correction) / 2
            )
            roots[panels.end_exponent != 0, -2:] = 0
            values, rests = self._inner(level, fixed[lines], importance[lines], x, roots)
            misses = (
                values[..., :-2] @ gauss_rule(self.order).ends * _END_GAP**0.5 - values[..., -2:]
            )
            misses[panels.end_exponent != 0] = 0
            x, roots, values, rests = (each[..., :-2] for each in (x, roots, values, rests))
            basis = self.axes[level].basis(x, roots).swapaxes(0, 1)
            energies = np.einsum("gcn,gcn->gn", values, values) + rests
            shown = values if level + 1 == len(self.axes) else _with(values, np.sqrt(energies))
            tails = shown @ gauss_rule(self.order).tail
            for exponent in np.unique(panels.end_exponent[panels.end_exponent != 0]):
                alike = panels.end_exponent == exponent
                tails[alike] = shown[alike] @ gauss_rule(self.order, exponent).tail
            tail = np.sqrt(np.square(tails).sum(axis=(1, 2)) + np.square(misses).sum(axis=(1, 2)))
            tail[tail < (mesh.noise(panels) + _ROUNDING) * np.sqrt(energies.sum(axis=1))] = 0
            reach = np.sqrt(np.einsum("gkn,gkn->gk", basis, basis).max(axis=1))
            errors = tail * reach * importance[lines]
            good = ~(errors > self.tolerance) | (attempt == _MAX_SPLITS)
            kept = slice(None) if good.all() else good
            batches.append(_Batch(lines[kept], basis[kept], values[kept], rests[kept]))
            line_errors += np.bincount(lines[good], errors[good], len(fixed))
            self.worst_panel = max(self.worst_panel, errors[good].max(initial=0))
            at_edge = good & panels.is_cut
            self.edge_energy += energies[at_edge, -4:].sum(axis=1) @ importance[lines[at_edge]] ** 2
            if good.all():
                break
            panels, lines = mesh.split(panels.take(~good)), np.tile(lines[~good], 2)
        self.error_square += float(line_errors @ line_errors)
        return batches

    def _cut(
        self,
        level: int,
        fixed: Floats,
        panels: Panels,
        lines: Integers,
        switch: OfPoints,
    ) -> tuple[Panels, Integers]:
        """Cut the panels where a kink crosses the line, or meets a special point further in."""
        samples = panels.near[:, None] + panels.length[:, None] * _CUT_SAMPLES
        owners, cuts = [np.arange(panels.size)], [panels.near]
        for corner in product(*(axis.special_points for axis in self.axes[level + 1 :])):

            def along(which: Integers, t: Floats, at: tuple[float, ...] = corner) -> Floats:
                points = np.empty((len(self.axes), *t.shape))
                points[:level] = fixed[lines[which]].T[:, :, None]
                points[level] = panels.x(t, which)
                points[level + 1 :] = np.reshape(at, (-1, 1, 1))
                return switch(points.reshape(len(points), -1).T).reshape(t.shape)

            which, low, high = sign_changes(along, samples)
            clearance = np.minimum(low - panels.near[which], panels.far[which] - high)
            is_inside = clearance > _ROUNDING * panels.length[which]
            owners.append(which[is_inside])
            cuts.append(low[is_inside])
        owner, near = np.concatenate(owners), np.concatenate(cuts)
        order = np.lexsort((near, owner))
        owner, near = owner[order], near[order]
        has_next = np.r_[owner[1:] == owner[:-1], False]
        far = np.where(has_next, np.roll(near, -1), panels.far[owner])
        kept = far > near
        return panels.take(owner[kept]).between(near[kept], far[kept]), lines[owner[kept]]


def _with(values: Floats, extra: Floats) -> Floats:
    return np.concatenate([values, extra[:, None]], axis=1)
