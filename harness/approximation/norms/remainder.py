"""f less its interpolant at the Leja points, weighted and rounded to doubles.

That interpolant errs by a modest multiple of the least possible, in each of the three problems. So
however small the answer is, doubles hold what is left to nearly all their digits.
"""

from math import inf, log

import numpy as np
from flint import arb, arb_poly

from harness.approximation.norms.lagrange import Lagrange, powers_of_two
from harness.functions import Function
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import working_precision
from harness.numerics.errors import UndefinedError
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.quadrature.chebyshev.rule import Points
from harness.quadrature.mesh.window import NEGLIGIBLE_LOG_MASS

_PATIENCE_BITS = 4096
"""Beyond the first guess. A remainder that these do not show is 0, or under 1e-1200·|f|."""
_LEAST_PLAIN = 1e-290
"""Values from this to its inverse are weighted as they are, and others through logarithms."""
_LEAST_TOLERANCE = 1e-30
_TIGHT = 1e-17


class Remainder:
    """In doubles, where the rounding of f limits what can be resolved."""

    exponent = 0
    """Values are in units of 2^exponent."""
    vanishes = False
    """Whether no number of bits has told it from 0, so that more work is of no use."""

    def __init__(self, function: Function | None, basis: Lagrange) -> None:
        self.function, self.basis = function, basis
        self.bits = 192 + 4 * basis.nodes.size

    def start(self, points: Points, rows: Floats) -> tuple[Floats, Floats]:
        """Fit the interpolant and choose the unit, and then do as a call does."""
        _, logs = self._signs_and_logs(points)
        top = logs.max(initial=-inf, where=logs < inf)
        if top > -inf:
            self.exponent = int(np.clip(top / log(2), -(2**29), 2**29))
        self._at_nodes = self._weighted(self.basis.nodes)
        return self(points, rows)

    def __call__(self, points: Points, rows: Floats) -> tuple[Floats, Floats]:
        """The values and their errors. `rows` holds the basis at the points."""
        values = self._weighted(points)
        sizes = np.abs(values) + np.abs(rows) @ np.abs(self._at_nodes)
        errors = 4 * EPSILON * sizes
        noise = self.function.noise() if self.function else 0.0
        if noise:
            errors += np.exp(log(noise) + points.log_weight - self.exponent * log(2))
        return values - rows @ self._at_nodes, errors

    def _signs_and_logs(self, points: Points) -> tuple[Floats, Floats]:
        if self.function is None:
            return np.sign(points.label), np.log(np.abs(points.label)) + points.log_weight
        x = points.x
        return self.function.signs(x), self.function.log_abs(x) + points.log_weight

    def _weighted(self, points: Points) -> Floats:
        plain = points.label if self.function is None else self.function(points.x)
        weights, shifts = powers_of_two(points.log_weight)
        values = np.ldexp(plain * weights, shifts - self.exponent)
        is_wide = ~((np.abs(plain) > _LEAST_PLAIN) & (np.abs(plain) < 1 / _LEAST_PLAIN))
        if is_wide.any():
            signs, logs = self._signs_and_logs(points.take(is_wide))
            values[is_wide] = signs * np.exp(logs - self.exponent * log(2))
        # An overflow is harmless only where even the largest double would not count.
        least = np.where(np.isinf(values), self.exponent * log(2) - 750, NEGLIGIBLE_LOG_MASS)
        return _finite(values, points, least)

    def at_nodes(self) -> Floats:
        """The interpolant's weighted values there, in units of 1."""
        return np.ldexp(self._at_nodes, self.exponent)

    def polynomial(self, coefficients: Floats, tolerance: float) -> Polynomial:
        """The interpolant plus a combination of the basis, to a tolerance in the values' unit."""
        with working_precision(self.bits):
            correction = self.basis.through(self.basis.unweighted(coefficients, self.exponent))
            log2_tolerance = self.exponent + np.log2(max(tolerance, _LEAST_TOLERANCE))
            return self.basis.in_newton_form(self._interpolant() + correction, log2_tolerance)

    def _interpolant(self) -> arb_poly:
        return self.basis.through(self.basis.unweighted(self._at_nodes, self.exponent))


class ExactRemainder(Remainder):
    """In balls, with as many bits as cancellation takes."""

    def start(self, points: Points, rows: Floats) -> tuple[Floats, Floats]:
        nodes, most = self.basis.nodes, self.bits + _PATIENCE_BITS
        while True:
            with working_precision(self.bits):
                values = self._function(nodes)
                self._polynomial = self.basis.through(
                    [value if value.is_finite() else arb(0) for value in values]
                )
                defect = max(each.abs_upper() for each in self._balls(nodes, values))
                balls = self._balls(points)
                size = max((b.abs_lower() for b in balls if b.is_finite()), default=arb(0))
                is_shown = defect * 2**56 <= size and size > 0
                self.vanishes = not is_shown and 2 * self.bits > most
                if is_shown or self.vanishes:
                    digits, exponent = map(int, (size if is_shown else _largest(balls)).man_exp())
                    self.exponent = int(np.clip(exponent + digits.bit_length(), -(2**40), 2**40))
                    return self._rounded(points, balls)
            self.bits *= 2

    def __call__(self, points: Points, rows: Floats) -> tuple[Floats, Floats]:
        with working_precision(self.bits):
            return self._rounded(points, self._balls(points))

    def _function(self, points: Points) -> list[arb]:
        if self.function is None:
            return list(map(arb, points.label.tolist()))
        return list(map(self.function.ball, points.balls()))

    def _balls(self, points: Points, values: list[arb] | None = None) -> list[arb]:
        """The remainder times the weight's power of two."""
        shift, polynomial = arb(self.basis.shift), self._polynomial
        shifts = powers_of_two(points.log_weight)[1]
        columns = points.base.tolist(), points.offset.tolist(), shifts.tolist()
        return [
            (value - polynomial(base - shift + offset)) * arb((1, power))
            for value, base, offset, power in zip(
                values or self._function(points), *columns, strict=True
            )
        ]

    def _rounded(self, points: Points, balls: list[arb]) -> tuple[Floats, Floats]:
        """Points at which f itself cancels, as beside 0/0, are tried again with more bits."""
        unit, weights = arb((1, -self.exponent)), powers_of_two(points.log_weight)[0]
        values, errors = np.zeros((2, points.size))
        pending, extra = np.arange(points.size), 256
        while True:
            balls = [ball * unit for ball in balls]
            values[pending] = [float(ball) for ball in balls]
            errors[pending] = [float(ball.rad()) for ball in balls]
            is_tight = errors[pending] <= _TIGHT * np.maximum(np.abs(values[pending]), 1)
            pending = pending[~(is_tight & np.isfinite(errors[pending])) & (weights[pending] > 0)]
            if not pending.size or self.vanishes or extra > _PATIENCE_BITS:
                break
            with working_precision(self.bits + extra):
                balls, extra = self._balls(points.take(pending)), 4 * extra
        is_lost = ~np.isfinite(errors)
        if self.function is not None and is_lost.any():
            # Doubles take limits that balls do not, as for exp(-1/x) at 0.
            lost = points.take(is_lost)
            found = self._balls(lost, list(map(arb, self.function(lost.x).tolist())))
            values[is_lost], errors[is_lost] = [float(ball * unit) for ball in found], EPSILON
        return _finite(values * weights, points), errors * weights

    def at_nodes(self) -> Floats:
        nodes = self.basis.nodes
        with working_precision(self.bits):
            values = [self._polynomial(x - self.basis.shift) for x in nodes.balls()]
            weighted = zip(values, nodes.log_weight.tolist(), strict=True)
            return np.array([float(value * arb(weight).exp()) for value, weight in weighted])

    def _interpolant(self) -> arb_poly:
        return self._polynomial


def _largest(balls: list[arb]) -> arb:
    return max((ball.abs_upper() for ball in balls if ball.is_finite()), default=arb(0))


def _finite(
    values: Floats, points: Points, negligible: Floats | float = NEGLIGIBLE_LOG_MASS
) -> Floats:
    broken = ~np.isfinite(values)
    fatal = broken & (points.log_weight > negligible)
    if fatal.any():
        heaviest = np.argmax(np.where(fatal, points.log_weight, -inf))
        raise UndefinedError(f"f is not a finite number at x = {points.x[heaviest]:.6g}")
    return np.where(broken, 0.0, values)
