"""Independent trials of a learner on a problem, at each of several sample sizes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from harness.learning.base import BaseLearner, Predictor, Rejected
from harness.learning.problem import Examples, LearningProblem, NotFinite
from harness.numerics.copies import Copies
from harness.polynomials import Polynomial
from harness.quadrature.sampling import OptimalSampler

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
Done = dict[str, dict[str, Any]]
"""Finished trials as plain data, each under its sample size and its number."""

_Z_OF_FIVE_PERCENT = 1.6448536269514722
_MOST_TILTED_DEGREE = 64
# The orthonormal basis of a fit with F terms is stored as about F² numbers.
_MOST_KEPT_TERMS = 300
_LONG_FIT_SECONDS = 0.5


@dataclass
class Trial:
    """One fit and its test. A trial that rejected the sample has no risk."""

    risk: float | None = None
    largest_loss: float = 0.0
    """Of one test point."""
    variances_seen: list[float] = field(default_factory=list)
    """The variance of E[y|x] over each batch of test points."""
    gap: float | None = None
    """The duality gap of an L1 fit, divided by the number of samples."""
    penalty: float | None = None
    detected: bool | None = None
    rejection: str = ""
    converged: bool = True
    polynomial: Polynomial | None = None
    """The first trial keeps its fit, if that is a small polynomial."""
    has_polynomial: bool = False
    """Whether it did, even if it has been stored since."""

    def as_plain_data(self) -> dict[str, Any]:
        return vars(self) | {"polynomial": None}


@dataclass(frozen=True)
class Trials:
    """The trials at one sample size."""

    samples: int
    test_samples: int
    each: Sequence[Trial]

    def known(self, name: str) -> list[Any]:
        """One attribute, of the trials that have it."""
        values = (getattr(trial, name) for trial in self.each)
        return [value for value in values if value is not None]

    @cached_property
    def risks(self) -> list[float]:
        return self.known("risk")


@dataclass(frozen=True)
class Runner:
    """Each trial seeds itself, so that any worker gives the same numbers."""

    problem: LearningProblem
    learner: BaseLearner
    test_samples: int
    few: int = 0
    """Below this size, a learner's `ValueError` is taken to mean that the sample is too small."""

    def run(
        self, sizes: Sequence[int], count: int, map: Map = map, done: Done | None = None
    ) -> list[Trials]:
        """Quick fits share their trial's test points; a long one is an item of its own."""
        done = {} if done is None else done
        names = {(trial, size): f"{size}/{trial}" for size in sizes for trial in range(count)}
        known = {place: Trial(**done[name]) for place, name in names.items() if name in done}
        first = known.get((0, max(sizes)))
        if first and first.has_polynomial:  # the curve gives that fit, which is too large to store
            del known[0, max(sizes)]
        is_long = self.learner.seconds(max(sizes), self.problem.dimension, 0) > _LONG_FIT_SECONDS
        items = []
        for trial in range(count):
            missing = [size for size in sizes if (trial, size) not in known]
            items += [(trial, [size]) for size in missing] if is_long else [(trial, missing)]
        items = [(trial, group) for trial, group in items if group]
        for (trial, group), results in zip(
            items, map(lambda item: self.trial(*item), items), strict=True
        ):
            for size, result in zip(group, results, strict=True):
                known[trial, size] = result
                done[names[trial, size]] = result.as_plain_data()
        return [
            Trials(
                size,
                self.problem.held_out(size, self.test_samples),
                [known[trial, size] for trial in range(count)],
            )
            for size in sizes
        ]

    @cached_property
    def sampler(self) -> OptimalSampler | None:
        """For a predictor that grows like a polynomial, whose squared loss lies in the tails."""
        problem, growth = self.problem, self.learner.growth or 0
        if problem.is_classifier or problem.rows is not None or problem.labels.place:
            return None
        is_stable = 0 < growth <= _MOST_TILTED_DEGREE
        return OptimalSampler.of(problem.law_of_x, growth) if is_stable else None

    def trial(self, trial: int, sizes: Sequence[int]) -> list[Trial]:
        try:
            return self._trial(trial, sizes)
        except ValueError as error:
            if max(sizes) >= self.few or isinstance(error, NotFinite):
                raise
            return [Trial(rejection=str(error)) for _ in sizes]

    @np.errstate(over="ignore", invalid="ignore")  # such a row says so itself
    def _trial(self, trial: int, sizes: Sequence[int]) -> list[Trial]:
        results, by_test_size = [Trial() for _ in sizes], defaultdict(list)
        for size, result in zip(sizes, results, strict=True):
            predictor = self._train(trial, size, result)
            if predictor is not None:
                tested = self.problem.held_out(size, self.test_samples)
                by_test_size[tested].append((result, predictor))
        for tested, trained in by_test_size.items():
            totals = np.zeros(len(trained))
            for examples in self.problem.test(trial, tested, self.sampler):
                seen = [float(examples.means.var(ddof=1))] if len(examples.means) > 1 else []
                for index, (result, predictor) in enumerate(trained):
                    losses = self.problem.losses(predictor(examples.points), examples)
                    totals[index] += losses.sum()
                    result.largest_loss = max(result.largest_loss, float(losses.max()))
                    result.variances_seen += seen
            for (result, _), total in zip(trained, totals, strict=True):
                result.risk = float(total) / tested
        return results

    def _train(self, trial: int, size: int, result: Trial) -> Predictor | None:
        examples, rng = self.problem.training(trial, size), self.problem.learner_rng(trial, size)
        learner = self.learner.knowing(examples.copies or Copies.none(size))
        predictor: Any = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            try:
                predictor = learner.train(examples.points, examples.labels, rng)
            except Rejected as rejection:
                result.rejection = str(rejection)
            law = self.problem.labels.random
            if law and law.has_null:
                result.detected = _detects_signal(learner, examples, rng)
        for each in caught:
            if issubclass(each.category, ConvergenceWarning):
                result.converged = False
            else:
                warnings.showwarning(each.message, each.category, each.filename, each.lineno)
        regression = getattr(predictor, "regression", None)
        result.penalty = getattr(regression, "penalty", None)
        gap = getattr(regression, "gap", None)
        if gap is not None:
            result.gap = gap / size
        if (
            not trial
            and hasattr(predictor, "as_polynomial")
            and predictor.terms <= _MOST_KEPT_TERMS
        ):
            result.polynomial, result.has_polynomial = predictor.as_polynomial(), True
        return predictor


def _detects_signal(learner: BaseLearner, examples: Examples, rng: np.random.Generator) -> bool:
    """A test at level 5%: does a fit to one half of the sample correlate with the other half?

    Under the null the labels are symmetric and independent of x, so Σ h·y / √Σ(h·y)² is nearly
    standard normal whatever h is. Clipping h keeps a few far points from drowning the rest.
    """
    half = len(examples.labels) // 2
    if not half:
        return False
    try:
        predictor = learner.train(examples.points[:half], examples.labels[:half], rng)
    except Rejected:
        return False
    products = np.clip(predictor(examples.points[half:]), -1, 1) * examples.labels[half:]
    return bool(products.sum() > _Z_OF_FIVE_PERCENT * sqrt(products @ products))
