"""Data in memory."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from harness.measures.base import Measure, Reduction
from harness.measures.line.atoms import Observations
from harness.measures.structure import PointMasses
from harness.numerics.arrays import as_finite
from harness.parameters import Added, Floats


class Empirical(Measure):
    """Equal weights on n numbers, or on the rows of an n by d array or a data frame.

    `flatten` pools the entries of an array of any shape into one variable. Formulas may call the
    columns by their `names`, which a data frame gives. With one column, `dim` makes copies.

    >>> Empirical(np.arange(24).reshape(2, 3, 4), flatten=True)
    Empirical(points=<24 numbers>, flatten=True)
    """

    points: Any
    flatten: Added[bool] = False
    names: Added[tuple[str, ...] | None] = None

    @model_validator(mode="after")
    def _as_rows(self) -> Self:
        rows = as_finite(self.points, "points", copy=True)
        if not rows.size or not (self.flatten or rows.ndim in (1, 2)):
            raise ValueError(
                f"points must be n numbers or an n by d array, not {rows.shape}; "
                "flatten=True pools all entries"
            )
        rows = rows.reshape(-1, 1) if self.flatten else rows.reshape(len(rows), -1)
        rows.flags.writeable = False
        names, columns = self.names, tuple(getattr(self.points, "columns", ()))
        if names is None and not self.flatten and all(isinstance(c, str) for c in columns):
            names = columns or None
        if names is not None and len(names) != rows.shape[1]:
            raise ValueError(f"there are {len(names)} names for {rows.shape[1]} columns")
        vars(self).update(points=rows, names=names)
        return self

    def _simpler_form(self) -> Measure | None:
        columns = self.points.shape[1]
        if columns == 1:
            name = self.names[0] if self.names else None
            return Observations(self.points[:, 0], name, self.loc, self.scale, self.dim)
        if self.dim not in (1, columns):
            raise ValueError(f"the data has {columns} columns, so dim cannot be {self.dim}")
        return None

    def rows(self) -> Floats:
        """The values of X, n by d."""
        masses = self.with_dim(1).point_masses()
        assert masses is not None
        return masses.points

    @property
    def dimension(self) -> int:
        return self.points.shape[1]

    @property
    def is_product(self) -> bool:
        return False

    def coordinate_names(self) -> Sequence[str] | None:
        return self.names if self.dimension == self.points.shape[1] else None

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        return self.loc + self.scale * np.random.default_rng(rng).choice(self.points, count)

    def moved(self, loc: float | Floats = 0.0, scale: float | Floats = 1.0) -> Measure:
        if np.ptp(loc) or np.ptp(scale):
            return Empirical(np.add(loc, scale * self.rows()), names=self.names)
        return super().moved(loc, scale)

    def point_masses(self) -> PointMasses | None:
        rows = self.loc + self.scale * self.points
        return PointMasses(rows, np.ones(len(rows)), are_rows=True)

    def on_subspace(self, basis: Floats) -> Reduction | None:
        return Reduction(Empirical(self.rows() @ basis.T), len(basis) == self.dimension)

    def _shown(self) -> dict[str, str]:
        count, columns = self.points.shape
        size = f"{count:,} rows of {columns:,}" if columns > 1 else f"{count:,} numbers"
        return super()._shown() | {"points": f"<{size}>"}


class WeightedPoints(Measure):
    """The rows of an n by d array, with positive weights of any sum."""

    points: Any
    weights: Any

    @property
    def dimension(self) -> int:
        return self.points.shape[1]

    @property
    def is_product(self) -> bool:
        return False

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        shares = self.weights / self.weights.sum()
        return self.loc + self.scale * np.random.default_rng(rng).choice(
            self.points, count, p=shares
        )

    def point_masses(self) -> PointMasses | None:
        return PointMasses(self.loc + self.scale * self.points, self.weights)

    def _shown(self) -> dict[str, str]:
        count, columns = self.points.shape
        sizes = {"points": f"<{count:,} rows of {columns:,}>", "weights": f"<{count:,} numbers>"}
        return super()._shown() | sizes
