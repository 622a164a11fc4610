"""The worst case over a g of k forms: by the relaxation for two, and by products for any k.

For k = 2 the relaxation is on a grid of (72 + 2·D)² cells, up to degree 64. It gives both ends
under any Gaussian, and under a product in two dimensions or along given axes. Under another
product it gives the low end, on the two widest axes. For more forms the low end is the best of k
= 1 and 2, of products of members, and of intersections with far sides. The high end is then the
bound, and where k = 2 has one, also √k times that of the line at degree D/k.
"""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from harness.approximation.classes import planes
from harness.approximation.classes.bracket import Bracket, Member
from harness.approximation.classes.directions import over_directions
from harness.approximation.classes.search import BUDGET, Search, by_importance
from harness.approximation.classes.symmetry import principal_axes
from harness.functions import Intersection, SupBall, Term
from harness.functions.classes.members import OfForms, Signs
from harness.measures import Law, Marginals, law_along, law_of_forms, marginal_laws
from harness.measures.base import deviations
from harness.measures.law import gaussian_deviation
from harness.parameters import Floats

METHOD = "search over members"

_ESCAPES = 0.6
"""The mean number of an intersection's sides that a point lies beyond."""
_DRAWS = 2**18
_MAX_KINDS = 64


def over_forms(search: Search) -> Bracket:
    measure, ball, degree = search.measure, search.function, search.degree
    assert isinstance(ball, SupBall)
    bracket = Bracket.unknown(degree, METHOD).with_lows(over_directions(search))
    forms = _widest_forms(search)
    found = [law_along(measure, form) for form in forms]
    if not all(found):
        return bracket
    laws = [each[0] for each in found if each]
    image = measure.linear_image()
    is_gaussian = bool(gaussian_deviation(measure) or (image and gaussian_deviation(image.base)))
    reduction = law_of_forms(measure, forms)
    has_product = bool(reduction and reduction.is_exact and marginal_laws(reduction.measure))
    are_independent = has_product or (is_gaussian and ball.direction == "all")
    # A Gaussian is narrower along any other forms, which is as if g were smoothed more.
    cover_all = is_gaussian or len(forms) == measure.dimension or ball.direction != "all"

    if are_independent:
        plane = planes.over_plane(laws[:2], forms[:2], ball, min(degree, planes.MAX_DEGREE))
        bracket = bracket.with_lows(plane)
        if cover_all and len(forms) == 2:
            bracket = plane.within(degree).with_lows(bracket)
    search.budget = BUDGET
    for member in _intersections(ball, laws, forms):
        bracket = bracket.with_member(member, search.lows_of(member, degree))
    for member, member_degree in _products(search, laws, forms, 3 if are_independent else 2):
        bracket = bracket.with_member(member, search.lows_of(member, member_degree))
    return bracket.capped(_sum_of_lines(search, laws)) if are_independent and cover_all else bracket


def _widest_forms(search: Search) -> Floats:
    measure, ball = search.measure, search.function
    if ball.direction != "all":
        halfspaces = Intersection(k=ball.forms, direction=ball.direction)
        return halfspaces.forms(measure.dimension, search.seed)
    axes = principal_axes(measure, ball.forms)
    if axes is not None:
        return axes
    has_variance = measure.marginals() and measure.moment_limit > 2
    spreads = deviations(measure) if has_variance else np.ones(measure.dimension)
    widest = np.argsort(-spreads, kind="stable")[: ball.forms]
    return 1.0 * np.equal.outer(widest, np.arange(measure.dimension))


def _intersections(ball: SupBall, laws: Sequence[Law], forms: Floats) -> Iterator[Member]:
    """Their sides lie far out in the tails, of which polynomials see the least."""
    kinds, rng = Marginals.of(laws), np.random.default_rng(0)
    noise = (ball.smoothing() or 0.0) * rng.standard_normal(_DRAWS)
    blurred = [law.sample(_DRAWS, rng)[:, 0] + noise for law in kinds.laws[:_MAX_KINDS]]
    share = _ESCAPES / len(laws)
    for below, above in ((0, share), (share, 0), (share / 2, share / 2)):
        factors = []
        for draws in blurred:
            low, high = np.quantile(draws, [below, 1 - above])
            edges = np.unique([-inf, low if below else -inf, high if above else inf, inf])
            inside = Signs(edges, 1.0 * (np.arange(edges.size - 1) == bool(below)))
            factors.append(ball.of_signs(inside))
        used = {j: factors[kind] for j, kind in enumerate(kinds.index) if kind < _MAX_KINDS}
        function = OfForms(terms=[Term(2.0, used), Term(-1.0, {})], forms=forms, of_class=ball)
        shape = "slabs" if below and above else "halfspaces"
        yield Member(f"an intersection of {len(used)} {shape}", [function])


def _products(
    search: Search, laws: Sequence[Law], forms: Floats, fewest: int
) -> Iterator[tuple[Member, int]]:
    """Each factor's residual starts above some degree, and so the product's above their sum."""
    for degree in by_importance(search.degree):
        most = min(len(laws), degree + 1)
        for count in sorted({fewest, most}) if most >= fewest else ():
            shares = (degree + 1 + np.arange(count)[::-1]) // count - 1
            factors = [search.on_line(law).members[n] for law, n in zip(laws, shares, strict=False)]
            if all(factors):
                term = Term(1.0, dict(enumerate(each.parts[0] for each in factors if each)))
                product = OfForms(terms=[term], forms=forms[:count], of_class=search.function)
                yield Member(f"a product of {count} members of one form", [product]), degree


def _sum_of_lines(search: Search, laws: Sequence[Law]) -> Floats:
    """With the degree D/k in each form, the squared residual is at most the sum of the k lines'."""
    shares = np.arange(search.degree + 1) // len(laws)
    return np.logaddexp.reduce([2 * search.on_line(law).highs[shares] for law in laws]) / 2
