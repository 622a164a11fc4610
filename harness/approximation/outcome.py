"""What an engine hands over, and the promise of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from harness.approximation.estimates import Estimates
from harness.parameters import Floats
from harness.polynomials import Polynomial

LOOSE_TOLERANCE = 0.01
"""Where more bits are not to be had, a value with a larger error than this is `unresolved`."""


def no_polynomial() -> None:
    """The builder of a method that gives residuals alone."""


@dataclass
class Outcome:
    estimates: Estimates
    tolerance: float
    """The largest relative error of an `ok` value."""
    obstacle: str = ""
    """Why the values that miss the tolerance do."""
    polynomial: Callable[[], Polynomial | None] = no_polynomial
    """Builds the best polynomial of the highest degree that it can, when first asked."""
    complete_at: int | None = None
    """A degree beyond which no polynomial is any different on μ's support."""
    holdout: Floats | None = None
    """On labelled rows, by degree, the root mean square of the leave-one-out errors.

    It is NaN where some row has a leverage of 1: without it, the fit at that row is undetermined.
    """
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

    def with_polynomial(self, change: Callable[[Polynomial], Polynomial | None]) -> Self:
        def changed(outcome: Outcome) -> Outcome:
            def build() -> Polynomial | None:
                found = outcome.polynomial()
                return found and change(found)

            return replace(outcome, polynomial=build)

        return self.then(changed)
