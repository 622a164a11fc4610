"""Composite Gauss panels on a density: two rules, and splitting where they fall short."""

from math import inf, log

import numpy as np

from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Mask
from harness.quadrature.enclosures import Enclosures
from harness.quadrature.gauss import TAIL, gauss_rule
from harness.quadrature.layout import Panels, join, lay_out
from harness.quadrature.poles import FAR_OFF, PoleChecks, follow_poles
from harness.quadrature.rule import Nodes, weighted_values
from harness.quadrature.window import Survey

COARSE, FINE = 40, 48
"""Nodes in each panel of the two rules."""

# A panel's "tail" is the norm of its highest expansion coefficients. The next three thresholds are
# in units of the integrand's norm, and follow from the rounding of doubles, 2.2e-16.
_NEGLIGIBLE_ENERGY = 1e-17
_NEGLIGIBLE_TAIL = 1e-12
"""Its square, which is what a smooth panel's rule misses, is far below rounding."""
_ROUNDING_TAIL = 1e-14
"""What the rounding of 40 values leaves in a tail."""
# The others come from experiment: with them every reference value lies within its stated error.
_UNSPLITTABLE = 1e-4
"""The `noise` at which a panel is too short to split: it spans under 2e5 doubles."""
_TAIL_SAFETY = 10
_EDGE_SAFETY = 100
"""The mass beyond the window, in units of that at the last four nodes."""
_SMALLEST = 1e-280
"""A shorter panel's weights would underflow."""

# Chebyshev points reach a panel's ends, so a jump cannot hide outside them as it can outside
# Gauss nodes.
_ANGLES = np.linspace(np.pi, 0, COARSE)
_LOBATTO = (1 + np.cos(_ANGLES)) / 2
_LOBATTO_TAIL = np.cos(np.outer(_ANGLES, np.arange(COARSE - TAIL, COARSE))) * 2 / (COARSE - 1)
_LOBATTO_TAIL[[0, -1]] /= 2


class PanelMesh:
    """The two rules of one density, on the same panels."""

    is_exact = False
    _checks: PoleChecks

    def __init__(self, survey: Survey, degree: int, depth: float, max_nodes: int) -> None:
        self.survey, self.part, self.degree, self.depth = survey, survey.part, degree, depth
        self.max_panels = max_nodes // FINE
        self.margin = 1.0
        self.exhausted = False
        self.poles: dict[float, float] = {}
        self.window = survey.window(degree, depth, self.margin)
        self._build()
        self._checks.check_outside(self.window)

    def _build(self) -> None:
        self.panels = lay_out(self.survey, self.window, self.degree, self.depth, self.max_panels)
        distance = abs(self.part.loc / self.part.scale)
        if distance > FAR_OFF:
            # The density is a function of z, so the rounding of x hides nothing of it.
            self._checks = PoleChecks(self.survey, (), 0.0)
            self._resolve_integrands()
        self._checks = PoleChecks(self.survey, self.survey.functions, distance)
        self._resolve_integrands()
        if self.poles:
            self.follow_poles()

    def follow_poles(self) -> bool:
        """Put nodes closer to f's poles than doubles can lie. Only balls can evaluate f there."""
        self.panels, self.poles = follow_poles(self.part, self._checks.functions, self.panels)
        return bool(self.poles)

    def widen(self, depth: float, margin: float) -> bool:
        self.depth, self.margin = max(depth, self.depth), max(margin, self.margin)
        window = self.survey.window(self.degree, self.depth, self.margin)
        if window == self.window:
            return False
        self.window = window
        self._build()
        return True

    def energy_outside(self) -> Floats:
        return np.logaddexp(self.survey.energy_outside(self.window), self.log_doubts[1:])

    def place(self, panels: Panels, u: Floats) -> tuple[Floats, Floats]:
        """Offsets for u in [0, 1], and the log of the density times dz/du there."""
        origin, side, exponent, near, far = panels
        t = near + (far - near) * u
        log_slope = np.log(far - near)
        if (spread := (far > 8 * near) & (near > 0)).any():
            span = np.log(far / near)
            t = np.where(spread, near * np.exp(span * u), t)
            log_slope = np.where(spread, np.log(span * t), log_slope)
        offsets = side * t
        z = origin + offsets
        if origin.any():
            # Rounding has moved z, which matters beside a singularity; the power law moves it back.
            z = np.where(z == origin, np.nextafter(origin, side * inf), z)
            log_slope = log_slope + exponent * np.log(t / np.abs(z - origin))
        log_weights = self.part.log_density(z) + log_slope
        if not log_weights.max() < inf:
            x = self.part.loc + self.part.scale * z[~(log_weights < inf)][0]
            raise OutOfReachError(f"the density is not a finite number at x = {x:.17g}")
        return offsets, log_weights

    def gauss_nodes(self, panels: Panels, order: int) -> tuple[Floats, Floats]:
        """Offsets and log-weights, a row for each panel."""
        u, log_unit = gauss_rule(order).nodes, gauss_rule(order).log_weights
        if panels.exponent.any():
            exponents, index = np.unique(panels.end_exponent, return_inverse=True)
            rules = [gauss_rule(order, exponent) for exponent in exponents.tolist()]
            u = np.array([rule.nodes for rule in rules])[index]
            log_unit = np.array([rule.log_weights for rule in rules])[index]
        offsets, log_weights = self.place(panels, u)
        return offsets, log_weights + log_unit

    def nodes(self, fine: bool) -> Nodes:
        order = FINE if fine else COARSE
        offsets, log_weights = self.gauss_nodes(self.panels, order)
        origins = np.repeat(self.panels.origin, order)
        loc, scale = self.part.loc, self.part.scale
        return Nodes(loc, scale, origins, offsets.ravel(), log_weights.ravel(), self.poles)

    def noise(self, panels: Panels) -> Floats:
        """The relative size of the coefficients that rounding alone gives."""
        lengths = panels.far - panels.near
        grain = (self._checks.resolution(panels) + EPSILON * panels.far) / lengths
        noise = np.where(panels.far < _SMALLEST * self.part.width, inf, 20 * grain)[:, 0]
        if grain.max() > 1e-7:
            # Beside a pole, a smaller panel's first node would be rounded onto the pole.
            is_shortest = (grain * self._shortest(panels))[:, 0] > 0.5
            noise[self._checks.powers_at_tips(panels, is_shortest) < inf] = inf
        return noise

    @staticmethod
    def _shortest(panels: Panels) -> Floats:
        """In units of `resolution`, the panel whose first node is two of them from its origin."""
        return 2.0**12 / np.clip(1 + panels.exponent, 1e-3, 1)

    def _shortest_enclosed(self, panels: Panels) -> Floats:
        """No enclosure asks for a shorter panel at an origin, since rounding would show in it.

        At a pole of the density it would show sooner, as a poor power law.
        """
        units = np.where(panels.end_exponent[:, None] < 0, 2.0**32, 2.0**20)
        return units * self._checks.resolution(panels)

    def _resolve_integrands(self) -> None:
        """Split until √w and f·√w are resolved, and enclosed. This needs no polynomials."""
        pending, checks = self.panels, self._checks
        enclosures = Enclosures(self.survey, checks.functions, self.degree, self.depth)
        asks = bool(enclosures.integrands)
        self.log_doubts = np.full(1 + len(checks.functions), -inf)
        """For μ and each f, the share of its energy on panels that no enclosure vouches for."""
        done: list[Panels] = []
        log_settled = np.full((1 + len(checks.functions), 1), -inf)
        for attempt in range(400):
            if attempt == 4:
                checks.check_origins(self.panels.take(self.panels.near[:, 0] == 0))
            log_tails, log_norms, noise = self._measure_integrands(pending)
            log_total = np.maximum(log_settled, log_norms.max(axis=1, keepdims=True))
            tails, norms = np.exp(log_tails - log_total), np.exp(log_norms - log_total)
            is_real = (tails > _NEGLIGIBLE_TAIL) & (tails > noise * norms)
            errors = np.where(is_real, tails * norms, 0).max(axis=0)
            room = self.max_panels - sum(group.size for group in done) - pending.size
            chosen = self._choose(errors, _NEGLIGIBLE_ENERGY, room)
            if asks:
                is_long = pending.far[:, 0] > 2 * self._shortest_enclosed(pending)[:, 0]
                asked = np.flatnonzero(~chosen & is_long & (noise < _UNSPLITTABLE / 4))
                hiding = enclosures.may_hide(pending.take(asked), log_norms[:, asked], log_total)
                room -= int(chosen.sum())
                asks = not enclosures.is_spent and int(hiding.sum()) <= room
                is_suspect = chosen.copy()
                is_suspect[asked[hiding]] = True
                if asks:
                    chosen = is_suspect
                else:
                    left = pending.take(is_suspect), log_norms[:, is_suspect]
                    self.log_doubts = enclosures.doubts(*left, log_total)
                    self.exhausted |= bool(self.log_doubts.max() > log(_NEGLIGIBLE_ENERGY))
            if not chosen.any():
                break
            done.append(pending.take(~chosen))
            settled = log_norms[:, ~chosen].max(axis=1, keepdims=True, initial=-inf)
            log_settled = np.maximum(log_settled, settled)
            pending = self.split(pending.take(chosen))
        self.panels = join([*done, pending])
        self.weight_error = float(np.exp(self.log_doubts[0]))
        if attempt:
            is_tiny = noise > 10 * _UNSPLITTABLE
            if (at_pole := is_tiny & (norms[1:] > 0.5).any(axis=0) & (norms[0] < 1e-3)).any():
                checks.check_concentrated(pending.take(at_pole))
            checks.check_strength(self.panels, self.noise(self.panels) > _UNSPLITTABLE)
            self.weight_error += self._error_at_singularities()

    def _error_at_singularities(self) -> float:
        """The mass's relative error where a singular density is no pure power, as 1/(x·log²x).

        The last panel cannot be split, and both rules extend the same wrong power law across it.
        """
        panels = self.panels
        small = self.noise(panels) > _UNSPLITTABLE ** np.where(panels.end_exponent < -0.75, 2, 1)
        last = (panels.end_exponent < 0) & small
        if not last.any():
            return 0.0
        log_tails, log_norms, _ = (each[0] for each in self._measure_integrands(panels))
        masses = np.exp(2 * (log_norms - log_norms.max()))
        misfit = 100 * np.exp(log_tails - log_norms) / (1 + panels.end_exponent) ** 2
        return float((masses * np.minimum(misfit, 10))[last].sum() / masses.sum())

    def _measure_integrands(self, panels: Panels) -> tuple[Floats, Floats, Floats]:
        """Logs of the tail and of the norm of each integrand on each panel, and the noise."""
        nudge = np.minimum(
            4 * self._checks.resolution(panels) / (panels.far - panels.near) + 1e-15, 1e-3
        )
        u = np.clip(_LOBATTO, nudge, 1 - nudge)
        offsets, log_weights = self.place(panels, u)
        if panels.exponent.any():
            exponent = panels.end_exponent[:, None]
            log_weights = log_weights - exponent * np.log(u) - np.log1p(exponent)
        top = max(log_weights.max(), -1e300)
        x = self.survey.x((panels.origin + offsets).ravel())
        log_roots = (log_weights.ravel() - top) / 2
        groups = [(np.exp(log_roots)[None], 0)]
        groups += [weighted_values(function, x, log_roots) for function in self._checks.functions]
        sizes = []
        for values, _ in groups:
            values = values.reshape(len(values), panels.size, COARSE)
            tails = np.square(values @ _LOBATTO_TAIL).sum(axis=(0, 2))
            sizes.append([tails, np.square(values).sum(axis=(0, 2)) / COARSE])
        log_scales = np.array([top / 2 + exponent * np.log(2) for _, exponent in groups])
        logs = np.log(sizes) / 2 + log_scales[:, None, None]
        log_size = np.minimum(np.abs(log_weights.max(axis=1)), 1e6)
        return logs[:, 0], logs[:, 1], self.noise(panels) + 4 * EPSILON * log_size

    def _choose(self, errors: Floats, threshold: float, room: int) -> Mask:
        chosen = errors > threshold
        if np.count_nonzero(chosen) > room:
            self.exhausted = True
            chosen[np.argsort(-errors)[max(room, 0) :]] = False
        return chosen

    def split(self, panels: Panels) -> Panels:
        _, _, _, near, far = panels
        # Toward an origin the cuts come ever faster, as only a singularity calls for small panels.
        graded = far * np.clip(far / self.part.width, 2.0**-12, 0.25)
        shortest = self._shortest(panels) * self._checks.resolution(panels)
        pause = self._shortest_enclosed(panels)
        shortest = np.where(far > 2 * pause, np.maximum(shortest, pause), shortest)
        graded = np.maximum(graded, np.minimum(shortest, far / 2))
        middle = np.where(far > 8 * near, np.sqrt(near) * np.sqrt(far), (near + far) / 2)
        middle = np.where(near == 0, graded, middle)
        return join([panels._replace(far=middle), panels._replace(near=middle)])

    def _tails(self, vectors: Floats) -> tuple[Floats, Floats]:
        values = vectors.reshape(len(vectors), self.panels.size, COARSE)
        coefficients = values @ gauss_rule(COARSE).tail
        if self.panels.exponent.any():
            exponents = self.panels.end_exponent
            for index in np.flatnonzero(exponents):
                coefficients[:, index] = (
                    values[:, index] @ gauss_rule(COARSE, exponents[index]).tail
                )
        return np.sqrt(np.square(coefficients).sum(axis=2)), np.sqrt(np.square(values).sum(axis=2))

    def at_cut_edge(self, panels: Panels) -> Mask:
        """Which panels end where the window cuts the support."""
        origin, side, _, _, far = (column[:, 0] for column in panels)
        (low, high), ends = self.window, self.part.ends
        limit = np.where(
            side > 0, high if high != ends[1] else inf, low if low != ends[0] else -inf
        )
        return (far == side * (limit - origin)) & ((side > 0) | (not self.survey.folded))

    def _edge_mass(self, vectors: Floats) -> Floats:
        """The vectors' squares at the last nodes before the window cuts the support."""
        values = vectors.reshape(len(vectors), -1, COARSE)[:, self.at_cut_edge(self.panels), -4:]
        return np.square(values).sum(axis=(1, 2))

    def energy_errors(self, vectors: Floats) -> Floats:
        """For each vector on the coarse nodes, an estimate of the error of its squared norm."""
        tails, norms = self._tails(vectors)
        # On a panel too small to split, convergence is not geometric, and the error is first order.
        factor = np.where(tails < self.noise(self.panels) * norms, 0, _TAIL_SAFETY * tails)
        factor = np.where(self.noise(self.panels) > _UNSPLITTABLE, _TAIL_SAFETY * norms, factor)
        errors = (tails * factor).sum(axis=1) + _EDGE_SAFETY * self._edge_mass(vectors)
        return errors + self.edge_errors(vectors) if self.has_short_panel_at_edge else errors

    def _edge_shifts(self) -> Floats:
        """For each panel at a kink or a pole, what share of its length their rounding may be."""
        panels = self.panels
        origin, _, exponent, near, far = (column[:, 0] for column in panels)
        low, high = self.part.ends
        at_kink = (near == 0) & (exponent == 0) & (low < origin) & (origin < high)
        shifts = np.where(at_kink, EPSILON * np.abs(origin) / far, 0)
        # Rounding loc and scale moves an end of the support off a pole that is meant to be there.
        grain = self._checks.resolution(panels)[:, 0] / far
        if (is_short := ~at_kink & (grain > 1e-9)).any():
            shifts = np.where(
                self._checks.powers_at_tips(panels, is_short) < inf, 2 * grain, shifts
            )
        if self.poles:
            shifts[np.isin(origin, list(self.poles))] = 0
        return shifts

    @property
    def has_short_panel_at_edge(self) -> bool:
        return bool(self._edge_shifts().max() > _ROUNDING_TAIL)

    def edge_errors(self, vectors: Floats) -> Floats:
        """Both rules put a jump at the same float, so their difference cannot show that error.

        It is the distance to the true jump, times the integrand's jump.
        """
        shifts = self._edge_shifts()
        at = np.flatnonzero(shifts)
        values = vectors.reshape(len(vectors), -1, COARSE)[:, at] @ gauss_rule(COARSE).ends[:, 0]
        kinks, which = np.unique(self.panels.origin[at, 0], return_inverse=True)
        jumps = np.zeros((kinks.size, len(vectors)))
        np.add.at(jumps, which, (values**2 * shifts[at] * self.panels.side[at, 0]).T)
        return np.abs(jumps).sum(axis=0)

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        """Widen the window or split panels where vectors of norm about 1 need it."""
        if np.any(self._edge_mass(vectors) > _NEGLIGIBLE_ENERGY + noise**2):
            for _ in range(6):
                if self.widen(self.depth + 20, self.margin * 1.5):
                    return True
        tails, norms = self._tails(vectors)
        real = (tails > noise[:, None]) & (tails > self.noise(self.panels) * norms)
        errors = np.where(real, tails * np.maximum(norms, tails), 0).max(axis=0)
        threshold = max(min(1e-3 * errors.max(), 1e-9), _ROUNDING_TAIL)
        chosen = self._choose(errors, threshold, self.max_panels - self.panels.size)
        self.panels = join([self.panels.take(~chosen), self.split(self.panels.take(chosen))])
        return bool(chosen.any())
