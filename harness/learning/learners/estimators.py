"""scikit-learn's estimators as learners: any one of them, and four baselines."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, field_validator
from sklearn.base import clone, is_classifier, is_regressor

from harness.learning.base import BaseLearner, Degree, Predictor
from harness.measures import Measure
from harness.parameters import Floats


class _Wrapper(BaseLearner):
    is_multiclass = True

    def build(self) -> Any:
        """A scikit-learn estimator that has not been fitted."""
        raise NotImplementedError

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        estimator = self.build()
        if self.is_classifier and not np.ptp(labels):  # most classifiers refuse a single class
            from sklearn.dummy import DummyClassifier

            estimator = DummyClassifier()
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: int(rng.integers(2**32))})
        _seed_within(estimator, rng)
        estimator.fit(points, labels.astype(int) if self.is_classifier else labels)
        return _Predictions(estimator)


def _seed_within(part: Any, rng: np.random.Generator) -> None:
    """Seed what `set_params` cannot reach: a splitter, or an estimator in a search's grid."""
    if isinstance(part, type):
        return
    # A splitter that does not shuffle refuses a seed.
    is_idle = hasattr(part, "split") and not getattr(part, "shuffle", True)
    if getattr(part, "random_state", 0) is None and not is_idle:
        part.random_state = int(rng.integers(2**32))
    if hasattr(part, "get_params"):
        part = part.get_params(deep=False)
    if isinstance(part, dict):
        part = [*part.values()]
    for inner in part if isinstance(part, list | tuple) else ():
        _seed_within(inner, rng)


class _Predictions:
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(self.estimator.predict(points), dtype=float).reshape(len(points))


class Estimator(_Wrapper):
    """Any scikit-learn classifier or regressor. Each `random_state` left open gets the fit's seed.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> Estimator(estimator=DecisionTreeClassifier()).fit([0, 1, 2], list("abc")).predict([1])
    array(['b'], dtype='<U1')
    """

    estimator: Any

    @field_validator("estimator")
    @classmethod
    def _check_estimator(cls, estimator: Any) -> Any:
        has_tags = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not (has_tags and (is_classifier(estimator) or is_regressor(estimator))):
            raise ValueError(
                f"{estimator!r:.80} is neither a learner nor a scikit-learn classifier or regressor"
            )
        for part in (estimator, *estimator.get_params().values()):
            if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
                part._validate_params()  # what `fit` would do, but before any cell starts
        return estimator

    @property
    def is_classifier(self) -> bool:  # type: ignore[override]
        return is_classifier(self.estimator)

    @property
    def is_multiclass(self) -> bool:  # type: ignore[override]
        tags = self.estimator.__sklearn_tags__().classifier_tags
        return bool(tags and tags.multi_class)

    def build(self) -> Any:
        return clone(self.estimator)


def as_learner(learner: Any) -> BaseLearner:
    if isinstance(learner, BaseLearner):
        return learner
    return Estimator(estimator=Estimator._check_estimator(learner))


def _standardised(estimator: Any) -> Any:
    """With its inputs, and a regressor's labels, scaled to variance 1."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pipeline = make_pipeline(StandardScaler(), estimator)
    if is_classifier(estimator):
        return pipeline
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler(), check_inverse=False)


class Logistic(_Wrapper):
    """Logistic regression on standardised inputs, with the inverse penalty C."""

    C: PositiveFloat = 1.0

    is_classifier = True

    def build(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return _standardised(LogisticRegression(C=self.C, max_iter=1000))

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        return 5e-3 + 1e-7 * samples * dimension


class _EitherLoss(_Wrapper):
    """A classifier or a regressor: with `loss="auto"`, whichever the labels call for."""

    loss: Literal["auto", "0-1", "squared"] = "auto"

    @property
    def is_classifier(self) -> bool:  # type: ignore[override]
        return self.loss == "0-1"

    def adapted(self, has_classes: bool, measure: Measure | None = None) -> Self:
        if self.loss != "auto":
            return self
        return self.model_copy(update={"loss": "0-1" if has_classes else "squared"})


class Kernel(_EitherLoss):
    """A support vector machine on standardised inputs, with an RBF or a polynomial kernel.

    The kernel is exp(-gamma·|z - z'|²) or (1 + gamma·⟨z,z'⟩)^degree, and gamma is 1/d by default.
    """

    kernel: Literal["rbf", "poly", "polynomial"] = "rbf"
    C: PositiveFloat = 1.0
    gamma: PositiveFloat | None = None
    degree: Degree = 3

    @property
    def has_degree(self) -> bool:  # type: ignore[override]
        return self.kernel != "rbf"

    @property
    def growth(self) -> int:
        return self.degree if self.has_degree else 0

    def build(self) -> Any:
        from sklearn.svm import SVC, SVR

        kernel, machine = "poly" if self.has_degree else "rbf", SVC if self.is_classifier else SVR
        gamma = self.gamma or "auto"
        return _standardised(
            machine(kernel=kernel, degree=self.degree, gamma=gamma, coef0=1, C=self.C)
        )

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        return 3e-3 + 1e-9 * (20 + dimension) * samples * (samples + test_samples / 2)


class Forest(_EitherLoss):
    """A random forest."""

    n_estimators: Annotated[int, pydantic.Field(ge=1, le=100_000)] = 100
    max_depth: PositiveInt | None = None
    min_samples_leaf: PositiveInt = 1

    is_bounded = True

    def build(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = RandomForestClassifier if self.is_classifier else RandomForestRegressor
        return forest(
            self.n_estimators, max_depth=self.max_depth, min_samples_leaf=self.min_samples_leaf
        )

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        tried = dimension**0.5 if self.is_classifier else dimension
        return self.n_estimators * (1e-3 + 1e-6 * samples * tried + 1e-7 * test_samples)


class MLP(_EitherLoss):
    """A ReLU network on standardised inputs, fitted by L-BFGS with the weight penalty alpha."""

    hidden_layer_sizes: PositiveInt | tuple[PositiveInt, ...] = 32
    alpha: NonNegativeFloat = 5.0
    max_iter: PositiveInt = 200

    @property
    def growth(self) -> int:
        return 1

    def build(self) -> Any:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        network = MLPClassifier if self.is_classifier else MLPRegressor
        named = {name: value for name, value in self.get_params().items() if name != "loss"}
        return _standardised(network(solver="lbfgs", **named))

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        units = int(np.sum(self.hidden_layer_sizes))
        return self.max_iter * (3e-4 + 2e-10 * samples * units * (50 + dimension))
