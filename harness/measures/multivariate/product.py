"""A product of any laws, with names for its coordinates."""

import keyword
from collections.abc import Sequence
from typing import Annotated, Self

import pydantic
from pydantic import model_validator

from harness.measures.base import Measure
from harness.measures.coercion import GivenMeasure
from harness.measures.multivariate.independent import Independent
from harness.measures.placement import MAX_DIMENSION


class Product(Independent):
    """Independent coordinates, one for each component. Formulas may call them by the names.

    A component with a `dim` of its own gives that many.

    >>> from harness.measures import Gaussian, Uniform
    >>> Product([Gaussian(dim=2), Uniform()], names=["u", "v", "load"]).dimension
    3
    """

    components: Annotated[tuple[GivenMeasure, ...], pydantic.Field(min_length=1)]
    names: tuple[str, ...] | None = None

    @model_validator(mode="after")
    def _check_components(self) -> Self:
        for component in self.components:
            if component.marginals() is None:
                raise ValueError(f"the component {component!r} has dependent coordinates")
        count = sum(component.dimension for component in self.components)
        if count > MAX_DIMENSION:
            raise ValueError(f"there are {count:,} coordinates; the limit is {MAX_DIMENSION:,}")
        if self.dim not in (1, count):
            raise ValueError(f"the components give {count} coordinates, but dim={self.dim}")
        if self.names is not None and not len(set(self.names)) == len(self.names) == count:
            raise ValueError(f"names must be {count} different words, not {list(self.names)}")
        for name in self.names or ():
            if not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(f"a formula could not use the name {name!r}; choose another")
        return self

    def _simpler_form(self) -> Measure | None:
        first, *others = self.components
        return None if others or first.dimension > 1 else first.moved(self.loc, self.scale)

    def coordinate_names(self) -> Sequence[str] | None:
        return self.names
