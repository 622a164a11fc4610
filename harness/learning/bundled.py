"""The small tables that come with scikit-learn, as measures."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from harness.measures.atoms import Empirical, Rows
from harness.parameters import Floats


@cache
def _load(table: str) -> Any:
    from sklearn import datasets

    return getattr(datasets, f"load_{table}")()


class Bundled(Rows):
    """The rows of a table that comes with scikit-learn. Its labels are the column `target`.

    >>> Bundled("wine").dimension
    13
    """

    table: Literal["breast_cancer", "diabetes", "digits", "iris", "wine"]

    @property
    def needs_file(self) -> bool:
        return True

    def standard_rows(self) -> Floats:
        return _load(self.table).data

    def coordinate_names(self, label: str | None = None) -> Sequence[str]:
        return [str(name) for name in _load(self.table).feature_names]

    def loaded(self, label: str | None = None) -> Empirical:
        names = self.coordinate_names()
        return Empirical(self.rows(), dim=self.dim, names=names)

    def labels(self, name: str) -> Floats:
        if name != "target":
            raise ValueError(f"the labels of {self.table} are the column target, not {name}")
        return _load(self.table).target.astype(float)
