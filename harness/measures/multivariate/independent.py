"""Independent coordinates, each with a law of its own."""

from collections.abc import Sequence

import numpy as np
from pydantic import SerializeAsAny

from harness.measures.base import Measure, is_symmetric_about_0
from harness.measures.structure import Marginals
from harness.parameters import Floats


class Independent(Measure):
    """The components side by side. Each has independent coordinates itself."""

    components: tuple[SerializeAsAny[Measure], ...]

    @property
    def dimension(self) -> int:
        return sum(component.dimension for component in self.components)

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return all(map(is_symmetric_about_0, self.components))

    @property
    def moment_limit(self) -> float:
        return min(component.moment_limit for component in self.components)

    def marginals(self) -> Marginals[Measure]:
        unmoved = Marginals.of([law for each in self.components for law in each.marginals() or ()])
        laws = tuple(law.moved(self.loc, self.scale) for law in unmoved.laws)
        return Marginals(laws, unmoved.index)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        rng = np.random.default_rng(rng)
        columns = [component.sample(count, rng) for component in self.components]
        return self.loc + self.scale * np.hstack(columns)


def product_of(laws: Sequence[Measure]) -> Measure:
    """Independent coordinates with these laws on the line: by `dim`, if they are all one."""
    laws = [law.canonical() for law in laws]
    if len(laws) == 1:
        return laws[0]
    first, *others = Marginals.of(laws).laws
    copies = first.with_dim(len(laws))
    return copies if copies.is_product and not others else Independent(laws)
