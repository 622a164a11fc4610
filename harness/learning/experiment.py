"""A learner on a problem: everything that one learning curve needs, checked before it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from harness.functions import Column, Function, FunctionClass, Target
from harness.functions.coercion import TargetLike, as_target, is_target_like
from harness.learning import search
from harness.learning.base import BaseLearner
from harness.learning.curve import LearningCurve
from harness.learning.intervals import Estimate, is_surely_less
from harness.learning.learners.estimators import as_learner
from harness.learning.problem import LearningProblem, NoiseKind, NotFinite
from harness.learning.references.predicted import References
from harness.learning.summary import Point, check_defined, mean_risk_of, summarise
from harness.learning.trials import Done, Map, Runner, Trials
from harness.measures import GivenMeasure, Measure, as_measure
from harness.numerics.status import Status
from harness.parameters import Parameters

Size = Annotated[int, pydantic.Field(ge=1)]
Samples = Annotated[tuple[Size, ...], pydantic.Field(min_length=1)] | Literal["auto"] | None
Noise = Annotated[float, pydantic.Field(ge=0, le=1e100)]
TrialCount = Annotated[int, pydantic.Field(ge=1, le=1_000_000)]
TestSamples = Annotated[int, pydantic.Field(ge=1, le=10**9)]
TargetRisk = Literal["baseline", "smoothed_baseline", "optimum"] | NonNegativeFloat

MAX_SAMPLES = 100_000
_USUAL_SAMPLES = (100, 300, 1000, 3000)
_TRAINING_SHARE = 0.75
# A search starts at sizes that the user never asked for, and which an estimator may refuse.
_FEW_SAMPLES = 128


class Experiment(Parameters):
    """The arguments of `learning_curve`."""

    measure: GivenMeasure
    function: Target
    learner: BaseLearner
    samples: Samples
    noise: Noise
    noise_kind: NoiseKind
    sigma: NonNegativeFloat
    trials: TrialCount
    test_samples: TestSamples
    epsilon: PositiveFloat
    target: TargetRisk
    max_samples: Size
    seed: NonNegativeInt
    given_labels: Any = None

    def _member(self) -> tuple[Function, str] | None:
        """What is planted, if the target is a class."""
        return self.function.member() if isinstance(self.function, FunctionClass) else None

    @cached_property
    def problem(self) -> LearningProblem:
        member = self._member()
        function = member[0] if member else self.function
        keys = self.noise, self.noise_kind, self.seed, self.given_labels
        problem = LearningProblem(self.measure, function, False, *keys)
        learner = self.learner.adapted(problem.has_classes)
        if not learner.is_classifier:
            return problem
        return replace(problem, is_classifier=True, takes_many=learner.is_multiclass)

    @cached_property
    def runner(self) -> Runner:
        problem = self.problem
        drawn_from = problem.law_of_x if problem.rows is None and not problem.labels.place else None
        learner = self.learner.adapted(problem.is_classifier, drawn_from)
        few = _FEW_SAMPLES if self.samples == "auto" else 0
        return Runner(problem, learner, self.test_samples, few)

    @cached_property
    def references(self) -> References:
        degree = dict(self.learner)["degree"] if self.learner.has_degree else None
        return References(self.problem, self.sigma, degree)

    @cached_property
    def sizes(self) -> list[int]:
        """Those that are listed; of a search, the largest that it may try."""
        rows = self.problem.rows
        most = None if rows is None else max(int(_TRAINING_SHARE * len(rows)), 1)
        if self.samples == "auto":
            return [self._largest_allowed(min(self.max_samples, most or self.max_samples))]
        if self.samples is not None:
            return sorted(set(self.samples))
        return sorted({max(most >> k, 1) for k in range(5)} if most else _USUAL_SAMPLES)

    def _largest_allowed(self, size: int) -> int:
        while size > 1:
            try:
                self.runner.learner.check(size, self.problem.dimension)
            except ValueError:
                size = int(0.9 * size)
            else:
                break
        return size

    def check(self) -> list[str]:
        """Raise `ValueError` for bad input; return what the user should know."""
        problem, most = self.problem, self.sizes[-1]
        problem.check()
        if problem.rows is not None and most >= len(problem.rows):
            rows = len(problem.rows)
            raise ValueError(
                f"samples={most} leaves none of the data's {rows:,} rows to test on; "
                f"use {rows * 3 // 4} or fewer, or leave samples out"
            )
        self.runner.learner.check(most, problem.dimension)
        if problem.is_column and self.target in ("smoothed_baseline", "optimum"):
            name = str(self.target).replace("_", " ")
            raise ValueError(f"a column has no {name}; give a risk, as in target=0.05")
        if problem.is_column and self.target == "baseline" and self.samples == "auto":
            raise ValueError("on a column, samples=auto needs the risk to reach, as in target=0.05")
        if self.target == "smoothed_baseline" and not problem.is_classifier:
            raise ValueError("only a classifier has a smoothed baseline; leave out target")
        if self.target == "optimum" and self.references.optimum is None:
            raise ValueError(
                "the optimum is not known here: unless the labels are a function's with random "
                "noise, it needs a classifier and a concept of one direction; use "
                "target=baseline, or give a risk"
            )
        return [note for note in self._notes() if note]

    def _notes(self) -> Iterable[str]:
        problem = self.problem
        yield problem.source.describe()
        yield problem.describe_equal_rows()
        member = self._member()
        if member:
            yield f"Of the class {type(self.function).__name__}, the target is {member[1]}."
        if self.learner.adapted(True).is_classifier != self.learner.adapted(False).is_classifier:
            kind = "classes (0-1 loss)" if problem.is_classifier else "real (squared loss)"
            labels = problem.source.label or type(self.function).__name__
            yield f"With learner.loss=auto, the labels of {labels} count as {kind}."
        if self.samples == "auto":
            yield f"samples=auto tries up to {self.sizes[-1]:,} samples."
        if problem.is_column:
            if self.target == "baseline":
                yield "A column has no baseline, so samples_needed needs a risk, as in target=0.05."
            return
        is_on_axes = self.function.direction == "axis" and not self.learner.has_degree
        if is_on_axes and len(problem.field.variables) < problem.dimension:
            yield "f lies along the axes, which helps trees; function.direction=random hides it."
        if problem.is_classifier and not problem.is_concept:
            yield "A classifier learns the sign of real labels: +1 where they are positive."
        if self.noise and not problem.is_classifier and problem.is_concept:
            yield "Where a target's values are ±1, noise is the rate at which they flip."
        yield "Baselines are the planted function's risks: upper bounds on the optimum."

    def seconds(self) -> float:
        """A rough time. A search is taken to end near 3,000 samples."""
        sizes = [min(self.sizes[-1], 3000)] * 10 if self.samples == "auto" else self.sizes
        dimension, tested = self.problem.dimension, self.problem.held_out(0, self.test_samples)
        fits = sum(self.runner.learner.seconds(size, dimension, tested) for size in sizes)
        return 0.1 + self.trials * (fits + 2e-8 * dimension * tested)

    @cached_property
    def target_risk(self) -> Estimate | None:
        if not isinstance(self.target, str):
            return Estimate(self.target)
        reference: Estimate | None = getattr(self.references, self.target)
        return reference and Estimate(reference.value + self.epsilon, reference.standard_error)

    def run(self, map: Map = map, done: Done | None = None) -> LearningCurve:
        """`map` applies a function to independent items, in any place, and keeps their order.

        The trials in `done` are not run again, and the others are added to it.
        """
        references, learner = self.references, self.runner.learner
        name, loss = type(learner).__name__, "0-1" if learner.is_classifier else "squared"
        name += "" if references.degree is None else f", degree {references.degree}"

        def at(sizes: Sequence[int]) -> list[Point]:
            results = self.runner.run(sizes, self.trials, map, done)
            return [summarise(references, learner, result) for result in results]

        try:
            check_defined(references, learner)
            target = self.target_risk
            if target and self.samples == "auto":
                points = search.search(lambda size: at([size])[0], target, self.sizes[-1])
                mean = partial(mean_risk_of, references, learner, points[-1].trials.test_samples)
                needed: search.Needed | None = search.needed_between(points, target, mean)
            else:
                points = at(self.sizes)
                needed = search.needed_among(points, target) if target else None
        except NotFinite as reason:
            empty = (
                Point(Trials(size, 0, ()), Status.UNDEFINED, str(reason)) for size in self.sizes
            )
            return LearningCurve(name, loss, tuple(empty))
        caveat = self._caveat_of_target(points)
        return LearningCurve(
            name,
            loss,
            tuple(point.noting(caveat) for point in points),
            references.baseline,
            references.smoothed_baseline,
            references.floor,
            target.value if target else None,
            needed,
            searched=self.samples == "auto",
            optimum=references.optimum,
            constant_risk=references.constant_risk,
            predicted_risk=references.predicted_risk if learner.is_plain_l1 else None,
        )

    def _caveat_of_target(self, points: Sequence[Point]) -> str:
        """Why reaching the target says less than it seems to."""
        baseline, constant = self.references.baseline, self.references.constant_risk
        is_from_baseline = self.target in ("baseline", "smoothed_baseline")
        for words, risk in self._rivals(points) if is_from_baseline else ():
            if baseline and risk and is_surely_less(risk, baseline):
                advice = (
                    "use target=optimum" if self.references.optimum else "give a risk as target"
                )
                return (
                    "samples_needed is measured against a baseline that is beaten: the planted "
                    f"function's risk is {baseline.value:.3g}, and {words} {risk.value:.3g}; "
                    + advice
                )
        target = self.target_risk
        if self.samples == "auto" and target and constant and constant.value <= target.value:
            return f"a constant reaches the target too, with the risk {constant.value:.3g}"
        return ""

    def _rivals(self, points: Sequence[Point]) -> list[tuple[str, Estimate | None]]:
        """Of the planted function. Where the optimum is known, only its class counts."""
        optimum = self.references.optimum
        if optimum:
            return [(f"the least among {optimum.among} is", optimum)]
        learned = [("this learner's is", point.risk) for point in reversed(points)]
        return [("a constant's is", self.references.constant_risk), *learned]


def learning_curve(
    measure: Measure,
    function: TargetLike | ArrayLike,
    learner: Any,
    samples: int | Sequence[int] | Literal["auto"] | None = None,
    *,
    noise: float = 0.0,
    noise_kind: NoiseKind = "random",
    sigma: float = 1.0,
    trials: int = 20,
    test_samples: int = 10_000,
    epsilon: float = 0.05,
    target: TargetRisk = "baseline",
    max_samples: int = MAX_SAMPLES,
    seed: int = 0,
) -> LearningCurve:
    """A learner's risk on fresh data against the number of samples, as `task=learning` gives it.

    `learner` is a learner or any scikit-learn estimator. With an `Empirical` measure, `function`
    may be the rows' labels. `samples="auto"` searches, up to `max_samples`, for the least size at
    which the risk is within `epsilon` of `target`, which may also be `"optimum"` or
    `"smoothed_baseline"`; a number for `target` is the risk itself.

    >>> from harness import learning, measures
    >>> curve = learning_curve(
    ...     measures.Gaussian(dim=5), "x1", learning.LeastSquares(1), "auto", noise=1, trials=50
    ... )
    >>> curve.samples_needed_low <= 127 <= curve.samples_needed_high  # the exact answer
    True
    """
    sizes: Any = samples if samples is None or isinstance(samples, str) else np.ravel(samples)
    experiment = Experiment(
        measure=as_measure(measure),
        function=as_target(function) if is_target_like(function) else Column(name="y"),
        given_labels=None if is_target_like(function) else function,
        learner=as_learner(learner),
        samples=sizes.tolist() if isinstance(sizes, np.ndarray) else sizes,
        noise=noise,
        noise_kind=noise_kind,
        sigma=sigma,
        trials=trials,
        test_samples=test_samples,
        epsilon=epsilon,
        target=target,
        max_samples=max_samples,
        seed=seed,
    )
    experiment.check()
    return experiment.run()
