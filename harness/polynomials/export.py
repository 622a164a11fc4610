"""A polynomial in the bases that other programs take, with its largest error on an interval."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Literal, get_args

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from numpy.typing import ArrayLike

from harness.parameters import Floats, Integers
from harness.polynomials.basis import count_polynomials, describe_basis
from harness.polynomials.conversion import convert, interpolate
from harness.polynomials.largest_error import Interval, chebyshev_grid, largest_error
from harness.polynomials.line_basis import Entries, LineBasis
from harness.polynomials.product_basis import ProductBasis
from harness.polynomials.rounding import USUAL_SCALE_BITS, rounding_in_doubles, scale_bits

EXPORT_FORMAT = "carleman-coefficients"
EXPORT_VERSION = 2
RELATIVE_VERSION = 3
"""In it the errors are shares of |f|."""
MAX_EXPORTED_DEGREE = 1024
MAX_EXPORTED_ENTRIES = 2**22
"""Terms times variables, in several variables."""

BasisName = Literal["chebyshev", "monomial", "scaled"]
Convention = Literal["numpy", "openfhe"]

# Thresholds of the warnings, chosen by us: a conversion may move the polynomial by a tenth of its
# residual, a smooth fit's largest error is a few times its residual, and doubles blur 1e-12.
_TOLERATED_LOSS, _FAR_ABOVE, _NEGLIGIBLE = 0.1, 20, 1e-12
_LOOSE, _LARGE_FACTOR = 1.01, 1e6
_CANCELLATION = 1000
"""Terms that add up to this many times the polynomial are what makes it need a large scale."""
# OpenFHE's table (FUNCTION_EVALUATION.md): the highest degree at depth 4, 5, and so on.
_OPENFHE_DEGREES = (5, 13, 27, 59, 119, 247, 495, 1007, 2031)
_ROUGH_TOLERANCE = 1e-3


class ExportWarning(UserWarning):
    """The exported coefficients are not as good as the polynomial's residual suggests."""


@dataclass(frozen=True)
class Exported:
    """Σ c_k·T_k(t), Σ c_k·x^k or Σ c_k·t^k, where t maps the interval onto [-1, 1].

    In several variables, term i is c_i times the product of those, with the degrees
    `multi_indices[i]`. Call it to evaluate these very coefficients in double precision.
    """

    basis: BasisName
    interval: Any
    """(low, high), or in several variables such a pair for each."""
    coefficients: Floats
    max_error: float | None = None
    """The largest |f - p| on `error_intervals`, with these coefficients in double precision.
    For labels it is over the rows. None if f is not at hand, and in several variables."""
    max_error_at: float | None = None
    conversion_error: float = 0.0
    """The largest difference from the stored polynomial: what this basis loses to rounding."""
    max_error_is_proved: bool = False
    error_intervals: Sequence[Interval] = ()
    convention: Convention = "numpy"
    """OpenFHE halves the first Chebyshev coefficient, so for it that one is doubled."""
    multi_indices: Integers | None = None
    is_faithful: bool = True
    """False if the conversion error is so large that the polynomial's residual no longer holds."""
    warnings: tuple[str, ...] = ()
    relative: bool = False
    """Whether both errors are shares of |f|, as after a fit with `relative`."""
    scale_bits: int | None = None
    """The bits of a CKKS scale at which encrypted evaluation adds no more than `max_error`."""

    def __call__(self, x: ArrayLike) -> Floats:
        points, coefficients = np.asarray(x, dtype=float), self.coefficients
        if self.multi_indices is not None:
            degree = int(self.multi_indices.max())
            axes = [_basis(self.basis, low, high, degree) for low, high in self.interval]
            basis = ProductBasis(range(len(axes)), axes, self.multi_indices)
            return basis.combination(coefficients, np.atleast_2d(points))
        low, high = self.interval
        t = points if self.basis == "monomial" else (2 * points - low - high) / (high - low)
        if self.basis != "chebyshev":
            return polynomial.polyval(t, coefficients)
        first = coefficients[0] / (2 if self.convention == "openfhe" else 1)
        return chebyshev.chebval(t, np.r_[first, coefficients[1:]])

    @property
    def multiplicative_depth(self) -> int:
        """The levels that an encrypted evaluation takes, with one for any map from x to t."""
        terms = self.multi_indices
        degree = len(self.coefficients) - 1 if terms is None else int(terms.sum(axis=1).max())
        is_mapped = self.basis != "monomial" and bool(np.any(np.array(self.interval) != (-1, 1)))
        if self.convention == "openfhe" and self.basis == "chebyshev":
            return 3 + bisect_left(_OPENFHE_DEGREES, degree) + is_mapped
        return degree.bit_length() + is_mapped


def check_export(basis: str, convention: str, degree: int) -> None:
    for name, value, kind in (("basis", basis, BasisName), ("convention", convention, Convention)):
        if value not in get_args(kind):
            raise ValueError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
    if degree > MAX_EXPORTED_DEGREE:
        raise ValueError(f"degree {degree} is above {MAX_EXPORTED_DEGREE}, the limit to export")


def checked_interval(interval: Any) -> Interval:
    low, high = map(float, interval)
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"the interval must be finite, with low < high, not [{low:g}, {high:g}]")
    return low, high


def export_line(
    source: LineBasis,
    coefficients: Entries,
    name: BasisName,
    intervals: Sequence[Interval],
    target: Any,
    cleaned: tuple[LineBasis, Entries],
    relative: bool,
) -> Exported:
    """On the span of the intervals, with the largest error on the intervals themselves.

    `cleaned` is the same polynomial, less the terms that vanish by symmetry.
    """
    low, high = intervals[0][0], intervals[-1][1]
    basis = _basis(name, low, high, len(coefficients) - 1)
    converted = _finite(convert(*cleaned, basis), name)
    exported = Exported(name, (low, high), converted, error_intervals=intervals, relative=relative)
    grid = np.concatenate([chebyshev_grid(*each, 4001 + 16 * converted.size) for each in intervals])
    with np.errstate(all="ignore"):
        stored = source.combination(coefficients, grid)
        losses = np.abs((exported(grid) - stored) / (stored if relative else 1))
        exported = replace(exported, conversion_error=float(losses.max()))
        if target is None:
            return exported
        if callable(target):
            exported = _against(exported, basis, target, np.abs(stored).max())
        else:
            exported = _on_rows(exported, *target)
        tolerance = (exported.max_error or 0) * (np.abs(stored).min() if relative else 1)
        return replace(exported, scale_bits=scale_bits(converted, _reach(exported), tolerance))


def _against(exported: Exported, basis: LineBasis, function: Any, size: float) -> Exported:
    """With the largest error against a function of about this size, rounding included."""
    intervals, (low, high) = exported.error_intervals, exported.interval
    found = largest_error(
        basis, exported.coefficients, function, intervals, relative=exported.relative
    )
    rounding = rounding_in_doubles(exported.basis, exported.coefficients, low, high)
    if exported.relative:
        # The relative error of a large constant K is K/|f|, to within 1.
        constant = np.array([_LARGE_FACTOR * size])
        ratios = largest_error(
            LineBasis.monomial(0), constant, function, intervals, _ROUGH_TOLERANCE, True
        )
        rounding *= (ratios.bound + 1) / constant[0]
    notes = []
    if found.undefined_at is not None:
        notes.append(
            f"f is undefined at x = {found.undefined_at:.6g}, inside [{low:g}, {high:g}]; "
            "max_error covers only the points where it has a value"
        )
    if np.isnan(found.bound + rounding) or (notes and not found.bound):
        return replace(exported, warnings=tuple(notes))
    if _LOOSE * found.attained + rounding < found.bound < np.inf:
        notes.append(f"max_error is a loose bound: the largest error found is {found.attained:.3g}")
    return replace(
        exported,
        max_error=found.bound + rounding,
        max_error_at=found.at,
        max_error_is_proved=found.is_proved,
        warnings=tuple(notes),
    )


def export_several(
    source: Callable[[Floats], Floats], degree: int, name: BasisName, box: Floats, used: Integers
) -> Exported:
    """`box` has each coordinate's interval, and `used` those that the polynomial depends on."""
    if count_polynomials(used.size, degree) * len(box) > MAX_EXPORTED_ENTRIES:
        raise ValueError(
            f"{describe_basis(used.size, degree)}, too many to export: the limit is "
            f"{MAX_EXPORTED_ENTRIES:,} terms times variables. Use a lower degree"
        )

    def on_used(coordinates: Floats) -> Floats:
        points = np.tile(box.mean(axis=1), (len(coordinates), 1))
        points[:, used] = coordinates
        return source(points)

    axes = [_basis(name, low, high, degree) for low, high in box[used]]
    used_indices, coefficients = interpolate(on_used, degree, box[used], axes)
    indices = np.zeros((len(coefficients), len(box)), dtype=np.int64)
    indices[:, used] = used_indices
    exported = Exported(name, box.tolist(), _finite(coefficients, name), multi_indices=indices)
    angles = np.random.default_rng(0).uniform(0, np.pi, (1000, len(box)))
    points = box.mean(axis=1) + np.diff(box)[:, 0] / 2 * np.cos(angles)
    return replace(
        exported, conversion_error=float(np.abs(exported(points) - source(points)).max())
    )


def judged(exported: Exported, residual: float, size: float, is_guarded: bool) -> Exported:
    """With a warning wherever the residual would give a false idea of these coefficients.

    `size` is that of f, by which rounding goes.
    """
    notes = list(exported.warnings)
    is_faithful = exported.conversion_error <= max(_TOLERATED_LOSS * residual, _NEGLIGIBLE * size)
    if not is_faithful:
        unit = " times |f|" if exported.relative else ""
        other_basis = "" if exported.basis == "chebyshev" else "the chebyshev basis, "
        notes.append(
            f"rounding in the {exported.basis} basis moves this polynomial by up to "
            f"{exported.conversion_error:.1e}{unit}, so its residual of {residual:.1e} does not "
            f"hold for these coefficients; use {other_basis}a lower degree or a narrower interval"
        )
    largest = exported.max_error or 0.0
    is_mean = not (is_guarded or exported.relative)
    if is_mean and largest > max(_FAR_ABOVE * residual, 1000 * _NEGLIGIBLE * size):
        cure = "; fit with measure.guard=[LOW,HIGH] or norm=max" if isfinite(largest) else ""
        notes.append(
            f"the largest error, {largest:.3g} at x = {exported.max_error_at:.4g}, is far above "
            f"the residual of {residual:.3g}, which is a mean under the measure{cure}"
        )
    return replace(exported, is_faithful=is_faithful, warnings=tuple(notes))


def with_scale_advice(exported: Exported) -> Exported:
    """A warning for the forms that are meant for encryption, or whose terms cancel."""
    bits = exported.scale_bits
    if bits is None or bits <= USUAL_SCALE_BITS:
        return exported
    is_for_ckks = exported.basis == "scaled" or exported.convention == "openfhe"
    terms = polynomial.polyval(_reach(exported), np.abs(exported.coefficients))
    low, high = exported.interval
    size = np.abs(exported(chebyshev_grid(low, high, 101))).max()
    if not is_for_ckks and terms < _CANCELLATION * size:
        return exported
    note = (
        f"under CKKS these coefficients need a scale of 2^{bits}; at the usual "
        f"2^{USUAL_SCALE_BITS} their error may be 2^{bits - USUAL_SCALE_BITS} times max_error. "
        "Raise the scale, or lower the degree"
    )
    return replace(exported, warnings=(*exported.warnings, note))


def _reach(exported: Exported) -> float:
    return float(np.abs(exported.interval).max()) if exported.basis == "monomial" else 1.0


def in_convention(exported: Exported, convention: Convention) -> Exported:
    coefficients = exported.coefficients.copy()
    if convention == "openfhe" and exported.multi_indices is not None:
        raise ValueError("OpenFHE evaluates polynomials of one variable")
    if convention == "openfhe" and exported.basis == "chebyshev":
        coefficients[0] *= 2
    return replace(exported, coefficients=coefficients, convention=convention)


def _basis(name: BasisName, low: float, high: float, degree: int) -> LineBasis:
    if name == "chebyshev":
        return LineBasis.chebyshev(low, high, degree)
    frame = ((low + high) / 2, (high - low) / 2) if name == "scaled" else (0.0, 1.0)
    return LineBasis.monomial(degree, *frame)


def _finite(coefficients: Floats, name: str) -> Floats:
    if not np.all(np.isfinite(coefficients)):
        raise ValueError(
            f"the {name} coefficients overflow; try a lower degree or a narrower interval"
        )
    return coefficients


def _on_rows(exported: Exported, x: Floats, labels: Floats) -> Exported:
    inside = (exported.interval[0] <= x) & (x <= exported.interval[1])
    if not inside.any():
        return exported
    errors = np.abs(labels[inside] - exported(x[inside]))
    if exported.relative:
        errors /= np.abs(labels[inside])
    at = float(x[inside][errors.argmax()])
    return replace(exported, max_error=float(errors.max()), max_error_at=at)
