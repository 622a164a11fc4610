"""The worst case over the directions u: by symmetry where μ has it, and otherwise by a search."""

import numpy as np

from harness.approximation.classes.bracket import Bracket
from harness.approximation.classes.explorer import Explorer
from harness.approximation.classes.search import Search
from harness.approximation.classes.symmetry import (
    exactly_along,
    has_two_sides,
    is_worst_along_widest,
    principal_axes,
)
from harness.measures import law_along
from harness.parameters import Floats


def over_directions(search: Search) -> Bracket:
    """For the class's functions of one form."""
    measure, function = search.measure, search.function
    if function.direction != "all":
        return _along(search, function.unit_vector(measure.dimension, search.seed))
    if measure.dimension == 1:
        bracket = _along(search, np.ones(1))
        return bracket.union(_along(search, -np.ones(1))) if has_two_sides(search) else bracket
    axes = principal_axes(measure)
    if axes is not None and is_worst_along_widest(search):
        return _along(search, axes[0])
    return Explorer(search).explore()


def _along(search: Search, u: Floats) -> Bracket:
    exact = exactly_along(search, u)
    if exact:
        return exact
    bracket = Explorer(search).follow(u)
    # The polynomials of ⟨u,x⟩ alone are some of the polynomials.
    found = law_along(search.measure, u)
    return bracket.capped(search.on_line(found[0]).highs) if found else bracket
