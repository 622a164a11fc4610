"""`residual_curve`, for one function or for a class of them."""

from harness import approximation
from harness.approximation.residual import Precision, Target
from harness.functions.classes import FunctionClass
from harness.measures import Measure


def residual_curve(
    measure: Measure, function: Target, degree: int, precision: Precision = "auto", seed: int = 0
) -> approximation.ResidualCurve:
    """The residuals r_k = min ‖f - p‖ in L²(μ) over polynomials p of degree k, for k = 0..degree.

    `function` is one of `harness.functions`, a vectorised callable, or an array with a label for
    each row of a data measure. A class, such as `Lipschitz()`, gives its worst residuals, and the
    curve's `members` names the member that attains each.

    With `precision="auto"` each residual of one variable gets the bits that it needs to be right
    to 1e-10; `"double"` leaves what lies under rounding `unresolved`. `seed` fixes a random
    direction and any Monte Carlo sample.
    """
    if not isinstance(function, FunctionClass):
        return approximation.residual_curve(measure, function, degree, precision, seed)
    from harness.theory.worst_cases import worst_curve  # one function need not load the theory

    return worst_curve(measure, function, degree, precision, seed)
