"""Independent coordinates, each with a law of its own."""

import keyword
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from pydantic import SerializeAsAny, model_validator

from harness.measures.base import Measure, constructions
from harness.measures.placement import MAX_DIMENSION
from harness.measures.structure import Marginals
from harness.parameters import Floats


class Product(Measure):
    """Independent coordinates, one for each component. Formulas may call them by the names.

    A component with a `dim` of its own gives that many.

    >>> from harness.measures import Gaussian, Uniform
    >>> Product([Gaussian(dim=2), Uniform()], names=["u", "v", "load"]).dimension
    3
    """

    components: Annotated[tuple[SerializeAsAny[Measure], ...], pydantic.Field(min_length=1)]
    names: tuple[str, ...] | None = None

    @model_validator(mode="after")
    def _check_components(self) -> Self:
        for component in self.components:
            if component.marginals() is None:
                raise ValueError(f"the component {component!r} has dependent coordinates")
        count = self.dimension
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

    def _resolved(self) -> Any:
        if (placed := super()._resolved()) is not self or self.dimension > 1:
            return placed
        return self.components[0].moved(self.loc, self.scale)

    @property
    def dimension(self) -> int:
        return sum(component.dimension for component in self.components)

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return all(component.symmetric and component.loc == 0 for component in self.components)

    @property
    def moment_limit(self) -> float:
        return min(component.moment_limit for component in self.components)

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        return self.names

    def marginals(self) -> Marginals:
        own = Marginals.of([law for each in self.components for law in each.marginals() or ()])
        return Marginals(tuple(law.moved(self.loc, self.scale) for law in own.laws), own.index)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        rng = np.random.default_rng(rng)
        columns = [component.sample(count, rng) for component in self.components]
        return self.loc + self.scale * np.hstack(columns)


def product_of(laws: Sequence[Measure]) -> Measure:
    """Independent coordinates with these laws on the line: by `dim`, if they are all one."""
    if len(laws) == 1:
        return laws[0]
    first, *others = Marginals.of(laws).laws
    # For some measures, such as the sphere, dim does not make independent copies.
    copies = None if others else first.model_copy(update={"dim": len(laws)})
    return copies if copies and copies.is_product else Product(laws)


constructions.product = product_of
