"""What the searches over directions and forms share: each law solved once, and a budget."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from harness.approximation.classes.bracket import Bracket, Member, in_squares, logs_of, lowest
from harness.approximation.classes.line.continua import over_continuum
from harness.approximation.classes.line.kernel_balls import over_kernel_ball
from harness.approximation.classes.line.space import Mixing, Space
from harness.approximation.classes.line.sup_balls import over_sup_ball
from harness.approximation.l2 import l2_curve, route_cost
from harness.approximation.problem import Precision, pose
from harness.functions import Continuum, FunctionClass, KernelBall, SupBall
from harness.measures import Law, Measure
from harness.numerics.memo import key_of
from harness.parameters import Floats

BUDGET = 60.0
"""For members in several dimensions, in the seconds that routes expect. No clock is read."""
_CHEAP, _DEAREST = 4.0, 40.0
_DEAR_MEMBERS = 2
"""So many may cost between those two, as any of three coordinates does, outside the budget."""


@dataclass
class Search:
    measure: Measure
    function: FunctionClass
    degree: int
    precision: Precision
    seed: int
    budget: float = BUDGET
    dear_members: int = _DEAR_MEMBERS
    _solved: dict[object, Bracket] = field(default_factory=dict, init=False)

    def on_line(
        self,
        law: Law,
        mixing: Mixing | None = None,
        degrees: Collection[int] | None = None,
        side: int = 1,
    ) -> Bracket:
        """For the functions of `side` times a form with this law.

        With `degrees`, it is enough to find good members for those.
        """
        key = key_of(law), mixing is None, frozenset(degrees or ()), side
        if key not in self._solved:
            space = Space.of(law, self.function, self.degree, mixing)
            self._solved[key] = self._solve(replace(space, side=side), degrees)
        return self._solved[key]

    def _solve(self, space: Space, degrees: Collection[int] | None) -> Bracket:
        function = self.function
        if isinstance(function, Continuum):
            bracket = over_continuum(space, function, "double" if degrees else self.precision)
        elif isinstance(function, SupBall):
            bracket = over_sup_ball(space, function, degrees)
        else:
            assert isinstance(function, KernelBall)
            bracket = over_kernel_ball(space, function, degrees)
        return bracket.changed(lambda member: member.shifted(space.shift)).never_rising()

    def lows_of(self, member: Member, degree: int) -> Floats:
        """Under μ itself, up to a degree; -inf if no method is left within the budget."""
        try:
            seconds = sum(
                route_cost(self.measure, part, degree, "double", self.seed)[0]
                for part in member.parts
            )
        except ValueError:  # the basis is too large
            seconds = inf
        if seconds <= min(self.budget, _CHEAP):
            self.budget -= seconds
        elif _CHEAP < seconds <= _DEAREST and self.dear_members:
            self.dear_members -= 1
        else:
            return np.full(degree + 1, -inf)
        curves = [
            l2_curve(pose(self.measure, part, degree, "double", self.seed)) for part in member.parts
        ]
        logs, errors = logs_of(curves)
        return np.fmax(lowest(*in_squares(logs, errors)), -inf)


def by_importance(degree: int) -> list[int]:
    """Every degree: the highest, and then those that halve the gaps, for a budget may end."""
    gaps = np.arange(1, degree + 1)
    return [degree, *(degree - gaps[np.argsort(-(gaps & -gaps), kind="stable")]).tolist()]
