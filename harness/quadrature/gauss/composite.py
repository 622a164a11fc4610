"""Composite Gauss rules on a density's panels: two rules, and splitting where they fall short."""

from math import inf, log

import numpy as np

from harness.numerics.arrays import EPSILON, HUGE
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Mask
from harness.quadrature.gauss.jacobi import TAIL, gauss_rule
from harness.quadrature.gauss.poles import FAR_OFF, PoleChecks, follow_poles
from harness.quadrature.gauss.rule import Nodes, weighted_values
from harness.quadrature.mesh.enclosures import Enclosures, of_density, of_functions
from harness.quadrature.mesh.layout import anchors_of, arms, cut_for_polynomials
from harness.quadrature.mesh.panels import Panels
from harness.quadrature.mesh.window import DOUBLE_DEPTH, Survey

COARSE, FINE = 40, 48
"""Nodes in each panel of the two rules."""
NEGLIGIBLE_ENERGY = 1e-17
DEEPER, WIDER = 20, 1.5
"""What one widening of a window adds to its depth, and by what it multiplies its margin."""

# A panel's "tail" is the norm of its highest expansion coefficients. These thresholds are in units
# of the integrand's norm, and follow from the rounding of doubles, 2.2e-16.
_NEGLIGIBLE_TAIL = 1e-12
"""Its square, which is what a smooth panel's rule misses, is far below rounding."""
_ROUNDING_TAIL = 1e-14
"""What the rounding of 40 values leaves in a tail."""
_UNENCLOSED_DEPTH = 22.5
"""In doubles, a panel under e^-22.5 of the norm needs no enclosure: that is 1e-10 of it."""

# The others come from experiment: with them every reference value lies within its stated error.
_UNSPLITTABLE = 1e-4
"""The `noise` at which a panel is too short to split: it spans under 2e5 doubles."""
_NOISE_PER_GRAIN = 20
_COARSE_GRAIN = 1e-7
"""No panel with a finer grain is as short as a panel beside a pole may be."""
_FINE_GRAIN = 1e-9
"""With a finer grain, the rounding of a pole's place does not count."""
_TAIL_SAFETY = 10
_MISFIT_SAFETY = 100
EDGE_SAFETY = 100
"""The mass beyond the window, in units of that at the last four nodes."""
_SMALLEST = 1e-280
"""A shorter panel's weights would underflow."""
_STRONG_SINGULARITY = -0.75

_MAX_KINKS = 10_000
_MAX_ROUNDS, _MAX_WIDENINGS = 400, 6
_ROUNDS_BEFORE_POLES = 4
"""Splitting that goes on for longer may be at a pole outside L²(μ), so the origins are checked."""

# Chebyshev points reach a panel's ends, so a jump cannot hide outside them as it can outside
# Gauss nodes.
_ANGLES = np.linspace(np.pi, 0, COARSE)
_LOBATTO = (1 + np.cos(_ANGLES)) / 2
_LOBATTO_TAIL = np.cos(np.outer(_ANGLES, np.arange(COARSE - TAIL, COARSE))) * 2 / (COARSE - 1)
_LOBATTO_TAIL[[0, -1]] /= 2
_LEAST_POWER = 1e-3
"""Of t in the mass within t of an origin."""
_NO_MASS = 1e-3
_LEAST_INSET = 1e-15
_MOST_INSET = 1e-3
_LARGEST_LOG = 1e6
_AMONG_WORST = 1e-3
_PLAINLY_UNRESOLVED = 1e-9


class PanelMesh:
    """The two rules of one density, on the same panels."""

    is_exact = False
    _checks: PoleChecks

    def __init__(self, survey: Survey, degree: int, depth: float, max_nodes: int) -> None:
        self.survey, self.part, self.degree, self.depth = survey, survey.part, degree, depth
        self.max_panels = max_nodes // FINE
        self.margin = 1.0
        self.exhausted = False
        self.poles: list[float] = []
        """The origins, in z, toward which panels go on past what doubles can tell apart."""
        self.window = survey.window(degree, depth, self.margin)
        self._build()
        self._checks.check_outside(self.window)

    def _build(self) -> None:
        survey, window = self.survey, self.window
        anchors = anchors_of(survey, window, _MAX_KINKS)
        anchors = anchors.take((window[0] <= anchors.z) & (anchors.z <= window[1]))
        whole = arms(self.part, anchors, window)
        self.panels = cut_for_polynomials(
            whole, survey, window, self.degree, self.depth, self.max_panels
        )
        distance = abs(self.part.loc / self.part.scale)
        if distance > FAR_OFF:
            # The density is a function of z, so the rounding of x hides nothing of it.
            self._checks = PoleChecks(survey, (), 0.0)
            self._resolve_integrands()
        self._checks = PoleChecks(survey, survey.functions, distance)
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
        """t at the shares u of each panel, and the log of the density times dt/du there."""
        t, log_slopes = panels.distances(u)
        log_weights = panels.log_density(self.part, t) + log_slopes
        if not log_weights.max() < inf:
            x = panels.x(t)[~(log_weights < inf)][0]
            raise OutOfReachError(f"the density is not a finite number at x = {x:.17g}")
        return t, log_weights

    def gauss_nodes(self, panels: Panels, order: int) -> tuple[Floats, Floats]:
        """Distances t and log-weights, a row for each panel."""
        u, log_unit = gauss_rule(order).nodes, gauss_rule(order).log_weights
        if panels.exponent.any():
            exponents, index = np.unique(panels.end_exponent, return_inverse=True)
            rules = [gauss_rule(order, exponent) for exponent in exponents.tolist()]
            u = np.array([rule.nodes for rule in rules])[index]
            log_unit = np.array([rule.log_weights for rule in rules])[index]
        t, log_weights = self.place(panels, u)
        return t, log_weights + log_unit

    def nodes(self, fine: bool) -> Nodes:
        panels, order = self.panels, FINE if fine else COARSE
        loc, scale = self.part.loc, self.part.scale
        t, log_weights = self.gauss_nodes(panels, order)
        offsets = (panels.slip / scale)[:, None] + panels.side[:, None] * t
        return Nodes(
            loc, scale, np.repeat(panels.base, order), offsets.ravel(), log_weights.ravel()
        )

    def noise(self, panels: Panels) -> Floats:
        """The relative size of the coefficients that rounding alone gives."""
        grain = (self._checks.resolution(panels) + EPSILON * panels.far) / panels.length
        noise = np.where(panels.far < _SMALLEST * self.part.width, inf, _NOISE_PER_GRAIN * grain)
        if grain.max() > _COARSE_GRAIN:
            # Beside a pole, a smaller panel's first node would be rounded onto the pole.
            is_shortest = grain * self._shortest(panels) > 0.5
            noise[self._checks.powers_at_tips(panels, is_shortest) < inf] = inf
        return noise

    @staticmethod
    def _shortest(panels: Panels) -> Floats:
        """In units of `resolution`, the panel whose first node is two of them from its origin."""
        return 2.0**12 / np.clip(1 + panels.exponent, _LEAST_POWER, 1)

    def _shortest_enclosed(self, panels: Panels) -> Floats:
        """No enclosure asks for a shorter panel at an origin, since rounding would show in it.

        At a pole of the density it would show sooner, as a poor power law.
        """
        units = np.where(panels.end_exponent < 0, 2.0**32, 2.0**20)
        return units * self._checks.resolution(panels)

    def split(self, panels: Panels) -> Panels:
        shortest = self._shortest(panels) * self._checks.resolution(panels)
        pause = self._shortest_enclosed(panels)
        return panels.split(np.where(panels.far > 2 * pause, np.maximum(shortest, pause), shortest))

    def _enclosures(self) -> Enclosures | None:
        mirror = self.part.loc if self.survey.folded else None
        integrands = of_density(self.part) + of_functions(self._checks.functions, mirror)
        depth = _UNENCLOSED_DEPTH if self.depth <= DOUBLE_DEPTH else self.depth / 2
        return Enclosures(integrands, 2, self.degree, depth) if integrands else None

    def _resolve_integrands(self) -> None:
        """Split until √w and f·√w are resolved, and enclosed. This needs no polynomials."""
        pending, checks, enclosures = self.panels, self._checks, self._enclosures()
        self.log_doubts = np.full(1 + len(checks.functions), -inf)
        """For μ and each f, the share of its energy on panels that no enclosure vouches for."""
        done: list[Panels] = []
        log_settled = np.full(1 + len(checks.functions), -inf)
        for finished_rounds in range(_MAX_ROUNDS):
            if finished_rounds == _ROUNDS_BEFORE_POLES:
                checks.check_origins(self.panels.take(self.panels.near == 0))
            log_tails, log_norms, noise = self._measure_integrands(pending)
            log_totals = np.maximum(log_settled, log_norms.max(axis=1))
            tails = np.exp(log_tails - log_totals[:, None])
            norms = np.exp(log_norms - log_totals[:, None])
            is_real = (tails > _NEGLIGIBLE_TAIL) & (tails > noise * norms)
            errors = np.where(is_real, tails * norms, 0).max(axis=0)
            room = self.max_panels - sum(group.size for group in done) - pending.size
            chosen = self._choose(errors, NEGLIGIBLE_ENERGY, room)
            if enclosures:
                is_long = pending.far > 2 * self._shortest_enclosed(pending)
                asked = ~chosen & is_long & (noise < _UNSPLITTABLE / 4)
                is_suspect = chosen.copy()
                is_suspect[asked] = enclosures.may_hide(
                    pending.take(asked), log_norms[:, asked], log_totals
                )
                if enclosures.is_spent or np.count_nonzero(is_suspect) > room:
                    suspects = pending.take(is_suspect)
                    self._give_up(enclosures, suspects, log_norms[:, is_suspect], log_totals)
                    enclosures = None
                else:
                    chosen = is_suspect
            if not chosen.any():
                break
            done.append(pending.take(~chosen))
            log_settled = np.maximum(log_settled, log_norms[:, ~chosen].max(axis=1, initial=-inf))
            pending = self.split(pending.take(chosen))
        self.panels = Panels.join(*done, pending)
        self.weight_error = float(np.exp(self.log_doubts[0]))
        if done:
            self._check_shortest(pending, norms, noise)

    def _give_up(
        self, enclosures: Enclosures, suspects: Panels, log_norms: Floats, log_totals: Floats
    ) -> None:
        doubts = enclosures.doubts(suspects, log_norms, log_totals)
        log_energies = np.logaddexp.reduce(2 * doubts, axis=1, initial=-inf)
        self.log_doubts = np.where(log_energies > -inf, log_energies - 2 * log_totals, -inf)
        self.exhausted |= bool(self.log_doubts.max() > log(NEGLIGIBLE_ENERGY))

    def _check_shortest(self, last: Panels, norms: Floats, noise: Floats) -> None:
        """Splitting has ended at the `last` panels, perhaps only because they are too short."""
        is_tiny = noise > 10 * _UNSPLITTABLE
        holds_f_but_no_mass = (norms[1:] > 0.5).any(axis=0) & (norms[0] < _NO_MASS)
        at_pole = is_tiny & holds_f_but_no_mass
        if at_pole.any():
            self._checks.check_concentrated(last.take(at_pole))
        self._checks.check_strength(self.panels, self.noise(self.panels) > _UNSPLITTABLE)
        self.weight_error += self._error_at_singularities()

    def _error_at_singularities(self) -> float:
        """The mass's relative error where a singular density is no pure power, as 1/(x·log²x).

        The last panel cannot be split, and both rules extend the same wrong power law across it.
        """
        panels, exponents = self.panels, self.panels.end_exponent
        limits = np.where(exponents < _STRONG_SINGULARITY, _UNSPLITTABLE**2, _UNSPLITTABLE)
        is_last = (exponents < 0) & (self.noise(panels) > limits)
        if not is_last.any():
            return 0.0
        log_tails, log_norms, _ = self._measure_integrands(panels)
        masses = np.exp(2 * (log_norms[0] - log_norms[0].max()))
        misfits = _MISFIT_SAFETY * np.exp(log_tails[0] - log_norms[0]) / (1 + exponents) ** 2
        return float((masses * np.minimum(misfits, _TAIL_SAFETY))[is_last].sum() / masses.sum())

    def _measure_integrands(self, panels: Panels) -> tuple[Floats, Floats, Floats]:
        """Logs of the tail and of the norm of each integrand on each panel, and the noise."""
        # The ends are moved just inside, so that they give one-sided limits.
        inset = np.minimum(
            4 * self._checks.resolution(panels) / panels.length + _LEAST_INSET, _MOST_INSET
        )
        u = np.clip(_LOBATTO, inset[:, None], 1 - inset[:, None])
        t, log_weights = self.place(panels, u)
        if panels.exponent.any():
            exponent = panels.end_exponent[:, None]
            log_weights = log_weights - exponent * np.log(u) - np.log1p(exponent)
        top = max(log_weights.max(), -HUGE)
        log_roots = (log_weights.ravel() - top) / 2
        groups = [(np.exp(log_roots)[None], 0)]
        if self._checks.functions:
            sides = [panels, panels.mirrored(self.part.loc)] if self.survey.folded else [panels]
            x = np.array([side.x(t).ravel() for side in sides])
            groups += [weighted_values(each, x, log_roots) for each in self._checks.functions]
        sizes = []
        for values, _ in groups:
            values = values.reshape(len(values), panels.size, COARSE)
            tails = np.square(values @ _LOBATTO_TAIL).sum(axis=(0, 2))
            sizes.append([tails, np.square(values).sum(axis=(0, 2)) / COARSE])
        log_scales = np.array([top / 2 + exponent * np.log(2) for _, exponent in groups])
        logs = np.log(sizes) / 2 + log_scales[:, None, None]
        log_tails, log_root_masses = logs[:, 0], logs[0, 1]
        for tails_of_f, function in zip(log_tails[1:], self._checks.functions, strict=True):
            if function.noise():
                tails_of_f[tails_of_f < log(function.noise()) + log_root_masses] = -inf
        # The rounding of a logarithm is a relative error of the weight.
        log_size = np.minimum(np.abs(log_weights.max(axis=1)), _LARGEST_LOG)
        return log_tails, logs[:, 1], self.noise(panels) + 4 * EPSILON * log_size

    def _choose(self, errors: Floats, threshold: float, room: int) -> Mask:
        chosen = errors > threshold
        if np.count_nonzero(chosen) > room:
            self.exhausted = True
            chosen[np.argsort(-errors)[max(room, 0) :]] = False
        return chosen

    def _tails(self, vectors: Floats) -> tuple[Floats, Floats]:
        values = vectors.reshape(len(vectors), self.panels.size, COARSE)
        coefficients = values @ gauss_rule(COARSE).tail
        if self.panels.exponent.any():
            exponents = self.panels.end_exponent
            for index in np.flatnonzero(exponents):
                to_tail = gauss_rule(COARSE, exponents[index]).tail
                coefficients[:, index] = values[:, index] @ to_tail
        return np.sqrt(np.square(coefficients).sum(axis=2)), np.sqrt(np.square(values).sum(axis=2))

    def _edge_mass(self, vectors: Floats) -> Floats:
        """The vectors' squares at the last nodes before the window cuts the support."""
        values = vectors.reshape(len(vectors), -1, COARSE)[:, self.panels.is_cut, -4:]
        return np.square(values).sum(axis=(1, 2))

    def energy_errors(self, vectors: Floats) -> Floats:
        """For each vector on the coarse nodes, an estimate of the error of its squared norm."""
        tails, norms = self._tails(vectors)
        noise = self.noise(self.panels)
        factor = np.where(tails < noise * norms, 0, _TAIL_SAFETY * tails)
        # On a panel too small to split, convergence is not geometric, and the error is first order.
        factor = np.where(noise > _UNSPLITTABLE, _TAIL_SAFETY * norms, factor)
        errors = (tails * factor).sum(axis=1) + EDGE_SAFETY * self._edge_mass(vectors)
        return errors + self.edge_errors(vectors) if self.has_short_panel_at_edge else errors

    def _edge_shifts(self) -> Floats:
        """For each panel at a kink or a pole, what share of its length their rounding may be."""
        panels, (low, high) = self.panels, self.part.ends
        is_inner = (low < panels.z) & (panels.z < high)
        at_kink = is_inner & (panels.near == 0) & (panels.exponent == 0)
        shifts = np.where(at_kink, EPSILON * np.abs(panels.z) / panels.far, 0)
        # Rounding loc and scale moves an end of the support off a pole that is meant to be there.
        grain = self._checks.resolution(panels) / panels.far
        is_short = ~at_kink & (grain > _FINE_GRAIN)
        if is_short.any():
            at_pole = self._checks.powers_at_tips(panels, is_short) < inf
            shifts = np.where(at_pole, 2 * grain, shifts)
        if self.poles:
            shifts[np.isin(panels.z, self.poles)] = 0
        return shifts

    @property
    def has_short_panel_at_edge(self) -> bool:
        return bool(self._edge_shifts().max() > _ROUNDING_TAIL)

    def edge_errors(self, vectors: Floats) -> Floats:
        """f may know a jump only to rounding, and the two rules' difference cannot show that.

        The error is the distance to the true jump, times the integrand's jump.
        """
        shifts = self._edge_shifts()
        at = np.flatnonzero(shifts)
        values = vectors.reshape(len(vectors), -1, COARSE)[:, at] @ gauss_rule(COARSE).ends[:, 0]
        kinks, which = np.unique(self.panels.z[at], return_inverse=True)
        jumps = np.zeros((kinks.size, len(vectors)))
        np.add.at(jumps, which, (values**2 * shifts[at] * self.panels.side[at]).T)
        return np.abs(jumps).sum(axis=0)

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        """Widen the window or split panels where vectors of norm about 1 need it."""
        if np.any(self._edge_mass(vectors) > NEGLIGIBLE_ENERGY + noise**2):
            for _ in range(_MAX_WIDENINGS):
                if self.widen(self.depth + DEEPER, self.margin * WIDER):
                    return True
        tails, norms = self._tails(vectors)
        is_real = (tails > noise[:, None]) & (tails > self.noise(self.panels) * norms)
        errors = np.where(is_real, tails * np.maximum(norms, tails), 0).max(axis=0)
        # The worst panels, and all that are plainly unresolved.
        threshold = np.clip(_AMONG_WORST * errors.max(), _ROUNDING_TAIL, _PLAINLY_UNRESOLVED)
        chosen = self._choose(errors, threshold, self.max_panels - self.panels.size)
        self.panels = Panels.join(self.panels.take(~chosen), self.split(self.panels.take(chosen)))
        return bool(chosen.any())
