"""The largest |f - p| on intervals: proved for formulas and named functions, else searched for.

The proof is by branch and bound. On a panel around which f is analytic, f - p is interpolated at
Chebyshev points in ball arithmetic, and the interpolant's peaks are bounded from its second
derivative. A panel at a kink or a singularity is halved until f's range on it cannot matter.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from math import ceil, inf, log, log2

import numpy as np
from flint import acb, arb, arb_poly, ctx, fmpq
from scipy import fft

from harness import formulas
from harness.formulas.ranges import OutsideDomainError, is_one_piece, value_range
from harness.functions import Function
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.balls import box_around, working_precision
from harness.parameters import Floats
from harness.polynomials.line_basis import Entries, LineBasis

Interval = tuple[float, float]

# Limits on work, from experiment. Past the first, the tolerance becomes the coarse one. Past the
# second, the bound still holds but may be loose.
_MAX_FINE_PANELS, _MAX_PANELS, _COARSE_TOLERANCE = 1500, 20_000, 2e-4
_MAX_EXTRA_NODES, _MAX_HALVINGS = 256, 120
_FINE_TOLERANCE = 1e-14
_MAX_KINKS = 1000
_MAX_PEAKS = 64
_ZOOMS = 12


@dataclass(frozen=True)
class LargestError:
    """attained ≤ max |f - p| ≤ bound. Without a proof, both are the largest value found."""

    bound: float
    attained: float
    at: float
    is_proved: bool
    undefined_at: float | None = None
    """A point of the intervals near which f has no value. Such points are left out."""


def largest_error(
    basis: LineBasis,
    coefficients: Entries,
    function: Function | Callable[[Floats], Floats],
    intervals: Sequence[Interval],
    tolerance: float = _FINE_TOLERANCE,
    relative: bool = False,
) -> LargestError:
    """For p = Σ coefficients[k]·basis_k in exact arithmetic, to a relative tolerance.

    With `relative`, it is the largest |f - p|/|f|.

    >>> from harness.functions import Abs
    >>> found = largest_error(LineBasis.monomial(2), [1 / 8, 0, 1], Abs(), [(-1, 1)])
    >>> found.attained, found.bound < 0.12500001, found.is_proved
    (0.125, True, True)
    """
    intervals = [(float(low), float(high)) for low, high in intervals]
    grid = np.unique([chebyshev_grid(*each, 4001 + 16 * len(coefficients)) for each in intervals])

    def error(x: Floats) -> Floats:
        values = function(x)
        return (values - basis.combination(coefficients, x)) / (values if relative else 1)

    with np.errstate(all="ignore"):
        kinks = np.asarray(getattr(function, "breakpoints", lambda _: ())(grid), dtype=float)
        cuts = [
            np.unique(np.clip([*each, *kinks[:_MAX_KINKS]], *each)).tolist() for each in intervals
        ]
        panels = [panel for edges in cuts for panel in list(pairwise(edges)) or [(edges[0],) * 2]]
        tree = getattr(function, "formula_tree", lambda: None)()
        if tree is None:
            return _search(error, grid, panels)
    with working_precision(basis.bits + 128 + 3 * len(coefficients)):
        return _Proof(basis, coefficients, tree, panels, tolerance, relative).run()


def chebyshev_grid(low: float, high: float, count: int) -> Floats:
    cosines = np.cos(np.linspace(np.pi, 0, count))
    return np.clip((low + high) / 2 + (high - low) / 2 * cosines, low, high)


def _search(
    error: Callable[[Floats], Floats], grid: Floats, panels: list[Interval]
) -> LargestError:
    """Zooms in on the highest peaks of the grid."""
    grid = np.union1d(grid, panels)
    values = np.abs(error(grid))
    undefined = float(grid[np.isnan(values)][0]) if np.isnan(values).any() else None
    padded = np.nan_to_num(np.r_[-1, values, -1], nan=-1, posinf=inf)
    peaks = np.flatnonzero((values >= padded[:-2]) & (values >= padded[2:]))
    if not peaks.size:
        return LargestError(np.nan, np.nan, np.nan, False, undefined)
    peaks = peaks[np.argsort(-values[peaks])[:_MAX_PEAKS]]
    best, rows = grid[peaks], np.arange(peaks.size)
    low, high = grid.take(peaks - 1, mode="clip"), grid.take(peaks + 1, mode="clip")
    starts, ends = np.array(sorted(panels)).T
    for _ in range(_ZOOMS):
        points = np.column_stack([best, np.linspace(low, high, 17).T])
        heights = np.nan_to_num(np.abs(error(points.ravel())), nan=-1, posinf=inf)
        heights = heights.reshape(points.shape)
        heights[points > ends[np.searchsorted(starts, points, "right") - 1]] = -1  # in a gap
        best, step = points[rows, heights.argmax(axis=1)], (high - low) / 16
        low, high = np.maximum(best - step, low), np.minimum(best + step, high)
    largest = float(heights.max())
    return LargestError(largest, largest, float(best[heights.max(1).argmax()]), False, undefined)


@lru_cache(maxsize=32)
def _nodes(degree: int, bits: int) -> list[arb]:
    """cos(πk/degree), at the working precision, which is `bits`."""
    return [arb.cos_pi_fmpq(fmpq(k, degree)) for k in range(degree + 1)]


class _Proof:
    """p is kept in powers of t = (x - middle)/half, which is within [-1, 1] on every panel."""

    def __init__(
        self,
        basis: LineBasis,
        coefficients: Entries,
        tree: formulas.Node,
        panels: list[Interval],
        tolerance: float,
        relative: bool,
    ) -> None:
        self.relative = relative
        self.tree, self.panels, self.tolerance = tree, panels, tolerance
        self.degree = degree = len(coefficients) - 1
        low, high = np.min(panels), np.max(panels)
        self.middle, self.half = (arb(low) + high) / 2, (arb(high) - low) / 2 or arb(1)
        with working_precision(ctx.prec + 16 * degree):
            y = arb_poly([(self.middle - basis.shift) / basis.unit, self.half / basis.unit])
            self.powers = basis.in_powers(coefficients, y)
        # Values at the Chebyshev points bound p, up to their Lebesgue constant.
        values = self.powers.evaluate(_nodes(degree + 1, ctx.prec), "iter")
        self.size = float(max(v.abs_upper() for v in values)) * (2 + log(degree + 2)) + TINY
        self.floor = max((1 if relative else self.size) * 2.0 ** -(basis.bits + 16), TINY)
        """Errors below this, far under p's own rounding, are not told apart."""
        self.found = LargestError(0.0, 0.0, float(low), True)

    def run(self) -> LargestError:
        for low, high in self.panels:
            count = 1 + ceil(4 * self.degree * float((high - low) / (2 * self.half)) ** 0.5)
            self._look_at(chebyshev_grid(low, high, count + 1).tolist())
        queue, bound, count = deque((*panel, 0) for panel in self.panels), 0.0, 0
        while queue and bound < inf:
            low, high, halvings = queue.popleft()
            middle, count = low / 2 + high / 2, count + 1
            if count == _MAX_FINE_PANELS + 2 * len(self.panels):
                self.tolerance = max(self.tolerance, _COARSE_TOLERANCE)
            try:
                upper, is_settled = self._by_range(low, high)
                if not is_settled and low < high and is_one_piece(self.tree, low, high):
                    interpolated = self._by_interpolation(low, high)
                    upper, is_settled = min(upper, interpolated), interpolated < inf
            except OutsideDomainError:
                self.found = replace(self.found, undefined_at=middle)
                continue
            can_halve = low < middle < high and halvings < _MAX_HALVINGS and count < _MAX_PANELS
            if can_halve and not is_settled:
                queue += [(low, middle, halvings + 1), (middle, high, halvings + 1)]
                continue
            is_loose = upper > (1 + _COARSE_TOLERANCE) * self.found.attained + self.floor
            if upper == inf or (is_loose and count < _MAX_PANELS):
                upper = min(upper, self._by_limits(low, high))
            bound = max(bound, upper)
        return replace(self.found, bound=max(bound, self.found.attained) * (1 + 4 * EPSILON))

    @property
    def _slack(self) -> float:
        return self.tolerance * self.found.attained + self.floor

    def _polynomial(self, x: Sequence[arb]) -> list[arb]:
        return self.powers.evaluate([(each - self.middle) / self.half for each in x], "iter")

    def _errors(self, x: Sequence[arb]) -> list[arb]:
        values = [formulas.evaluate_ball(self.tree, each) for each in x]
        pairs = zip(values, self._polynomial(x), strict=True)
        return [1 - p / f if self.relative else f - p for f, p in pairs]

    def _look_at(self, points: list[float]) -> None:
        for x, error in zip(points, self._errors(list(map(arb, points))), strict=True):
            size = float(error.abs_lower()) if error.is_finite() else 0.0
            if size > self.found.attained:
                self.found = replace(self.found, attained=size, at=x)

    def _by_range(self, low: float, high: float) -> tuple[float, bool]:
        """A bound from f's range and Markov's |p′| ≤ degree²·max |p|, and whether it will do."""
        least, most = value_range(self.tree, low, high)
        middle = low / 2 + high / 2
        self._look_at([middle])
        [value] = self._polynomial([arb(middle)])
        reach = arb(max(high - middle, middle - low)) / self.half
        if not -inf < least <= most < inf:
            return inf, False
        gap = max((value - least).abs_upper(), (value - most).abs_upper())
        upper = float(gap + reach * self.degree**2 * self.size)
        # The range's ends are doubles, so halving cannot narrow it below their spacing.
        spacing = 4 * EPSILON * max(-least, most)
        if self.relative:
            smallest = max(least, -most)
            upper, spacing = upper / smallest if smallest > 0 else inf, 4 * EPSILON
        return upper, upper <= self.found.attained + self._slack + spacing

    def _by_interpolation(self, low: float, high: float) -> float:
        """A bound within the slack of the truth, or infinity if the panel is too wide for one."""
        box, target = box_around(low, high), self._slack / 8
        inverse = formulas.Node("/", (formulas.Node("number", value=1.0), self.tree))
        on_box = formulas.enclose(inverse if self.relative else self.tree, box)
        if not on_box.is_finite():
            return inf
        # Interpolation of degree n errs by 4M·2^-n, where M bounds the function on the box.
        for_f = float((on_box.abs_upper() * 4 / target + 1).log_base(2))
        for_p = min(log2(4 * self.size / target + 1) + self._log2_growth(box), self.degree)
        if self.relative:  # The error is 1 - p·(1/f), so the two sizes multiply.
            for_f = float((on_box.abs_upper() * self.size * 4 / target + 1).log_base(2))
            for_f += self._log2_growth(box)
        if for_f > self.degree + _MAX_EXTRA_NODES:
            return inf
        degree = 16 * ceil(max(for_f, for_p, 1) / 16)
        for bits in (ctx.prec, 4 * ctx.prec):  # f may cancel its digits
            with working_precision(bits):
                middle, half = (arb(low) + high) / 2, (arb(high) - low) / 2
                errors = self._errors([middle + half * t for t in _nodes(degree, bits)])
            if all(error.is_finite() and error.rad() < target / 16 for error in errors):
                break
        else:
            return inf
        angle, upper = _peak(np.array(errors, dtype=float), target)
        self._look_at([float(np.clip(float(middle + half * np.cos(angle)), low, high))])
        return upper + 3 * target

    def _log2_growth(self, box: acb) -> float:
        """Of p on the box over p on [-1, 1], by Bernstein's inequality for an ellipse."""
        t = (box - self.middle) / self.half
        corner = complex(float(t.real.abs_upper()), float(t.imag.abs_upper()))
        axis = (abs(corner - 1) + abs(corner + 1)) / 2 + 4 * EPSILON
        return self.degree * float(np.arccosh(axis)) / log(2)

    def _by_limits(self, low: float, high: float) -> float:
        """Where f's range stays wide however narrow the panel: at a pole, or in x·log x or x^x."""
        with working_precision(4096):
            shares = [arb(2) ** -256, arb(0.5), 1 - arb(2) ** -256]
            errors = self._errors([low + (arb(high) - low) * share for share in shares])
        values = np.array([float(error) for error in errors if error.is_finite()])
        if values.size and not np.ptp(values) <= _COARSE_TOLERANCE * self.found.attained:
            return inf
        self.found = replace(self.found, is_proved=False)
        return float(np.abs(values).max() + np.ptp(values)) if values.size else 0.0


def _peak(values: Floats, accuracy: float) -> tuple[float, float]:
    """Where the interpolant of values at cos(πk/n) peaks, as an angle, and a bound on its size.

    In the angle it is a cosine series with |q″| ≤ Σ k²·|c_k|. So on a cell of width h it exceeds
    its ends by at most h²/8 times that, and only cells that may hold the peak are refined.
    """
    degree = values.size - 1
    series = fft.dct(values, type=1) / degree
    series[[0, -1]] /= 2
    orders = np.arange(degree + 1)
    curvature = float(orders**2 @ np.abs(series))
    # That of the transforms, and of each cosine's argument.
    rounding = EPSILON * float((2 * degree**0.5 * log2(degree) + 4 * orders) @ np.abs(series))
    width = np.pi / (64 * degree)
    angles = width * np.arange(64 * degree + 1)[None]
    heights = np.abs(fft.rfft(series, 128 * degree).real)[None]
    excess = width**2 / 8 * curvature
    while excess > max(accuracy, rounding):
        may_peak = np.maximum(heights[:, :-1], heights[:, 1:]) + excess >= heights.max()
        if np.count_nonzero(may_peak) > 2**20 // degree + 8 * degree:
            break
        width /= 8
        excess = width**2 / 8 * curvature
        angles = angles[:, :-1][may_peak][:, None] + width * np.arange(9)
        heights = np.abs(np.cos(angles[..., None] * orders) @ series)
    return float(angles.flat[heights.argmax()]), float(heights.max()) + excess + rounding
