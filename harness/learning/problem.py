"""A learning problem: where the points come from, and how they get their labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from harness.functions import Column, Field, Function, Target
from harness.functions.base import Labels
from harness.functions.target import source_for
from harness.learning.arrays import are_classes, as_labels, check_entries, class_codes
from harness.learning.steps import Steps
from harness.measures import Measure, Source
from harness.numerics.arrays import check_unmasked
from harness.numerics.copies import Copies, count_repeats
from harness.parameters import Floats, Integers
from harness.quadrature.sampling import OptimalSampler

NoiseKind = Literal["random", "near", "far"]

_PILOT_POINTS, _PILOT_ENTRIES, _CHUNK_ENTRIES = 2**18, 2**25, 2**22
_TIE = 1e-13
_TRAINING, _TEST, _SPLIT, _PILOT, _CUT, _LEARNER = range(6)
_STEP_RANGE = 1e-3, 1e3
"""In ranges of the sample, how far from it f is looked at."""


@dataclass(frozen=True)
class Examples:
    points: Floats
    labels: Floats
    means: Floats
    """With `variances`, the law of each label given its point, so that a loss needs no draw."""
    variances: Floats | float
    planted: Floats
    """The planted function, before noise."""
    weights: Floats | float = 1.0
    """Of the squared errors, where the points are tilted."""
    copies: Copies | None = None
    """Among a table's rows. Points that are drawn have none."""

    def losses(self, predictions: Floats, is_classifier: bool) -> Floats:
        """The 0-1 loss of predictions in [-1, 1], taken as mean signs, or the squared loss."""
        if is_classifier:
            return (1 - predictions * self.means) / 2
        return self.weights * (predictions - self.means) ** 2 + self.variances


@dataclass(frozen=True)
class LearningProblem:
    """All its draws depend on `seed`, the trial and the sample's size, and never on the learner."""

    measure: Measure
    target: Target
    is_classifier: bool
    noise: float = 0.0
    noise_kind: NoiseKind = "random"
    seed: int = 0
    given_labels: Any = None
    """Of the measure's rows, in place of a file's column."""
    takes_many: bool = False
    """Whether the classifier takes more than two classes."""

    @cached_property
    def source(self) -> Source:
        return source_for(self.measure, self.target)

    @property
    def law_of_x(self) -> Measure:
        return self.source.measure

    @property
    def is_column(self) -> bool:
        return isinstance(self.target, Column)

    @property
    def function(self) -> Function:
        if not isinstance(self.target, Function):
            raise ValueError(
                f"{type(self.target).__name__} names no function that could be planted"
            )
        return self.target

    @cached_property
    def dimension(self) -> int:
        return self.law_of_x.dimension

    @cached_property
    def rows(self) -> Floats | None:
        """A file's points, which are split into training and held-out rows and never redrawn."""
        masses = self.law_of_x.point_masses()
        return masses.points if masses and masses.are_rows else None

    @cached_property
    def copies(self) -> Copies | None:
        """Among the rows, if there are rows."""
        return None if self.rows is None else Copies.of(self.rows, self._row_labels)

    @property
    def redundancy(self) -> float:
        """How many rows are worth one independent point."""
        return self.copies.redundancy if self.copies else 1.0

    @property
    def _row_labels(self) -> Floats | None:
        return self.column if self.is_column else None

    def describe_copies(self) -> str:
        consequence = "each split keeps them on one side, and the interval counts them once"
        return self.copies.describe(consequence) if self.copies else ""

    def describe_equal_rows(self) -> str:
        """How they are treated, as a sentence; empty if there are none."""
        copies = self.describe_copies()
        if copies:
            return f"{copies}."
        ties = 0 if self.rows is None else count_repeats(self.rows, self._row_labels)
        if not ties:
            return ""
        return f"Chance explains the table's ties ({ties:,}), so its rows count as independent."

    @cached_property
    def field(self) -> Field:
        return self.function.field_under(self.source, self.seed)

    @cached_property
    def labels(self) -> Labels:
        if self.is_column:
            return Labels()
        return self.function.labels(self.law_of_x, self.seed)

    @property
    def concept(self) -> Field:
        """The planted function: f itself, unless the labels hide another."""
        return self.labels.hidden or self.field

    def planted(self, values: Floats) -> Floats:
        """The mean answers of the planted classifier, where `concept` has these values."""
        return np.clip(values, -1, 1) if self.labels.hidden else signs_of(values)

    @cached_property
    def _stored(self) -> tuple[Any, bool]:
        """A column's values, and whether they stand for words."""
        if self.given_labels is not None:
            check_unmasked(self.given_labels, "y")
            return self.given_labels, False
        values, words = self.source.classes()
        return values, words is not None

    @cached_property
    def has_classes(self) -> bool:
        """Whether a learner that can do either should classify."""
        if self.is_column:
            return self._stored[1] or are_classes(np.ravel(self._stored[0]))
        return self.is_concept

    @cached_property
    def column(self) -> Floats:
        """A classifier's labels are ±1, or 0, …, K - 1 for K > 2 classes."""
        name, (values, _) = self.source.label, self._stored
        if self.rows is None:
            raise ValueError("labels need a table's own rows, with measure.dim left out")
        if self.is_classifier:
            return class_codes(values, len(self.rows), self.takes_many, f"column {name}")[1]
        is_given = self.given_labels is not None
        return as_labels(values if is_given else self.source.labels(), len(self.rows))

    @cached_property
    def classes(self) -> int:
        return max(int(self.column.max()) + 1, 2) if self.is_column and self.is_classifier else 2

    def losses(self, values: Floats, examples: Examples) -> Floats:
        """Of a predictor with these values, averaged over the labels' noise."""
        if self.classes > 2:
            wrong = 1 - self.noise / (self.classes - 1)
            return np.where(values == examples.planted, self.noise, wrong)
        predictions = signs_of(values) if self.is_classifier else values
        return examples.losses(predictions, self.is_classifier)

    @cached_property
    def is_concept(self) -> bool:
        """Whether the function's own values are ±1: at the measure's points, and far around them.

        So x₁·x₂ is a real function even on the cube {±1}², where it has no other values.
        """
        if self.is_column:
            return bool(np.all(np.abs(self.column) == 1))
        if self.labels.are_signs:
            return True
        count, rng = int(np.clip(_CHUNK_ENTRIES // self.dimension, 8, 2048)), self.rng(_PILOT)
        with np.errstate(all="ignore"):
            drawn = self.law_of_x.sample(count, rng)
            spread = np.where(np.ptp(drawn, axis=0) > 0, np.ptp(drawn, axis=0), 1.0)
            steps = np.geomspace(*_STEP_RANGE, count)[:, None] * rng.standard_normal(drawn.shape)
            values = self.field.evaluate(drawn + spread * steps)
        return set(values[~np.isnan(values)]) == {-1, 1}  # NaN is outside f's domain

    @property
    def is_binary(self) -> bool:
        """Whether the labels are ±1. A classifier learns the sign of a real function."""
        return self.is_classifier or self.is_concept

    def check(self) -> None:
        _ = self.column if self.is_column else (self.field, self.labels)
        if self.is_binary and self.noise > 1:
            raise ValueError(f"noise is the flip rate of ±1 labels, so it cannot be {self.noise:g}")
        if self.noise_kind != "random" and self.noise and (self.is_column or not self.is_binary):
            raise ValueError(
                f"noise_kind={self.noise_kind} needs the boundary of a planted ±1 function, and "
                "these labels have none; use noise_kind=random"
            )

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))

    def learner_rng(self, trial: int, samples: int) -> np.random.Generator:
        return self.rng(_LEARNER, trial, samples)

    def training(self, trial: int, samples: int) -> Examples:
        rng = self.rng(_TRAINING, trial, samples)
        if self.rows is None:
            check_entries(samples, self.dimension, "the sample")
            return self._examples(self.law_of_x.sample(samples, rng), rng)
        assert self.copies is not None
        order = self._shuffled(trial)
        chosen, tested = order[:samples], order[-self.held_out(samples, len(order)) :]
        # Where the two ends of the order meet, they may share one row's copies.
        chosen = chosen[self.copies.origins[chosen] != self.copies.origins[tested[0]]]
        return replace(self._of_rows(chosen, rng), copies=self.copies[chosen])

    def held_out(self, samples: int, most: int) -> int:
        """The number of test points. Of a file, a quarter of the rows at most."""
        if self.rows is None:
            return most
        return min(len(self.rows) - samples, max(len(self.rows) // 4, 1), most)

    def test(
        self, trial: int, count: int, tilt: OptimalSampler | None = None
    ) -> Iterator[Examples]:
        """Points that no training set of this trial has, a few at a time."""
        rng = self.rng(_TEST, trial)
        if self.rows is None:
            return self._tilted(count, rng, tilt) if tilt else self._fresh(count, rng)
        return iter([self._of_rows(self._shuffled(trial)[-count:], rng)])

    def pilot(self) -> Iterator[Examples]:
        """A large sample of its own, for the facts that have no closed form."""
        rng = self.rng(_PILOT, 0)
        if self.rows is None:
            return self._fresh(self._pilot_size, rng)
        return iter([self._of_rows(np.arange(len(self.rows)), rng)])

    @property
    def _pilot_size(self) -> int:
        return int(np.clip(_PILOT_ENTRIES // self.dimension, 2**12, _PILOT_POINTS))

    def _shuffled(self, trial: int) -> Integers:
        assert self.copies is not None
        return self.copies.shuffled(self.rng(_SPLIT, trial))

    def _chunks(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        size = max(_CHUNK_ENTRIES // self.dimension, 1)
        for start in range(0, count, size):
            yield self.law_of_x.sample(min(size, count - start), rng)

    def _fresh(self, count: int, rng: np.random.Generator) -> Iterator[Examples]:
        # Labels have a stream of their own, so that the noise changes no point.
        [for_labels] = rng.spawn(1)
        return (self._examples(points, for_labels) for points in self._chunks(count, rng))

    def _tilted(
        self, count: int, rng: np.random.Generator, tilt: OptimalSampler
    ) -> Iterator[Examples]:
        """Half of the points come from K·μ, where the orthonormal polynomials are large.

        With the weights 2/(1 + K) the mean loss is unbiased, and the weighted square of any
        polynomial is bounded.
        """
        for points in self._chunks(count, rng):
            plain = (len(points) + int(rng.integers(2))) // 2
            points[plain:] = tilt.moved(points[plain:], rng)
            some = self._examples(points, rng)
            # The labels' own variance is bounded, so the plain points give it with no weights.
            variances = np.resize(np.ravel(some.variances)[: plain or 1], len(points))
            yield replace(some, variances=variances, weights=2 / (1 + tilt.christoffel(points)))

    def _of_rows(self, chosen: Integers, rng: np.random.Generator) -> Examples:
        assert self.rows is not None
        if self.is_column:
            return self._with_noise(
                self.rows[chosen], self.column[chosen], self.column[chosen], rng
            )
        return self._examples(self.rows[chosen], rng)

    def _placed(self, points: Floats) -> Floats:
        return self.labels.place(points) if self.labels.place else points

    def _examples(self, drawn: Floats, rng: np.random.Generator) -> Examples:
        points = self._placed(drawn)
        with np.errstate(all="ignore"):
            values = self.field.evaluate(points)
        if np.any(np.isnan(values) if self.is_binary else ~np.isfinite(values)):
            raise NotFinite("f is not a finite number at some of the sampled points")
        law = self.labels.random
        if self.labels.hidden:
            return self._flipped(points, self.labels.hidden.evaluate(points), values, rng)
        if law is None:
            return self._with_noise(points, values, values, rng)
        clean = law.draw(points, rng)
        if self.is_classifier:
            return self._with_noise(points, values, clean, rng)
        labels = clean + self.noise * rng.standard_normal(len(points))
        return Examples(points, labels, values, law.variance(points) + self.noise**2, values)

    def _with_noise(
        self, points: Floats, planted: Floats, clean: Floats, rng: np.random.Generator
    ) -> Examples:
        if not self.is_binary:
            labels = clean + self.noise * rng.standard_normal(len(points))
            return Examples(points, labels, clean, self.noise**2, planted)
        if self.classes > 2:  # a flip moves a label to any other class
            steps = rng.integers(1, self.classes, len(points))
            labels = (clean + steps * (rng.random(len(points)) < self.noise)) % self.classes
            return Examples(points, labels, clean, 0.0, planted)
        return self._flipped(points, planted, signs_of(clean), rng)

    def _flipped(
        self, points: Floats, planted: Floats, clean: Floats, rng: np.random.Generator
    ) -> Examples:
        """Labels ±1, whose means before the noise are `clean`."""
        rates = self.noise if self.is_noise_uniform else self.flip_rates(self._margins(points))
        signs, means = signs_of(clean), clean * (1 - 2 * rates)
        against = rates + (1 - np.abs(clean)) * (0.5 - rates)
        labels = np.where(rng.random(len(points)) < against, -signs, signs)
        return Examples(points, labels, means, 1 - means**2, self.planted(planted))

    @property
    def is_noise_uniform(self) -> bool:
        return self.noise_kind == "random" or self.noise in (0, 1)

    def flip_rates(self, margins: Floats) -> Floats:
        """`near` flips every label in the share `noise` of the mass with the least margins."""
        if self.is_noise_uniform:
            return np.full(len(margins), self.noise)
        (cut, rate_at_cut), ranks = self.cut, self._ranks(margins)
        return np.where(np.abs(ranks - cut) <= _TIE * abs(cut), rate_at_cut, ranks < cut)

    def _ranks(self, margins: Floats) -> Floats:
        return margins if self.noise_kind == "near" else -margins

    def _margins(self, points: Floats) -> Floats:
        """The distance to the boundary, where the function states one, and otherwise |f|."""
        concept = self.concept
        if self._steps and concept.ridge:
            return self._steps.distances(points @ concept.ridge[1])
        if self.labels.distances:
            return self.labels.distances(points)
        if not (self.is_concept and concept.switches):
            return np.abs(concept.evaluate(points))
        return np.abs([switch(points) for switch in concept.switches]).min(axis=0)

    @cached_property
    def _steps(self) -> Steps | None:
        return self.steps(reach=0.0)

    def steps(self, reach: float) -> Steps | None:
        """The concept's sign along its one direction, if it has one and changes only so often."""
        if self.is_column or not self.concept.ridge:
            return None
        profile, direction = self.concept.ridge
        survey = np.concatenate([points @ direction for points in self._survey()])
        return Steps.of(profile, survey, reach)

    def _survey(self) -> Iterator[Floats]:
        if self.rows is not None:
            return iter([self._placed(self.rows)])
        return map(self._placed, self._chunks(self._pilot_size, self.rng(_CUT)))

    @cached_property
    def cut(self) -> tuple[float, float]:
        """The rank below which labels flip, and the rate on it, which matters where ranks tie."""
        ranks = self._ranks(np.concatenate([self._margins(points) for points in self._survey()]))
        cut = float(np.quantile(ranks, self.noise, method="inverted_cdf"))
        tied = np.abs(ranks - cut) <= _TIE * abs(cut)
        return cut, float((self.noise - np.mean((ranks < cut) & ~tied)) / np.mean(tied))


class NotFinite(ValueError):
    pass


def signs_of(values: Floats) -> Floats:
    return np.where(values > 0, 1.0, -1.0)
