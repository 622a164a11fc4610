"""Learners with scikit-learn's interface, and the experiment that measures them."""

from harness.learning.base import EXPECTED_FAILED_CHECKS, BaseLearner, Learner, Rejected
from harness.learning.bundled import Bundled
from harness.learning.curve import LearningCurve
from harness.learning.experiment import learning_curve
from harness.learning.l1 import L1Fit, l1_regression
from harness.learning.learners.classifiers import L1, Boosted, Projected, Testable
from harness.learning.learners.estimators import MLP, Estimator, Forest, Kernel, Logistic
from harness.learning.learners.polynomial import PolynomialLearner
from harness.learning.learners.regressors import LeastSquares, Truncated
from harness.learning.learners.sparse import Sparse
from harness.learning.search import fit_exponent

__all__ = [
    "EXPECTED_FAILED_CHECKS",
    "L1",
    "MLP",
    "BaseLearner",
    "Boosted",
    "Bundled",
    "Estimator",
    "Forest",
    "Kernel",
    "L1Fit",
    "Learner",
    "LearningCurve",
    "LeastSquares",
    "Logistic",
    "PolynomialLearner",
    "Projected",
    "Rejected",
    "Sparse",
    "Testable",
    "Truncated",
    "fit_exponent",
    "l1_regression",
    "learning_curve",
]
