"""What every learner provides: a scikit-learn estimator around one method, `train`."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from numpy.typing import ArrayLike
from pydantic import ConfigDict, PrivateAttr
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import ClassifierTags, RegressorTags, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.learning.arrays import are_classes, as_labels, check_entries, class_codes
from harness.measures import Measure
from harness.numerics.arrays import check_unmasked
from harness.numerics.copies import Copies
from harness.parameters import Floats, Parameters

MAX_DEGREE = 1000

Degree = Annotated[int, pydantic.Field(ge=0, le=MAX_DEGREE)]
Predictor = Callable[[Floats], Floats]
"""From points, n by d, to n values. Of two classes, a classifier answers +1 where the value is
positive; of more, the value is the class's number."""

EXPECTED_FAILED_CHECKS = {
    "check_do_not_raise_errors_in_init_or_set_params": "a bad parameter is refused at once",
    "check_fit1d": "n numbers are n points on the line",
    "check_regressors_no_decision_function": "a regressor's is its prediction",
}
"""Where the learners depart from scikit-learn's conventions, as `check_estimator` takes it."""


class Rejected(ValueError):
    """A testable learner found that the sample does not meet its assumption."""


class _SetByFit:
    """An attribute that `fit` may put on the instance, where it then hides this one."""

    def __get__(self, learner: Any, _: type) -> Any:
        if learner is None:
            return self
        check_is_fitted(learner)
        raise AttributeError("this learner's labels have no classes, or its columns no names")


class BaseLearner(Parameters, BaseEstimator):  # type: ignore[misc]
    """A learner with no degree. A subclass needs only `train`, and may state the other facts.

    Annotated class attributes are its parameters.

    >>> class Mean(BaseLearner):
    ...     is_bounded = True
    ...     def train(self, points, labels, rng):
    ...         return lambda fresh: np.full(len(fresh), labels.mean())
    >>> Mean().fit([[0], [1]], [2, 4]).predict([[5]])
    array([3.])
    """

    model_config = ConfigDict(frozen=False, validate_assignment=True)
    by_position = ("degree",)

    is_classifier: ClassVar[bool] = False
    is_multiclass: ClassVar[bool] = False
    """True for a classifier that also takes K > 2 classes, as the labels 0, …, K - 1."""
    is_bounded: ClassVar[bool] = False
    """True for a regressor whose predictions are bounded, so that its risk needs no moment of x."""
    may_reject: ClassVar[bool] = False
    is_plain_l1: ClassVar[bool] = False
    """True if it thresholds the polynomial of least L1 loss, as Algorithm 1 does."""
    has_degree: ClassVar[bool] = False
    """Whether it reads a parameter `degree`, which a sweep then sets."""

    classes_: ClassVar[Any] = _SetByFit()
    n_features_in_: ClassVar[Any] = _SetByFit()
    feature_names_in_: ClassVar[Any] = _SetByFit()
    _outcome: Predictor | Rejected | None = PrivateAttr(None)

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        """Learn from checked arrays, or raise `Rejected`. Two classes are the labels ±1."""
        raise NotImplementedError(f"{type(self).__name__} must define train()")

    def check(self, samples: int, dimension: int) -> None:
        """Raise `ValueError` if a sample of this size cannot be taken on."""
        check_entries(samples, dimension, "the sample")

    def guarantee(self, samples: int, dimension: int, opt: float, residual: float) -> float | None:
        """A bound on one run's risk, from a concept's smoothed risk and its smoothed residual."""
        return None

    @property
    def growth(self) -> int | None:
        """The k for which a regressor's predictions grow like |x|^k, if that is known."""
        return 0 if self.is_bounded else None

    def fitted_features(self, dimension: int) -> int | None:
        """The number of features, if it is plain least squares, whose rare fits are very poor."""
        return None

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        """A rough time for one fit and its test."""
        return 1e-3 + 1e-6 * dimension * (samples + test_samples / 10)

    def adapted(self, has_classes: bool, measure: Measure | None = None) -> Self:
        """The learner for labels that are classes or are real, and for points from this measure."""
        return self

    def knowing(self, copies: Copies) -> Self:
        """The learner for a sample with these copies, which its own splits are to keep together."""
        return self

    def fit(self, X: ArrayLike, y: ArrayLike, seed: int = 0) -> Self:
        """Learn from the rows of X. `seed` fixes the learner's own random choices.

        `copies_` is then the number of rows that are copies of others.
        """
        points = self._points(X, reset=True)
        check_unmasked(y, "y")
        is_column = y is None or np.asarray(y).ndim != 1
        learner, labels = self._with_labels(column_or_1d(y, warn=True) if is_column else y, points)
        learner.check(*points.shape)
        copies = Copies.of(points, labels)
        self.copies_ = copies.count
        try:
            self._outcome = learner.knowing(copies).train(
                points, labels, np.random.default_rng(seed)
            )
        except Rejected as rejection:
            self._outcome = rejection
        return self

    def _with_labels(self, y: Any, points: Floats) -> tuple[Self, Floats]:
        vars(self).pop("classes_", None)  # type: ignore[attr-defined]
        learner = self.adapted(are_classes(np.asarray(y)))
        if not learner.is_classifier:
            return learner, as_labels(y, len(points))
        self.classes_, labels = class_codes(y, len(points), learner.is_multiclass)  # type: ignore[misc]
        return learner, labels

    def _points(self, X: Any, reset: bool = False) -> Floats:
        check_unmasked(X, "X")
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        if len(shape) == 1 and (reset or self.n_features_in_ == 1):
            X = np.reshape(np.asarray(X), (-1, 1))
        elif len(shape) == 2:
            check_entries(shape[0], shape[1], "X")
        return validate_data(self, X, reset=reset, dtype=np.float64)

    def predict(self, X: ArrayLike) -> Any:
        values = self.predictor_(self._points(X))
        classes = vars(self).get("classes_")
        if classes is None:
            return values
        return classes[values.astype(int) if len(classes) > 2 else np.where(values > 0, -1, 0)]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """A classifier's accuracy, or a regressor's R²."""
        check_unmasked(y, "y")
        kind = ClassifierMixin if "classes_" in vars(self) else RegressorMixin
        return float(kind.score(self, X, y))

    @property
    def predictor_(self) -> Any:
        """What `train` returned. It raises `Rejected` if the sample was."""
        check_is_fitted(self)
        if isinstance(self._outcome, Rejected):
            raise Rejected(*self._outcome.args)
        return self._outcome

    @property
    def accepted_(self) -> bool:
        check_is_fitted(self)
        return not isinstance(self._outcome, Rejected)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep)

    # What follows reconciles pydantic's model with scikit-learn's conventions.

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """scikit-learn reads the parameters from the signature of `__init__`."""
        defined = vars(cls).get("__init__")

        def initialise(self: Self, /, *positional: Any, **named: Any) -> None:
            (partial(defined, self) if defined else super(cls, self).__init__)(*positional, **named)

        itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        parameters = [itself, *inspect.signature(cls).parameters.values()]
        initialise.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        cls.__init__ = initialise  # type: ignore[method-assign, assignment]

    def __setattr__(self, name: str, value: Any) -> None:
        if name.endswith("_") or (name[0] == "_" and name not in self.__private_attributes__):
            object.__setattr__(self, name, value)  # scikit-learn's own state, which is no parameter
        else:
            super().__setattr__(name, value)

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def __sklearn_is_fitted__(self) -> bool:
        return self._outcome is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        kinds = {self.adapted(has_classes).is_classifier for has_classes in (False, True)}
        if kinds == {True}:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=self.is_multiclass)
        elif kinds == {False}:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


class Learner(BaseLearner):
    """A learner that is given the sweep's `degree`, whatever it does with it.

    A subclass needs only `train`, and `is_classifier = True` if it learns ±1 labels.
    """

    degree: Degree = 3

    has_degree = True

    def decision_function(self, X: ArrayLike) -> Floats:
        """The predictor's values. A classifier's are positive for the later of `classes_`."""
        return self.predictor_(self._points(X))
