"""task=learning: a learner's risk against the number of samples."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
import pydantic
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from harness.functions import Column, Function
from harness.learning import Learner
from harness.learning.base import MAX_DEGREE
from harness.learning.curve import learning_curve
from harness.learning.members import planted_member
from harness.learning.problem import NoiseKind, Problem
from harness.learning.references import References
from harness.measures import Data, Measure
from harness.polynomials.bases import count_polynomials
from harness.sweep.protocol import Integer, Real, Row, Task, Text, Truth

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_USUAL_SAMPLES = (100, 300, 1000, 3000)


class Learning(Task):
    """A learner's risk on fresh data, against the number of samples that it is given."""

    measure: Measure
    function: Function
    learner: Learner
    degree: Annotated[int, pydantic.Field(ge=0, le=MAX_DEGREE)]
    samples: (
        Annotated[tuple[Annotated[int, pydantic.Field(ge=1)], ...], pydantic.Field(min_length=1)]
        | None
    )
    noise: Annotated[float, pydantic.Field(ge=0, le=1e100)]
    noise_kind: NoiseKind
    sigma: NonNegativeFloat
    trials: Annotated[int, pydantic.Field(ge=1, le=1_000_000)]
    test_samples: Annotated[int, pydantic.Field(ge=1, le=10**9)]
    epsilon: PositiveFloat
    seed: NonNegativeInt

    axis = step = "samples"
    columns = (
        Integer("samples"),
        Real(
            "risk",
            meaning="The mean loss on fresh data, over the trials that gave a predictor.",
            better="less",
            interval=("risk_low", "risk_high"),
            standard_error="risk_se",
            trials="risk_trials",
            mean_log=("mean_log_risk", "mean_log_risk_se"),
        ),
        Integer("risk_trials", "trials that gave a predictor"),
        Real(
            "baseline",
            meaning="The planted function's risk: an upper bound on the optimum.",
            standard_error="baseline_se",
            per_cell=True,
        ),
        Real("smoothed_baseline", standard_error="smoothed_baseline_se", per_cell=True),
        Real("excess", "excess risk"),
        Integer("samples_needed", per_cell=True),
        Truth("epsilon_reached", per_cell=True),
        Real("accepted", "share of trials accepted", interval=("accepted_low", "accepted_high")),
        Real("power", "share of trials that reject the null", interval=("power_low", "power_high")),
        Real(
            "floor",
            meaning="The best polynomial's risk.",
            absolute_error="floor_error",
            advisory=True,
            per_cell=True,
        ),
        Real("guarantee", "the paper's guarantee"),
        Real("duality_gap"),
        Text("loss", per_cell=True),
    )
    metrics = ("risk", "risk_low", "risk_high", "excess", "accepted", "power")
    scalars = ("baseline", "smoothed_baseline", "floor", "samples_needed")
    table = (
        *("risk", "risk_low", "risk_high", "baseline", "floor"),
        *("samples_needed", "epsilon_reached", "accepted", "power"),
    )

    @model_validator(mode="after")
    def _check_one_degree(self) -> Self:
        default = type(self.learner).model_fields["degree"].default
        if self.learner.degree not in (default, self.degree):
            raise ValueError(
                f"a sweep gives every learner its degree: use degree={self.learner.degree}"
            )
        return self

    @cached_property
    def _learner(self) -> Learner:
        return self.learner.model_copy(update={"degree": self.degree})

    @cached_property
    def _problem(self) -> Problem:
        function, is_classifier = planted_member(self.function)[0], self.learner.is_classifier
        return Problem(
            self.measure, function, is_classifier, self.noise, self.noise_kind, self.seed
        )

    @cached_property
    def _references(self) -> References:
        return References(self._problem, self.degree, self.sigma)

    @cached_property
    def _sizes(self) -> list[int]:
        if self.samples is not None:
            return sorted(set(self.samples))
        if (rows := self._problem.rows) is None:
            return list(_USUAL_SAMPLES)
        return sorted({max(int(size), 1) for size in 0.75 * len(rows) / 2 ** np.arange(5)})

    def ignores(self) -> Collection[str]:
        ignored = ["learner.degree", "function.activation.direction"]
        if not self.learner.is_classifier:
            ignored.append("sigma")
        if not self.noise:
            ignored.append("noise_kind")
        on_line = not isinstance(self.measure, Data) and self.measure.dimension == 1
        if on_line and not self.function.is_random:
            ignored.append("function.direction")
        return ignored

    def check(self) -> list[str]:
        problem, most = self._problem, self._sizes[-1]
        problem.check()
        if problem.rows is not None and most >= (rows := len(problem.rows)):
            raise ValueError(
                f"samples={most} leaves none of the data's {rows:,} rows to test on; "
                f"use {rows * 3 // 4} or fewer, or leave samples out"
            )
        self._learner.check(most, problem.dimension)
        notes = []
        if isinstance(self.measure, Data):
            label = self.function.name if isinstance(self.function, Column) else None
            notes.append(self.measure.describe(label))
        if member := planted_member(self.function)[1]:
            notes.append(f"Of the class {type(self.function).__name__}, the target is {member}.")
        if problem.is_column:
            return [*notes, "A column has no planted function, so no baseline or samples_needed."]
        if problem.is_classifier and not problem.is_concept:
            notes.append("A classifier learns the sign of real labels: +1 where they are positive.")
        if self.noise and not problem.is_classifier and problem.is_concept:
            notes.append("Where a target's values are ±1, noise is the rate at which they flip.")
        return [*notes, "Baselines are the planted function's risks: upper bounds on the optimum."]

    def cost(self) -> float:
        dimension = self._problem.dimension
        seen = getattr(self.learner, "dim", dimension)
        features = min(count_polynomials(seen, self.degree), self._sizes[-1])
        passes = 10 if self.learner.is_classifier else 1
        fits = passes * sum(
            3e-4 + size * features * (3e-9 + 3e-11 * features) for size in self._sizes
        )
        tests = self.test_samples * (2e-8 * dimension + 3e-9 * features * len(self._sizes))
        return 0.1 + self.trials * (fits + tests)

    def run(self) -> Iterable[Row]:
        return learning_curve(
            self._references,
            self._learner,
            self._sizes,
            self.trials,
            self.test_samples,
            self.epsilon,
        )

    @classmethod
    def figures(cls, rows: "DataFrame") -> Iterable[tuple[str, "Figure"]]:
        from harness.learning.figures import learning_figures

        return learning_figures(rows)
