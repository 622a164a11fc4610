"""Two tasks and a learner, with faults that the variable PLANTED_FAULT turns on."""

import os
import time
from collections.abc import Iterator
from decimal import Decimal
from unittest import mock

import numpy as np

from harness import learning
from harness.learning.base import Predictor
from harness.parameters import Floats
from harness.sos.dense import proof
from harness.sweep.protocol import Row
from harness.tasks import certificate, residual

FAULT = os.environ.get("PLANTED_FAULT")


class Residual(residual.Residual):
    def run(self) -> Iterator[Row]:
        started = time.process_time()
        rows = list(super().run())
        if FAULT == "residual" and self.degree == 128:
            wrong = Decimal(rows[64]["residual"]) * (1 + Decimal("1e-8"))
            rows[64] = {**rows[64], "residual": f"{wrong:e}"}
        if FAULT == "slower" and self.degree == 256:
            until = 2 * time.process_time() - started
            while time.process_time() < until:
                pass
        return iter(rows)


class Certificate(certificate.Certificate):
    def run(self) -> Iterator[Row]:
        """With the wrong sign on its margin for rounding, the bound moves by 2e-9 alone."""
        margin = proof._ABOVE * (-1 if FAULT == "certificate" else 1)
        with mock.patch.object(proof, "_ABOVE", margin):
            return iter(list(super().run()))


class L1(learning.L1):
    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:  # type: ignore[override]
        """Flipping 4% of the answers takes a risk of 0.125 to 0.155."""
        predictor = super().train(points, labels, rng)
        if FAULT != "learner":
            return predictor
        return lambda x: np.where(1e6 * x[:, 0] % 1 < 0.04, -1, 1) * predictor(x)
