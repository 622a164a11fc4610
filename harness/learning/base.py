"""What every learner provides: scikit-learn's interface, around two methods of its own."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from numpy.typing import ArrayLike
from pydantic import ConfigDict, PrivateAttr

from harness.learning.arrays import as_features, as_labels, one_per_row
from harness.learning.features import check_design
from harness.numerics.arrays import check_unmasked
from harness.parameters import Floats, Parameters

MAX_DEGREE = 1000

Predictor = Callable[[Floats], Floats]
"""From points, n by d, to n values. A classifier answers +1 where the value is positive."""


class Rejected(ValueError):
    """A testable learner found that the sample does not meet its assumption."""


class NotFitted(ValueError, AttributeError):
    pass


class Learner(Parameters):
    """A subclass needs only `train`, and `is_classifier = True` if it learns ±1 labels."""

    model_config = ConfigDict(frozen=False, validate_assignment=True)

    degree: Annotated[int, pydantic.Field(ge=0, le=MAX_DEGREE)] = 3

    is_classifier: ClassVar[bool] = False
    is_bounded: ClassVar[bool] = False
    """True for a regressor whose predictions are bounded, so that its risk needs no moment of x."""
    may_reject: ClassVar[bool] = False

    _outcome: Predictor | Rejected | None = PrivateAttr(None)
    _classes: Any = PrivateAttr(None)
    _dimension: int = PrivateAttr(0)
    _names: tuple[Any, ...] = PrivateAttr(())

    def __init__(self, *positional: Any, **named: Any) -> None:
        """The one positional argument is the degree, whatever parameters a subclass adds."""
        if len(positional) > 1:
            raise TypeError(f"{type(self).__name__} takes only the degree by position")
        super().__init__(**dict(zip(["degree"], positional, strict=False)), **named)

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        """Learn from checked arrays, or raise `Rejected`. A classifier's labels are ±1."""
        raise NotImplementedError(f"{type(self).__name__} must define train()")

    def check(self, samples: int, dimension: int) -> None:
        """Raise `ValueError` if a sample of this size cannot be taken on."""
        check_design(samples, dimension, self.degree)

    def guarantee(self, samples: int, dimension: int, opt: float, residual: float) -> float | None:
        """A bound on one run's risk, from a concept's smoothed risk and its smoothed residual."""
        return None

    def fit(self, X: ArrayLike, y: ArrayLike, seed: int = 0) -> Self:
        """Learn from the rows of X. A classifier takes any one or two distinct labels.

        `seed` fixes the learner's own random choices: its splits and its projection.
        """
        points = as_features(X)
        self.check(*points.shape)
        classes, labels = (
            _signs(y, len(points)) if self.is_classifier else (None, as_labels(y, len(points)))
        )
        try:
            self._outcome = self.train(points, labels, np.random.default_rng(seed))
        except Rejected as rejection:
            self._outcome = rejection
        self._classes, self._dimension, self._names = classes, points.shape[1], _column_names(X)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The predictor's values. A classifier's are positive for the later of `classes_`."""
        predictor, points = self.predictor_, as_features(X)
        if points.shape[1] != self._dimension:
            raise ValueError(
                f"X has {points.shape[1]} columns, but the learner was fitted on {self._dimension}"
            )
        for name, fitted in zip(_column_names(X), self._names, strict=False):
            if name != fitted:
                raise ValueError(
                    f"X has the column {name!r} where the learner was fitted on {fitted!r}; "
                    "pass the same columns in the same order"
                )
        return predictor(points)

    def predict(self, X: ArrayLike) -> Any:
        values = self.decision_function(X)
        return self._classes[np.where(values > 0, -1, 0)] if self.is_classifier else values

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """A classifier's accuracy, or a regressor's R²."""
        predicted = self.predict(X)
        if self.is_classifier:
            return float(np.mean(predicted == _class_labels(y, len(predicted))))
        labels = as_labels(y, len(predicted))
        loss = np.mean((labels - predicted) ** 2)
        return float(1 - loss / labels.var() if np.ptp(labels) else np.allclose(predicted, labels))

    @property
    def predictor_(self) -> Any:
        """What `train` returned. It raises `Rejected` if the sample was."""
        if isinstance(outcome := self._fitted(), Rejected):
            raise Rejected(*outcome.args)
        return outcome

    @property
    def accepted_(self) -> bool:
        return not isinstance(self._fitted(), Rejected)

    @property
    def classes_(self) -> Any:
        self._fitted()
        if not self.is_classifier:
            raise AttributeError("a regressor has no classes")
        return self._classes

    @property
    def n_features_in_(self) -> int:
        self._fitted()
        return self._dimension

    @property
    def feature_names_in_(self) -> Any:
        self._fitted()
        if not self._names:
            raise AttributeError("the learner was fitted on columns that have no names")
        return np.array(self._names, dtype=object)

    def _fitted(self) -> Predictor | Rejected:
        if self._outcome is None:
            raise NotFitted(f"this {type(self).__name__} is not fitted; call fit(X, y) first")
        return self._outcome

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self)

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return self._outcome is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # type: ignore[import-untyped, import-not-found, unused-ignore]

        tags = utils.Tags(None, utils.TargetTags(required=True))
        if self.is_classifier:
            tags.estimator_type = "classifier"
            tags.classifier_tags = utils.ClassifierTags(multi_class=False)
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", utils.RegressorTags()
        return tags


def _column_names(X: ArrayLike) -> tuple[Any, ...]:
    """Those of a data frame."""
    return tuple(getattr(X, "columns", ()))


def _class_labels(y: ArrayLike, count: int) -> np.ndarray:
    check_unmasked(y, "y")
    labels = one_per_row(np.asarray(y), count)
    if labels.dtype.kind in "fc":
        as_labels(labels, count)
    elif labels.dtype.kind not in "biu":
        from pandas import isna

        # As objects, since numpy turns a NaN among strings into the text "nan".
        if (missing := isna(np.asarray(y, dtype=object)).ravel()).any():
            raise ValueError(f"y[{missing.argmax()}] is missing")
    return labels


def _signs(y: ArrayLike, count: int) -> tuple[Any, Floats]:
    """The classes, and +1 for each label of the later one and -1 for the other."""
    labels = _class_labels(y, count)
    try:
        classes = np.unique(labels)
    except TypeError:
        raise ValueError("y mixes kinds of labels, such as text and numbers") from None
    if len(classes) > 2:
        raise ValueError(
            f"a classifier takes two classes, but y has {len(classes):,} distinct values; "
            "for real labels use least_squares or truncated"
        )
    return classes, np.where(labels == classes[-1], 1.0, -1.0)


def splits(
    count: int, runs: int, validation: float, rng: np.random.Generator
) -> tuple[list[Any], Any]:
    """Disjoint rows for each run, and the rest for validation. A tiny sample gets fewer runs."""
    order = rng.permutation(count)
    held = min(max(round(validation * count), 1), count - 1) if runs > 1 else 0
    return np.array_split(order[held:], min(runs, count - held)), order[:held]
