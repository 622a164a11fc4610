"""The small tables that come with scikit-learn, as measures."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from harness.measures import Dataset, Empirical
from harness.measures.placement import Placed
from harness.parameters import Floats


@cache
def _load(table: str) -> Any:
    from sklearn import datasets

    return getattr(datasets, f"load_{table}")()


class Bundled(Dataset):
    """The rows of a table that comes with scikit-learn. Its labels are the column `target`.

    >>> Bundled("wine").dimension
    13
    """

    table: Literal["breast_cancer", "diabetes", "digits", "iris", "wine"]

    def coordinate_names(self, label: str | None = None) -> Sequence[str]:
        return [str(name) for name in _load(self.table).feature_names]

    def loaded(self, label: str | None = None) -> Empirical:
        placement = {name: getattr(self, name) for name in Placed.model_fields}
        return Empirical(_load(self.table).data, names=self.coordinate_names(), **placement)

    def labels(self, name: str) -> Floats:
        if name != "target":
            raise ValueError(f"the labels of {self.table} are the column target, not {name}")
        return _load(self.table).target.astype(float)
