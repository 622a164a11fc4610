"""Cells of the learning task, run in this process."""

import pytest

from harness import functions, learning, measures
from harness.tasks.learning import Learning

DEFAULTS = {
    "measure": measures.Gaussian(),
    "function": functions.Sign(),
    "learner": learning.L1(),
    "degree": 1,
    "samples": (100,),
    "noise": 0.1,
    "noise_kind": "random",
    "sigma": 1.0,
    "trials": 3,
    "test_samples": 5000,
    "epsilon": 0.05,
    "seed": 0,
}


@pytest.fixture(scope="session")
def curve():
    """The rows of one checked cell."""

    def rows(**keys):
        task = Learning(**DEFAULTS | keys)
        task.check()
        return list(task.run())

    return rows
