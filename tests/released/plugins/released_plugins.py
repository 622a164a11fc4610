"""Plug-ins as the manuals of commits 342e534 and b1fc0ae had them written."""

import json
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from harness.approximation import discretise
from harness.functions import Function
from harness.learning.base import Learner
from harness.measures import (
    Component,
    Continuous,
    DensityPart,
    Empirical,
    Laplace,
    LinearImage,
    Measure,
)
from harness.sweep.protocol import Task


class Gumbel(Continuous):
    """The law of a maximum."""

    def log_density(self, z):
        return -z - np.exp(-z)


class Mish(Function):
    """x·tanh(softplus(beta·x))."""

    beta: PositiveFloat = 1.0

    def __call__(self, x):
        return x * np.tanh(np.logaddexp(0, self.beta * x))

    def ball(self, x):
        return x * (x * self.beta).exp().log1p().tanh()


class Shrunk(Learner):
    """Least squares on the line, times a factor."""

    factor: PositiveFloat = 1.0

    def train(self, points, labels, rng):
        fit = np.polynomial.Polynomial.fit(points[:, 0], labels, self.degree)
        return lambda fresh: self.factor * fit(fresh[:, 0])


class Kurtosis(Task):
    """A measure's kurtosis, with a relative error from two quadratures."""

    measure: Measure

    table = scalars = ("kurtosis", "kurtosis_error")

    def run(self):
        if self.measure.moment_limit <= 4:
            yield {"status": "undefined", "message": "the fourth moment is infinite"}
            return
        fine, coarse = (self._on(*discretise(self.measure, 2, fine)) for fine in (True, False))
        yield {"kurtosis": fine, "kurtosis_error": abs(coarse / fine - 1) + 1e-12}

    @staticmethod
    def _on(x, log_weights):
        weights = np.exp(log_weights)
        centred = x - weights @ x
        return (weights @ centred**4) / (weights @ centred**2) ** 2


class Triangle(Measure):
    """A law on the line from `decompose` and `draw` alone: the density 2z on [0, 1]."""

    def decompose(self):
        return [Component((DensityPart(log_density=np.log, ends=(0.0, 1.0), centre=0.5),))]

    def draw(self, rng, count):
        return np.sqrt(rng.random(count))


class Walk(Measure):
    """The first dim positions of a random walk with Laplace steps."""

    is_product = property(lambda self: False)

    def sample(self, count, rng=None):
        return self.loc + self.scale * Laplace(dim=self.dim).sample(count, rng).cumsum(axis=1)

    def linear_image(self):
        steps = Laplace(dim=self.dim, unit_variance=True)
        matrix = self.scale * np.sqrt(2) * np.tri(self.dim)
        return LinearImage(steps, matrix, np.full(self.dim, self.loc))


class Pairs(Measure):
    """A file of a kind of its own: JSON with the lists x and y."""

    path: Path

    needs_file = property(lambda self: True)

    def labels(self, name):
        return np.array(json.loads(self.path.read_text())[name], dtype=float)

    def loaded(self, label=None):
        return Empirical(self.labels("x"), loc=self.loc, scale=self.scale)


class Variance(Task):
    """The variance of a law on the line, from the moments that it states of Z."""

    measure: Measure

    table = scalars = ("variance",)

    def run(self):
        _, mean, square = map(float, self.measure.moments(3))
        yield {"variance": self.measure.scale**2 * (square - mean**2)}
