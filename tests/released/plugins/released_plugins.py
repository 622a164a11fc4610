"""Plug-ins as the manual of commit 342e534 had them written."""

import numpy as np
from pydantic import PositiveFloat

from harness.approximation import discretise
from harness.functions import Function
from harness.learning.base import Learner
from harness.measures import Continuous, Measure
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
