"""The worst case over the Tg with |g| ≤ 1, by the relaxation. Each degree starts the next."""

from collections.abc import Collection, Iterator
from math import inf, log, sqrt

import numpy as np

from harness.approximation.classes.bracket import Bracket, Member, lowest
from harness.approximation.classes.line.cells import Cells
from harness.approximation.classes.line.space import Space
from harness.approximation.classes.relaxation import RANK, Dense, relax
from harness.approximation.estimates import with_neighbours
from harness.functions import Bulk, Function, SupBall
from harness.functions.classes.members import Signs
from harness.parameters import Floats

METHOD = "Sum-of-Squares relaxation"

_EVERY_DEGREE_UP_TO = 64
_LEAST_CELLS, _CELLS_PER_DEGREE = 540, 3
_FEW_CELLS = 0.5
"""The share of them that serves where only members are wanted."""
_SKIPPED_FALL = 0.015
"""At higher degrees, the share by which the worst case may fall between two that are solved."""
_LONGEST_SKIP = 1 / 8
_MISFIT_SAFETY = 3
_LISTED_CHANGES = 3


def over_sup_ball(space: Space, ball: SupBall, degrees: Collection[int] | None = None) -> Bracket:
    """With `degrees`, only those are solved, and roughly."""
    most = (_LEAST_CELLS + _CELLS_PER_DEGREE * space.degree) * (_FEW_CELLS if degrees else 1)
    cells = Cells.fitted(space, ball, int(most))
    fit, rng = cells.fit, np.random.default_rng(0)
    squares = np.full(fit.degree + 1, inf)
    vectors = np.zeros((fit.count, RANK))
    found: dict[int, tuple[Signs, float]] = {}
    listed = degrees and sorted({min(each, fit.degree) for each in degrees}, reverse=True)
    for degree in listed or from_the_top(squares, _EVERY_DEGREE_UP_TO):
        gram = fit.gram(degree)
        if cells.is_noise(gram):
            squares[degree] = np.abs(gram).sum()
            continue
        relaxed = relax(Dense(gram), vectors, rng)
        vectors, signs = relaxed.vectors, relaxed.signs(rng)
        squares[degree] = relaxed.ceiling + relaxed.losses()[0].sum()
        found[degree] = cells.as_signs(signs, relaxed.weights), sqrt(signs @ gram @ signs)

    # Each member is solved afresh, which also shows the rule's error.
    bracket, misfits = Bracket.unknown(space.degree, METHOD), np.zeros(fit.degree + 1)
    members = [ball.of_signs(g) for g, _ in found.values()]
    solved = zip(found.items(), members, *_solve(space, members), strict=True)
    for (degree, (g, on_rule)), member, logs, errors in solved:
        named = Member(_describe(g, space.bulk), [member])
        bracket = bracket.with_member(named, lowest(logs, errors))
        if errors[degree] < 1:
            misfits[degree] = abs(np.expm1(logs[degree] - log(fit.unit * on_rule)))
    doubts = _MISFIT_SAFETY * with_neighbours(misfits) + fit.nodes.errors
    return bracket.capped(np.log(fit.unit * (np.sqrt(squares) * (1 + doubts) + cells.floor)))


def _solve(space: Space, members: list[Function]) -> tuple[Floats, Floats]:
    """Together only where a mesh is dear, since each then pays for the others' kinks."""
    if space.mixing and members:
        return space.solve(members)
    solved = np.array([space.solve([member]) for member in members]).reshape(
        -1, 2, space.degree + 1
    )
    return solved[:, 0], solved[:, 1]


def from_the_top(squares: Floats, every_up_to: int) -> Iterator[int]:
    """The degrees worth solving. It reads the `squares` of those that it has given so far."""
    degree, given = squares.size - 1, []
    while degree >= 0:
        yield degree
        given.append(degree)
        # Over several steps, as under a symmetric measure every second one may be flat.
        earlier, step = given[max(len(given) - 5, 0)], 1
        if degree > every_up_to and len(given) > 2:
            fall = np.log(squares[degree] / squares[earlier]) / (2 * (earlier - degree))
            skip = np.fmin(_SKIPPED_FALL / abs(fall), _LONGEST_SKIP * degree)
            step = max(int(skip), 1)
        degree -= step


def _describe(g: Signs, bulk: Bulk) -> str:
    places = [bulk.position(change) for change in g.changes]
    if len(places) > _LISTED_CHANGES:
        return f"g changes sign {len(places)} times"
    return f"g changes sign at {', '.join(places)}" if places else "g is 1"
