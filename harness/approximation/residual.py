"""The ways in from Python: a curve of residuals, one degree's best polynomial, and a sandwich."""

from typing import Any

from harness.approximation.classes.worst_cases import worst_curve
from harness.approximation.curve import ResidualCurve
from harness.approximation.fits import Fit, Sandwich
from harness.approximation.l2 import l2_curve
from harness.approximation.norms.solve import (
    best_fit,
    best_sandwich,
    choose_tabulator,
    curve_by_degrees,
)
from harness.approximation.problem import Norm, Precision, check_norm, pose
from harness.functions.classes.base import FunctionClass
from harness.functions.coercion import TargetLike, as_target, is_target_like
from harness.measures import as_measure
from harness.parameters import Floats


def residual_curve(
    measure: Any,
    function: TargetLike | Floats,
    degree: int,
    precision: Precision = "auto",
    seed: int = 0,
    *,
    norm: Norm = "l2",
    relative: bool = False,
) -> ResidualCurve:
    """The residuals r_k = min ‖f - p‖ over polynomials p of degree k, for k = 0..degree.

    `measure` is one of `harness.measures` or a frozen scipy law. `function` is one of
    `harness.functions` or its name, a formula, a vectorised callable, or an array with a label for
    each row of a data measure. A class, such as `Lipschitz()`, gives a `WorstCurve`, which
    brackets its worst residuals in L² and has the members that attain the low ends.

    `norm` is `"l2"` or `"l1"` under μ, or `"max"` over its support, where `relative` divides the
    error by |f|. Outside L² each degree is a problem of its own: for one, use `best_polynomial`.

    With `precision="auto"` each residual of one variable gets the bits that it needs; `"double"`
    leaves what lies under rounding `unresolved`. `seed` fixes a random direction and any Monte
    Carlo sample.

    >>> from harness.measures import Gaussian
    >>> residual_curve(Gaussian(), "sign", 3).residuals.round(4).tolist()
    [1.0, 0.6028, 0.6028, 0.5072]
    """
    check_norm(norm, relative)
    target = as_target(function) if is_target_like(function) else function
    if isinstance(target, FunctionClass) and norm == "l2":
        return worst_curve(as_measure(measure), target, degree, precision, seed)
    problem = pose(measure, target, degree, precision, seed, norm, relative)
    return l2_curve(problem) if norm == "l2" else curve_by_degrees(problem)


def best_polynomial(
    measure: Any,
    function: TargetLike | Floats,
    degree: int,
    precision: Precision = "auto",
    seed: int = 0,
    *,
    norm: Norm = "l2",
    relative: bool = False,
) -> Fit:
    """The best polynomial of one degree, with its residual. Arguments are `residual_curve`'s.

    Outside L² the residual is the polynomial's own error, and `error` is the relative gap to a
    lower bound that holds for every polynomial.

    >>> from harness.measures import Uniform
    >>> fit = best_polynomial(Uniform(), "abs", 2, norm="max")
    >>> round(fit.residual, 9), fit.polynomial([0.0, 1.0]).round(9).tolist()
    (0.125, [0.125, 1.125])
    """
    check_norm(norm, relative)
    if norm == "l2":
        return residual_curve(measure, function, degree, precision, seed).fit(degree)
    problem = pose(measure, function, degree, precision, seed, norm, relative)
    return best_fit(choose_tabulator(problem), problem.degree)


def sandwich(
    measure: Any,
    function: TargetLike | Floats,
    degree: int,
    precision: Precision = "auto",
    seed: int = 0,
) -> Sandwich:
    """The polynomials with lower ≤ f ≤ upper on μ's support and the least E(upper - lower).

    Their means, `low` and `high`, are the sharp bounds on E f over all laws on the support that
    share μ's first `degree` moments, and `measures` attain them. Arguments are `residual_curve`'s.

    >>> from harness.measures import Gaussian
    >>> round(sandwich(Gaussian(), "abs", 2).width, 7)
    1.0
    >>> round(sandwich(Gaussian(), "x >= 2", 2).high, 7)  # Cantelli's 1/(1 + 2²)
    0.2
    """
    problem = pose(measure, function, degree, precision, seed, "sandwich")
    return best_sandwich(choose_tabulator(problem), problem.degree, with_measures=True)
