"""The forms in which a measure states its structure. All are about X, not Z."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Self

import numpy as np

from harness.measures.parts import Atoms, Component, DensityPart
from harness.numerics.search import PROBE
from harness.parameters import Floats, Integers

if TYPE_CHECKING:
    from harness.measures.base import Measure


@dataclass(frozen=True, eq=False)
class Marginals:
    """Independent coordinates, of which number j has the law `laws[index[j]]`, or `self[j]`."""

    laws: tuple["Measure", ...]
    """The distinct laws on the line, so that work on equal coordinates is done once."""
    index: Integers

    @classmethod
    def of(cls, laws: Sequence["Measure"]) -> Self:
        """From one law for each coordinate."""
        places: dict[object, int] = {}
        index = np.array([places.setdefault(_identity(law), len(places)) for law in laws])
        return cls(tuple(laws[j] for j in np.unique(index, return_index=True)[1]), index)

    def __len__(self) -> int:
        return self.index.size

    def __getitem__(self, coordinate: int) -> "Measure":
        return self.laws[int(self.index[coordinate])]

    def __iter__(self) -> Iterator["Measure"]:
        return (self.laws[place] for place in self.index.tolist())


def _identity(law: "Measure") -> object:
    try:
        hash(law)
    except TypeError:  # it holds an array
        return id(law)
    return law


@dataclass(frozen=True, eq=False)
class PointMasses:
    """All of the mass, on finitely many points, which may repeat."""

    points: Floats
    """n by d."""
    weights: Floats
    """Positive, with any sum."""
    are_rows: bool = False
    """They are a table's rows, in order and with equal weights, so that labels can match them."""


@dataclass(frozen=True, eq=False)
class LinearImage:
    """X = matrix·Y + offset, with Y from `base`."""

    base: "Measure"
    matrix: Floats
    """d by the dimension of the base. It may be singular."""
    offset: Floats


@dataclass(frozen=True, eq=False)
class Radial:
    """X = centre + R·U, with U uniform on the unit sphere and independent of R."""

    centre: Floats
    squared_radius: "Measure"
    """The law of R²."""
    variance: "Measure | None" = None
    """The law of W, if X is also centre + √W·G for a standard Gaussian G."""


@dataclass(frozen=True)
class Reduction:
    """The law of T = basis·X, for orthonormal rows."""

    measure: "Measure"
    is_exact: bool
    """Every g(T) has the same residuals under both. Otherwise these are only upper bounds."""


@dataclass(frozen=True, eq=False)
class Support:
    """A closed set on the line."""

    intervals: tuple[tuple[float, float], ...]
    """Sorted and disjoint. Ends may be infinite."""
    atoms: Floats
    """The listed point masses, sorted. Some may lie in the intervals."""
    lattices: tuple[tuple[float, float, float, float], ...] = ()
    """(low, high, origin, step), for the points origin + k·step from low to high."""

    @property
    def ends(self) -> tuple[float, float]:
        ends = [*self.atoms[:1], *self.atoms[-1:]]
        ends += [end for each in (*self.intervals, *self.lattices) for end in each[:2]]
        return float(min(ends)), float(max(ends))

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.ends).all())

    @classmethod
    def of(cls, components: Sequence[Component]) -> Self:
        stretches: list[tuple[float, float]] = []
        atoms, lattices = [np.empty(0)], []
        for part in (part for component in components for part in component.parts):
            if isinstance(part, Atoms):
                atoms.append(part.loc + part.scale * part.points)
            elif part.on_integers:
                low, high = (part.loc + part.scale * end for end in part.ends)
                lattices.append((low, high, part.loc, part.scale))
            else:
                stretches += map(tuple, (part.loc + part.scale * _with_mass(part)).tolist())
        intervals: list[tuple[float, float]] = []
        for low, high in sorted(stretches):
            if intervals and low <= intervals[-1][1]:
                low, before = intervals.pop()
                high = max(before, high)
            intervals.append((low, high))
        return cls(tuple(intervals), np.unique(np.concatenate(atoms)), tuple(lattices))


def _with_mass(part: DensityPart) -> Floats:
    """The stretches between breakpoints, less those on which the density is 0.

    It is analytic on each, so it vanishes on all of a stretch or at isolated points.
    """
    cuts = np.unique(np.clip([*part.ends, *part.breakpoints], *part.ends))
    stretches = np.column_stack([cuts[:-1], cuts[1:]])
    if len(stretches) == 1:
        return stretches
    distances = part.width * PROBE[(PROBE > 1e-3) & (PROBE < 1e3)][::8]
    shares = np.array([1e-3, 0.1, 0.37, 0.61, 0.9, 1 - 1e-3])

    def has_mass(low: float, high: float) -> bool:
        if high - low < inf:
            z = low + (high - low) * shares
        else:
            z = high - distances if low == -inf else low + distances
        with np.errstate(all="ignore"):
            return not np.all(part.log_density(z) == -inf)

    return stretches[[has_mass(*stretch) for stretch in stretches.tolist()]]
