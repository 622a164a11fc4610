"""What μ's symmetries settle: which direction is the worst, and its exact problem on the line."""

from contextlib import suppress

import numpy as np

from harness.approximation.classes.bracket import Bracket
from harness.approximation.classes.line.space import Mixing
from harness.approximation.classes.search import Search
from harness.approximation.multivariate.scale_mixtures import MAX_DEGREE
from harness.measures import Atoms, Measure, as_law, law_along
from harness.measures.base import is_symmetric_about_0
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats


def has_two_sides(search: Search) -> bool:
    """Whether the direction -u may have worse members than u."""
    measure, function = search.measure, search.function
    is_even = measure.symmetric and (function.is_shift_invariant or is_symmetric_about_0(measure))
    return not (function.is_mirror_closed or is_even)


def principal_axes(measure: Measure, count: int = 1) -> Floats | None:
    """If μ is a linear image of a rotation-invariant law: its widest axes, as rows."""
    if measure.radial():
        return np.eye(count, measure.dimension)
    image = measure.linear_image()
    if image is None or not image.base.radial():
        return None
    axes = np.linalg.svd(image.matrix)[0].T[:count]
    return axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None] + 0.0


def is_worst_along_widest(search: Search) -> bool:
    """Another direction has the same law, but shifted and, unless μ is round, narrower."""
    function, radial = search.function, search.measure.radial()
    if radial:
        return function.is_shift_invariant or not radial.centre.any()
    return function.is_shift_invariant and function.is_shrinkable


def _mixing(measure: Measure, u: Floats) -> Mixing | None:
    radial, image = measure.radial(), measure.linear_image()
    if radial:
        if radial.variance is None:
            return None
        variance = as_law(radial.variance)
        atoms = [part for part in variance.parts() if isinstance(part, Atoms)]
        is_ever_zero = any(np.any(part.loc + part.scale * part.points <= 0) for part in atoms)
        return None if is_ever_zero else Mixing(variance, measure.dimension)
    of_base = image and image.base.radial() and _mixing(image.base, u)
    if not (image and of_base):
        return None
    along_u = of_base.variance.moved(0, float(np.square(u @ image.matrix).sum()))
    return Mixing(as_law(along_u), int(np.linalg.matrix_rank(image.matrix)))


def exactly_along(search: Search, u: Floats) -> Bracket | None:
    measure = search.measure
    if measure.dimension == 1:
        bracket = search.on_line(as_law(measure), side=int(u[0]))
        return bracket if u[0] > 0 else bracket.along(u)
    found = law_along(measure, u)
    if found is None:
        opposite = law_along(measure, 0.0 - u)
        return search.on_line(opposite[0], side=-1).along(u) if opposite and opposite[1] else None
    law, is_exact = found
    if is_exact:
        return search.on_line(law).along(u)
    mixing = _mixing(measure, u) if search.degree <= MAX_DEGREE else None
    if mixing:
        with suppress(OutOfReachError):
            return search.on_line(law, mixing).along(u)
    return None
