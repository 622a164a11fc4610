"""All the shifts of one function: halfspaces and neurons."""

from collections.abc import Sequence
from math import inf

import numpy as np
from pydantic import PositiveFloat

from harness.functions.activations import Abs, ReLU, Sigmoid, Sign, Softplus
from harness.functions.analytic import SmoothedSign
from harness.functions.base import Function
from harness.functions.classes.base import Continuum
from harness.functions.classes.bends import Bends
from harness.functions.classes.bulk import Bulk, merged
from harness.functions.classes.members import SmoothedStep
from harness.functions.coercion import Profile
from harness.functions.custom import Expression
from harness.functions.spectra import Spectrum
from harness.numerics.memo import by_identity
from harness.parameters import Floats

MAX_THRESHOLDS = 3000
_BETWEEN_ZEROS = 4
_SPACING = 0.6
"""Of thresholds, in widths of a smooth profile over √degree: it leaves no finer detail."""
_PER_DETAIL = 3
_STEP_ENDS = np.array([-5.0, 5.0])
"""In widths of a smoothed step."""
_LEAST_DEGREE = 8
_MARGIN = 3.0
"""In widths of the profile, beyond the last zero."""


def _finest(width: float, degree: int) -> float:
    return _SPACING * width / (degree + _LEAST_DEGREE) ** 0.5


def _thresholds(bulk: Bulk, degree: int, width: float) -> Floats:
    """For a profile that bends over this width, about 0."""
    finest = _finest(width, degree)
    grids = [bulk.grid(_BETWEEN_ZEROS)]
    if width:
        margin = np.arange(0, _MARGIN * width + finest, finest)
        grids += [grids[0][0] - margin, grids[0][-1] + margin]
    return merged(grids, finest)


def _around_spots(bulk: Bulk, detail: float, ends: Floats) -> Floats | None:
    """Thresholds that pass each detail of a profile over each of μ's spots; None if too many.

    The profile bends between the `ends`.
    """
    if detail == inf or not bulk.spots.size:
        return np.array([bulk.median])
    spacing = detail / _PER_DETAIL
    occupied = np.unique(np.round(bulk.spots / spacing))
    first, last = np.round(-ends[::-1] / spacing) + _PER_DETAIL * np.array([-1, 1])
    if max(occupied.size, last - first) > MAX_THRESHOLDS:
        return None
    places = np.unique(np.add.outer(occupied, np.arange(first, last + 1)))
    return spacing * places if places.size <= MAX_THRESHOLDS else None


@by_identity
def _bends_of(activation: Function) -> Bends:
    with np.errstate(all="ignore"):
        return Bends.of(activation)


class Shifts(Continuum):
    """profile(x - t), for every t."""

    is_shift_invariant = True

    @property
    def profile(self) -> Function:
        raise NotImplementedError

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        return [self.profile.shifted(parameter)]

    def canonical(self, parameter: float, bulk: Bulk) -> float:
        return abs(parameter) if bulk.is_symmetric and self.profile.parity else parameter

    def describe(self, parameter: float, bulk: Bulk) -> str:
        return f"threshold {bulk.position(self.canonical(parameter, bulk))}"

    def member(self) -> tuple[Function, str]:
        profile = self.profile.model_copy(update={"direction": self.one_direction})
        return profile, "the member with threshold 0"

    def step(self) -> tuple[float, float] | None:
        pieces = self.profile.pieces()
        if pieces is None or pieces.degree > 0 or len(pieces.breaks) != 1:
            return None
        before, after = pieces.polynomials
        return float(pieces.breaks[0]), float(after[0] - before[0])

    def spectrum(self) -> Spectrum | None:
        return self.profile.spectrum()

    def derivative_bound(self) -> tuple[int, float] | None:
        return self.profile.derivative_bound()

    def smoothing(self) -> float | None:
        return self.profile.smoothing()

    def smoothed_height(self) -> float:
        return self.profile.smoothed_height()


class Halfspaces(Shifts):
    """The worst of the halfspaces sign(⟨u,x⟩ - t)."""

    ceiling = 1.0
    is_mirror_closed = is_shrinkable = True

    @property
    def profile(self) -> Function:
        return Sign()

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        return _symmetrised(_thresholds(bulk, degree, 0.0), bulk), True


def _symmetrised(grid: Floats, bulk: Bulk) -> Floats:
    """Under a symmetric measure, half of its members then serve for all."""
    if not bulk.is_symmetric or grid.size == 1:
        return grid
    places = np.arange(grid.size)
    middle = np.interp(0, grid, places)
    right = np.interp(np.arange(middle + 1, grid.size - 1), places, grid)
    return np.r_[-right[::-1], 0, right]


class SmoothedHalfspaces(Halfspaces):
    """The worst of the halfspaces, each smoothed by a Gaussian of width sigma."""

    sigma: PositiveFloat = 1.0

    is_analytic = True

    @property
    def profile(self) -> Function:
        return SmoothedSign(sigma=self.sigma)

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        grid = _thresholds(bulk, degree, self.sigma)
        near = _around_spots(bulk, self.sigma, self.sigma * _STEP_ENDS)
        if near is None:
            return grid, False
        return _symmetrised(merged([grid, near]), bulk), True

    def wider(self) -> Halfspaces:
        return Halfspaces()

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        is_narrow = self.sigma < bulk.unit / 8
        return [SmoothedStep(threshold=parameter, sigma=self.sigma, is_narrow=is_narrow)]


class Neurons(Shifts):
    """The worst of the neurons activation(⟨u,x⟩ - t), which is also that of their averages."""

    activation: Profile = ReLU()

    first_members = inf

    @property
    def profile(self) -> Function:
        return self.activation

    @property
    def is_shrinkable(self) -> bool:  # type: ignore[override]
        return isinstance(self.activation, ReLU | Abs | Sign)

    @property
    def least_degree(self) -> int:
        """A shift of x^n has the term n·t·x^(n-1)."""
        return max(_bends_of(self.activation).power - 1, 0)

    def limits(self) -> Sequence[Function]:
        bends = _bends_of(self.activation)
        return [Expression(f"{bends.lead!r}*x**{bends.power}")] if bends.lead else []

    @property
    def is_mirror_closed(self) -> bool:  # type: ignore[override]
        """For the last three, the mirror image differs by a sign and a constant, or by x."""
        activation = self.activation
        return bool(activation.parity) or isinstance(activation, ReLU | Sigmoid | Softplus)

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        bends = _bends_of(self.activation)
        around = _thresholds(bulk, degree, bends.width)
        spacing = max(_finest(bends.width, degree), float(np.ptp(bulk.quantiles)) / around.size)
        first, last = bulk.quantiles[[0, -1]] - bends.most[::-1]
        wanted = (last - first) / spacing + 2
        grids = [around - centre for centre in bends.centres]
        grids.append(np.linspace(first, last, int(min(wanted, MAX_THRESHOLDS))))
        beyond = np.abs(bends.all - bends.most)[::-1] + _MARGIN * bulk.unit
        grids += [first - _outward(spacing, beyond[0]), last + _outward(spacing, beyond[1])]
        near = _around_spots(bulk, bends.detail, bends.most)
        grid = merged(grids if near is None else [*grids, near])
        sees_spots = near is not None and not (bends.has_jump and bulk.atoms.size)
        is_complete = bends.settles and sees_spots and grid.size <= 2 * MAX_THRESHOLDS
        return grid[:: 1 + grid.size // (2 * MAX_THRESHOLDS)], is_complete


def _outward(spacing: float, reach: float) -> Floats:
    """From 0 to `reach`, in steps that start at `spacing` and grow by an eighth."""
    steps = np.arange(8 * np.arcsinh(reach / (8 * spacing)) + 1)
    return 8 * spacing * np.sinh(steps / 8)
