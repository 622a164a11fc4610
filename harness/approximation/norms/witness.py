"""The dual of a fit in L¹, as a function: |s| ≤ 1, orthogonal to the polynomials, with E f·s high.

No polynomial changes E f·s, and none can raise it above E|f - p|. So s proves a lower bound.

Mostly s is the sign of f − p, and Newton's method then gets the sign changes and p to about
1e-12. Where f − p vanishes on an interval or at an atom, s takes values between −1 and 1 there,
and is one witness of many. It is still orthogonal to 1e-9, but the polynomial's coefficients may
have only five digits. Where μ has almost no mass, s is arbitrary.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import arb, fmpq_poly
from scipy.spatial import KDTree

from harness.approximation.norms.absolute import MeanBracket, correlation, is_weighty
from harness.approximation.norms.table import ErrorTable
from harness.formulas.pieces import MAX_PIECES, Piecewise
from harness.functions import Field, Function
from harness.functions.classes.members import Signs
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.balls import interval, rational
from harness.numerics.l1 import solve_l1
from harness.parameters import Floats

_ORTHOGONAL = 1e-9
"""The signs of the errors serve if they correlate with no polynomial of the basis by more."""
_ATOM_ROOM = 8 * EPSILON
"""Relative to |x|: an atom among the cells keeps its value on this stretch to either side."""


class StepFunction(Function):
    """`values[i]` from `edges[i - 1]` up to `edges[i]`, where the first and last steps have no end.

    >>> StepFunction(edges=[0.0, 1.0], values=[-1.0, 0.5, 1.0])(np.array([-3.0, 0.0, 2.0]))
    array([-1. ,  0.5,  1. ])
    """

    edges: Any
    values: Any

    @classmethod
    def joined(cls, edges: Floats, values: Floats) -> Self:
        """With no edge between equal values."""
        signs = Signs.on_cells(np.r_[-np.inf, edges, np.inf], values)
        return cls(edges=signs.changes, values=signs.values)

    def __call__(self, x: Floats) -> Floats:
        return np.take(self.values, np.searchsorted(self.edges, x, side="right"))

    def breakpoints(self, grid: Floats) -> Floats:
        return np.asarray(self.edges)

    def ball(self, x: arb) -> arb:
        first, last = np.searchsorted(self.edges, [float(x.lower()), float(x.upper())], "right")
        met = self.values[first : last + 1]
        return interval(float(min(met)), float(max(met)))

    def pieces(self) -> Piecewise | None:
        if len(self.values) > MAX_PIECES:
            return None
        constants = (fmpq_poly([rational(float(value))]) for value in self.values)
        return Piecewise(tuple(rational(float(edge)) for edge in self.edges), tuple(constants))

    def __repr__(self) -> str:
        return f"<StepFunction with {len(self.values):,} steps>"

    __str__ = __repr__


class RidgeWitness(Function):
    """profile(⟨u,x⟩), which takes n by d points as the fit's polynomial does."""

    profile: StepFunction
    u: tuple[float, ...]

    def __call__(self, x: Floats) -> Floats:
        return self.profile(np.asarray(x) @ self.u)

    def field(self, dimension: int, seed: int = 0) -> Field:
        _check_dimension(dimension, len(self.u))
        return self.profile.along(np.array(self.u))


class RowWitness(Function):
    """`values` has one for each row. A call gives their mean over the rows nearest to a point."""

    values: Any
    rows: Any
    weights: Any
    axes: Any
    """d by k: a point times this has the rows' coordinates."""

    has_neighbours = False

    @cached_property
    def _distinct(self) -> tuple[KDTree, Floats]:
        """The distinct rows, and the mean value on each."""
        distinct, index = np.unique(self.rows, axis=0, return_inverse=True)
        masses = np.bincount(index.ravel(), self.weights)
        return KDTree(distinct), np.bincount(index.ravel(), self.weights * self.values) / masses

    def __call__(self, x: Floats) -> Floats:
        tree, means = self._distinct
        points = np.reshape(x, (-1, len(self.axes)))
        values = means[tree.query(points @ self.axes)[1]]
        return np.asarray(values.reshape(np.shape(x)) if np.size(x) == values.size else values)

    def field(self, dimension: int, seed: int = 0) -> Field:
        _check_dimension(dimension, len(self.axes))
        variables = np.flatnonzero(self.axes.any(axis=1)).tolist()
        return Field(lambda points: self(points).ravel(), variables)


def _check_dimension(asked: int, known: int) -> None:
    if asked != known:
        raise ValueError(f"the witness is a function of {known} coordinates, not of {asked}")


def step_witness(table: ErrorTable, found: MeanBracket) -> StepFunction:
    """The panels of a mixture's components overlap, so the cells are laid out again along x."""
    cuts = np.unique(table.x(found.edges))
    atoms, index = np.unique(table.atom_points[:, 0], return_inverse=True)
    if not cuts.size and atoms.size == index.size:
        return _steps(atoms, atoms, found.at_atoms[np.argsort(index)])
    at_atoms = np.zeros((atoms.size, table.size + 1))
    np.add.at(at_atoms, index, table.atoms)
    rows = np.concatenate([_between(table, cuts), at_atoms])
    counts = is_weighty(rows)
    rows, lows, highs = (
        rows[counts],
        np.r_[cuts[:-1], atoms][counts],
        np.r_[cuts[1:], atoms][counts],
    )
    values = np.sign(rows @ np.r_[1, -found.coefficients])
    if correlation(rows, values) > _ORTHOGONAL:
        values = solve_l1(rows[:, 1:], rows[:, 0]).dual
    return _steps(lows, highs, values)


def _between(table: ErrorTable, cuts: Floats) -> Floats:
    """[g, φ], integrated between neighbouring cuts, among which are the ends of all panels."""
    rows = np.zeros((max(cuts.size - 1, 0), table.size + 1))
    for panel, (low, high) in enumerate(np.searchsorted(cuts, table.ends)):
        first = min(low, cuts.size - 2)  # Beside a pole, both ends may round to one x.
        inner, side = cuts[first + 1 : high], table.panels.side[panel]
        start, stop = 2.0 * panel + np.array([side < 0, side > 0])
        places = np.r_[start, table.places(np.full(inner.size, panel), inner), stop]
        rows[first : first + inner.size + 1] += side * np.diff(table.integrals(places), axis=0)
    return rows


def _steps(lows: Floats, highs: Floats, values: Floats) -> StepFunction:
    """From cells and atoms, each in order. Where μ has no mass, the nearest one's value goes on."""
    is_atom = lows == highs
    cell = np.searchsorted(lows[~is_atom], lows, side="right") - 1
    is_inner = is_atom & (lows <= np.r_[highs[~is_atom], -np.inf][cell])
    order = np.flatnonzero(~is_inner)[np.argsort(lows[~is_inner])]
    middles = highs[order[:-1]] / 2 + lows[order[1:]] / 2
    edges = np.maximum(middles, np.nextafter(lows[order[:-1]], np.inf))
    around = StepFunction(edges=edges, values=values[order])

    room = np.maximum(_ATOM_ROOM * np.abs(lows[is_inner]), TINY)
    starts, stops = lows[is_inner] - room, lows[is_inner] + room
    edges = np.unique(np.r_[edges, starts, stops])
    lefts = np.r_[-np.inf, edges]
    atom = np.searchsorted(starts, lefts, side="right") - 1
    is_at_atom = lefts < np.r_[stops, -np.inf][atom]
    heights = np.where(is_at_atom, np.r_[values[is_inner], 0][atom], around(lefts))
    return StepFunction.joined(edges, heights)
