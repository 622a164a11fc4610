"""The paper's learners, with scikit-learn's interface, and the L1 regression under them."""

from harness.learning.base import Learner, Rejected
from harness.learning.classifiers import L1, Boosted, Projected, Testable
from harness.learning.l1 import L1Fit, l1_regression
from harness.learning.regressors import LeastSquares, Truncated

__all__ = [
    "L1",
    "Boosted",
    "L1Fit",
    "Learner",
    "LeastSquares",
    "Projected",
    "Rejected",
    "Testable",
    "Truncated",
    "l1_regression",
]
