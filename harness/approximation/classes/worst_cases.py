"""The worst residual over a class of functions: its checks, its search, and its bounds."""

from math import inf, log

import numpy as np

from harness.approximation.classes.bracket import Bracket
from harness.approximation.classes.curve import WorstCurve
from harness.approximation.classes.directions import over_directions
from harness.approximation.classes.search import BUDGET, Search
from harness.approximation.classes.several_forms import over_forms
from harness.approximation.classes.symmetry import principal_axes
from harness.approximation.general import atom_counts
from harness.approximation.problem import Precision, check_choice
from harness.bounds.curve import BoundCurve
from harness.functions import Continuum, FunctionClass, KernelBall, SupBall
from harness.functions.planted import MAX_WEIGHTS
from harness.measures import Measure, Source, law_along, marginal_laws
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.quadrature.moments import highest_defined_degree

MAX_CLASS_DEGREE = 512

_UNSEEN = 1e-9
"""Of the worst case at degree 0. Rounding is the likely obstacle to a smaller one."""


def check_class(
    measure: Measure, function: FunctionClass, degree: int, precision: Precision, seed: int
) -> float:
    """A rough cost in seconds. Bad input raises a `ValueError`."""
    check_choice("precision", precision, Precision)
    if not isinstance(degree, int | np.integer) or not 0 <= degree <= MAX_CLASS_DEGREE:
        raise ValueError(f"for a class, degree goes from 0 to {MAX_CLASS_DEGREE}, not {degree!r}")
    if not isinstance(function, Continuum | SupBall | KernelBall):
        raise ValueError(f"{type(function).__name__} must be a Continuum, SupBall or KernelBall")
    measure = Source(measure).measure
    function.unit_vector(measure.dimension, seed)
    if function.forms > measure.dimension:
        raise ValueError(
            f"k={function.forms} needs as many dimensions, but the measure has "
            f"{measure.dimension}; set measure.dim={function.forms} or more"
        )
    if function.forms * measure.dimension > MAX_WEIGHTS:
        raise ValueError(f"k times the dimension goes up to {MAX_WEIGHTS:,}")
    if isinstance(function, SupBall):
        seconds = 0.5 + degree * (0.15 if function.forms == 1 else 1.0)
    else:
        may_deepen = precision == "auto" and isinstance(function, Continuum)
        seconds = 0.1 + (5e-4 if may_deepen else 1e-4) * degree**2
    is_searched = measure.dimension > 1 and principal_axes(measure) is None
    return seconds + is_searched * min(BUDGET / 2, 2.0 + degree)


def worst_curve(
    measure: Measure, function: FunctionClass, degree: int, precision: Precision, seed: int
) -> WorstCurve:
    check_class(measure, function, degree, precision, seed)
    measure, degrees = Source(measure).measure, np.arange(degree + 1)
    defined, zero = highest_defined_degree(measure, degree), _zero_degree(measure, function, seed)
    undefined = [
        _why_undefined(function, k, defined) if k < zero else "" for k in range(degree + 1)
    ]
    bracket, obstacle = Bracket.unknown(degree), ""
    search = Search(measure, function, int(min(defined, zero - 1)), precision, seed)
    with np.errstate(all="ignore"):
        try:
            if zero:
                found = over_forms(search) if function.forms > 1 else over_directions(search)
                bracket = found.within(degree)
        except UndefinedError as error:
            undefined = [f"for a member of the class, {error}"] * (degree + 1)
        except OutOfReachError as error:
            obstacle = str(error)
        own = bracket.highs
        bounds = BoundCurve(measure, function, degree, seed).log10_bounds * log(10)
        bracket = bracket.never_rising().capped(np.fmin(bounds, log(function.ceiling)))
        bracket = bracket.capped(np.where(degrees >= zero, -inf, inf)).never_rising()
        obstacles = [obstacle or _obstacle(own, bracket.lows, k) for k in range(degree + 1)]
    return WorstCurve(bracket, undefined, obstacles)


def _zero_degree(measure: Measure, function: FunctionClass, seed: int) -> float:
    """On finitely many points, every function is a polynomial of this degree."""
    if function.direction != "all" and function.forms == 1:
        u = function.unit_vector(measure.dimension, seed)
        found = law_along(measure, u) or law_along(measure, 0.0 - u)
        measure = found[0] if found else measure
    counts = atom_counts(marginal_laws(measure))
    if counts:
        return sum(counts) - len(counts)
    masses = measure.point_masses()
    return len(np.unique(masses.points, axis=0)) - 1 if masses else inf


def _why_undefined(function: FunctionClass, degree: int, defined: int) -> str:
    if degree > defined:
        return (
            f"degree {defined + 1} needs the moment of order {2 * defined + 2}, which is infinite"
        )
    if degree < function.least_degree:
        return (
            f"the worst case is infinite below degree {function.least_degree}, since the members' "
            "terms of that degree can have any size"
        )
    return ""


def _obstacle(own_highs: Floats, lows: Floats, degree: int) -> str:
    if own_highs[degree] == inf:
        return "the search does not cover the whole class, and no bound comes closer"
    is_tiny = own_highs[degree] < own_highs[own_highs < inf].max() + log(_UNSEEN)
    if is_tiny or lows[degree] == -inf:
        return "double precision cannot resolve the worst member"
    return "neither a worse member nor a closer bound was found"
