"""What an engine hands over, and the promise of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from harness.approximation.estimates import Estimates
from harness.parameters import Floats

LOOSE_TOLERANCE = 0.01
"""Where more bits are not to be had, a value with a larger error than this is `unresolved`."""


@dataclass
class Outcome:
    estimates: Estimates
    tolerance: float
    """The largest relative error of an `ok` value."""
    obstacle: str = ""
    """Why the values that miss the tolerance do."""
    polynomial: Callable[[], Any] = field(default=lambda: None)
    """Builds the best polynomial of the highest degree that it can, when first asked."""
    complete_at: int | None = None
    """A degree beyond which no polynomial is any different on μ's support."""
    holdout: Floats | None = None
    """On labelled rows, by degree, the root mean square of the leave-one-out errors.

    It is NaN where some row has a leverage of 1: without it, the fit at that row is undetermined.
    """
    evaluations: int | None = None
    """At how many points a Python callable was evaluated."""
    is_sampled: bool = False
    """Whether the errors are those of Monte Carlo."""
    note: str = ""
    """What the user is told at every degree."""


@dataclass(frozen=True)
class Route:
    """A way to an outcome, of which nothing has been computed yet."""

    run: Callable[[], Outcome]
    seconds: float
    """A rough cost."""
    is_random: bool = False
    goal: float | None = None
    """If it fails, or some relative error is above this, the later methods are tried as well."""

    def after(self, check: Callable[[], None]) -> Self:
        """With a check of what the route relies on, which comes first."""

        def run() -> Outcome:
            check()
            return self.run()

        return replace(self, run=run)

    def then(self, change: Callable[[Outcome], Outcome]) -> Self:
        return replace(self, run=lambda: change(self.run()))

    def with_estimates(self, change: Callable[[Estimates], Estimates]) -> Self:
        return self.then(lambda outcome: replace(outcome, estimates=change(outcome.estimates)))

    def with_polynomial(self, change: Callable[[Any], Any]) -> Self:
        def changed(outcome: Outcome) -> Outcome:
            build = outcome.polynomial
            return replace(outcome, polynomial=lambda: (found := build()) and change(found))

        return self.then(changed)
