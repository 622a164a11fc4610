"""The results of one degree: a best polynomial, and a sandwich."""

from dataclasses import dataclass, field, replace
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from math import inf, isfinite, ldexp, log10, nan
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from harness.functions import Function
from harness.measures import Measure
from harness.numerics.status import Status
from harness.parameters import Floats
from harness.polynomials import Polynomial

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from harness.figures import Size, Style

NORM_NAMES = {"l2": "L²", "l1": "L¹", "max": "the maximum norm"}

_WIDE = Context(prec=34, Emin=MIN_EMIN, Emax=MAX_EMAX)


@dataclass(frozen=True, repr=False)
class Result:
    """A value, mantissa·2^exponent, which can lie far outside a float's range."""

    degree: int
    mantissa: float = nan
    exponent: int = 0
    error: float = nan
    """Relative; NaN unless the status is `ok`."""
    status: Status = Status.UNRESOLVED
    message: str = ""
    method: str = ""

    duals: ClassVar[tuple[str, ...]] = ()
    """The fields that come from the dual problem, and hold for this degree alone."""

    def doubting(self, other: Self) -> Self:
        """With errors that reach another solution of nearly the same problem."""
        return replace(self, error=self.error + abs(10 ** (other.log10 - self.log10) - 1))

    @property
    def text(self) -> str:
        """The value as decimal text of any size; empty if there is none."""
        if not isfinite(self.mantissa):
            return ""
        if self.mantissa == 0 or abs(self.exponent) < 1000:
            return repr(ldexp(self.mantissa, self.exponent)) if self.mantissa else "0"
        return f"{_WIDE.multiply(Decimal(self.mantissa), _WIDE.power(2, self.exponent)):.16e}"

    @property
    def log10(self) -> float:
        """Never underflows; it is -inf only for an exact zero."""
        if self.mantissa and abs(self.exponent) < 990:
            return log10(ldexp(self.mantissa, self.exponent))
        return log10(self.mantissa) + self.exponent * log10(2) if self.mantissa else -inf

    def _row(self, name: str) -> "DataFrame":
        from pandas import DataFrame

        values = {name: float(self.text or nan), f"log10_{name}": self.log10}
        rest = {f"{name}_error": self.error, "status": self.status.value, "message": self.message}
        return DataFrame([{"degree": self.degree, **values, **rest, "method": self.method}])

    def in_brief(self) -> str:
        """The value with its error, or with the reason why it has none."""
        value = float(self.text or 0) if abs(self.exponent) < 1000 else Decimal(self.text or 0)
        if self.status is Status.OK:
            return f"{value:.10g} (relative error {self.error:.0e})" if value else "exactly 0"
        return f"{f'{value:.3g}' if self.text else 'nothing'} ({self.status}: {self.message})"

    def _graph(self, polynomial: Polynomial | None) -> tuple[Floats, Floats, Floats]:
        """x, f(x) and p(x): over the polynomial's interval, or at the rows of data."""
        if polynomial is None or not polynomial.is_on_line or polynomial.interval is None:
            raise ValueError(f"only a polynomial of one variable can be drawn; this is {self!r}")
        if callable(polynomial.target):
            x = np.linspace(*polynomial.interval, 1201 + 20 * self.degree)
            with np.errstate(all="ignore"):
                values = polynomial.target(x)
        else:
            x, values = polynomial.target
        order = np.argsort(x)
        x, values = x[order], values[order]
        for low, high in polynomial.origin.gaps:
            values = np.where((low < x) & (x < high), nan, values)
        return x, values, polynomial.profile(x)


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """The best polynomial of one degree, and its distance from f."""

    polynomial: Polynomial | None = field(default=None, kw_only=True)
    """None if there is none; `message` then says why."""
    norm: str = field(default="l2", kw_only=True)
    witness: Function | None = field(default=None, kw_only=True)
    """Of an `ok` fit in L¹: an s with |s| ≤ 1, orthogonal to the polynomials, and E f·s the
    residual to within its error. It is called as the polynomial is."""

    duals = ("witness",)

    @property
    def residual(self) -> float:
        """An upper estimate if the status is `unresolved`. It is 0 below 5e-324: see `text`."""
        return float(self.text or nan)

    def to_frame(self) -> "DataFrame":
        """One row, with the columns of `results.csv`."""
        return self._row("residual")

    def plot(self, ax: "Axes | None" = None, size: "Size" = None, style: "Style" = None) -> "Axes":
        """The error f - p, in double precision."""
        from harness.figures import Axis, Curve, Panel

        x, values, fitted = self._graph(self.polynomial)
        joined = callable(self.polynomial and self.polynomial.target)
        curve = Curve(x, values - fitted, f"degree {self.degree}, {self.norm}", joined=joined)
        return Panel([curve], Axis("x"), Axis("f - p")).plot(ax, size, style)

    def __repr__(self) -> str:
        return f"<Fit in {NORM_NAMES[self.norm]}: degree {self.degree} gives {self.in_brief()}>"


@dataclass(frozen=True, repr=False)
class Sandwich(Result):
    """Polynomials with lower ≤ f ≤ upper on μ's whole support, and the least E(upper - lower)."""

    lower: Polynomial | None = field(default=None, kw_only=True)
    upper: Polynomial | None = field(default=None, kw_only=True)
    low: float = field(default=nan, kw_only=True)
    """No law on μ's support with its first moments has a lower E f."""
    high: float = field(default=nan, kw_only=True)
    """Nor has any a higher one."""
    measures: tuple[Measure, Measure] | None = field(default=None, kw_only=True)
    """Two such laws that attain `low` and `high`. If there are none, `message` says why."""
    _mean_error: float = field(default=0.0, kw_only=True)

    duals = ("low", "high", "measures", "_mean_error")

    @property
    def range_error(self) -> float:
        """`low` and `high` are within this of the sharp bounds; NaN unless the status is `ok`."""
        return self.width * self.error + self._mean_error

    def doubting(self, other: Self) -> Self:
        mean_error = self._mean_error + abs(other.low - self.low)
        return replace(super().doubting(other), _mean_error=mean_error)

    @property
    def width(self) -> float:
        """An upper estimate if the status is `unresolved`. It is 0 below 5e-324: see `text`."""
        return float(self.text or nan)

    def to_frame(self) -> "DataFrame":
        """One row, with the columns of `results.csv`."""
        return self._row("width").assign(low=self.low, high=self.high, range_error=self.range_error)

    def plot(self, ax: "Axes | None" = None, size: "Size" = None, style: "Style" = None) -> "Axes":
        """f between the two polynomials, which soon leave the picture where μ has little mass."""
        from harness.figures import Axis, Curve, Panel

        (x, values, lower), upper = self._graph(self.lower), self._graph(self.upper)[2]
        margin: Any = max(np.nanmax(values) - np.nanmin(values), self.width) / 2
        limits = np.nanmin(values) - margin, np.nanmax(values) + margin
        joined = callable(self.lower and self.lower.target)
        curves = [Curve(x, upper, "upper"), Curve(x, values, "f", joined=joined)]
        panel = Panel([*curves, Curve(x, lower, "lower")], Axis("x"), Axis("value", limits=limits))
        return panel.plot(ax, size, style)

    def __repr__(self) -> str:
        return f"<Sandwich: degree {self.degree} gives a width of {self.in_brief()}>"
