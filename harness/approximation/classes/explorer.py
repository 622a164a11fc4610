"""A search over directions, which gives the low end alone.

Its members are proposed under the law of ⟨u,X⟩, or one like it, and then solved under μ.

It tries the widest axes, the diagonals of m coordinates and the principal axes, and then turns
the best direction for as long as that helps. It stops at a fixed budget, of 10 s to about a
minute.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product
from math import floor, inf, log

import numpy as np

from harness.approximation.classes.bracket import Bracket, Member
from harness.approximation.classes.search import Search, by_importance
from harness.approximation.classes.symmetry import (
    exactly_along,
    has_two_sides,
)
from harness.measures import Empirical, Gaussian, Law, as_law, law_along
from harness.parameters import Floats

METHOD = "search over directions"

_SAMPLE_ENTRIES, _MAX_SAMPLES = 2**22, 2**15
_MAX_AXES = 3
_PRINCIPAL_AXES = 2
_FEW_VALUES = 256
"""A sum that takes fewer is no Gaussian, to a member that is rough enough."""
_ANGLES = (0.3, 0.3, 0.1)
_TURNS = 2
_LEVELS = 12
"""Of the entries of a direction. A sum over a lattice then stays on one, which is much faster."""
_CONTENDING = 0.2
"""A direction is followed to other degrees if its member comes within this share of the worst."""
_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class _Candidate:
    u: Floats
    law: Law
    """Under which its members are proposed."""


class Explorer:
    def __init__(self, search: Search) -> None:
        self.search, self.bracket = search, Bracket.unknown(search.degree, METHOD)
        count = min(_SAMPLE_ENTRIES // search.measure.dimension + 2, _MAX_SAMPLES)
        self.sample = search.measure.sample(count, 0)
        self.centre = np.median(self.sample, axis=0)

    def explore(self) -> Bracket:
        search, directions = self.search, list(self._directions())
        if has_two_sides(search):
            directions += [0.0 - u for u in directions]
        exact = [exactly_along(search, u) for u in directions]
        for bracket in filter(None, exact):
            self.bracket = self.bracket.with_lows(bracket)
        candidates = [
            _Candidate(u, law)
            for u, bracket in zip(directions, exact, strict=True)
            if bracket is None
            for law in self._laws_like(u)
        ]
        probes = sorted({search.degree, search.degree // 3, min(search.degree, 1)}, reverse=True)
        leaders = {degree: self._leader(candidates, degree, probes) for degree in probes}
        reached = [degree for degree in probes if self.bracket.members[degree]]
        if reached:
            self._ascend(reached[0], directions)
        for degree in by_importance(search.degree) if reached else ():
            leader = leaders[min(reached, key=lambda probe: abs(log((probe + 1) / (degree + 1))))]
            if leader:
                self._try_proposed(leader, degree, range(search.degree + 1))
        return self.bracket

    def _directions(self) -> Iterator[Floats]:
        """The widest axes, the diagonals of the widest m coordinates, and the principal axes."""
        measure = self.search.measure
        dimension, marginals = measure.dimension, measure.marginals()
        spreads = self.sample.std(axis=0)
        kinds = marginals.index if marginals else np.arange(dimension)
        # Coordinates with one law are equally wide, whatever the sample says.
        by_kind = np.bincount(kinds, spreads) / np.bincount(kinds)
        order = np.argsort(-by_kind[kinds], kind="stable")
        firsts = order[np.sort(np.unique(kinds[order], return_index=True)[1])]
        yield from (np.eye(1, dimension, j)[0] for j in firsts[:_MAX_AXES])
        sizes = {2, self.search.degree + 1, dimension, *4 ** np.arange(1, 8)}
        for size in sorted((size for size in sizes if 1 < size <= dimension), reverse=True):
            yield np.isin(np.arange(dimension), order[:size]) / np.sqrt(size)
        if not measure.symmetric:
            yield (np.eye(1, dimension, order[0]) - np.eye(1, dimension, order[1]))[0] / np.sqrt(2)
        if not marginals:
            centred = self.sample - self.sample.mean(axis=0)
            yield from np.linalg.svd(centred, full_matrices=False)[2][:_PRINCIPAL_AXES]

    def _laws_like(self, u: Floats) -> Iterator[Law]:
        """That of ⟨u,X⟩ if it is known; or else a Gaussian, and a sample's if it has few values."""
        found = law_along(self.search.measure, u)
        if found:
            yield found[0]
            return
        values = self.sample @ u
        deviation = float(values.std()) or 1.0
        digits = 1 - floor(np.log10(deviation))  # so that like directions share their members
        centre = round(float(values.mean()), digits - 1)
        yield Gaussian(loc=centre + 0.0, scale=round(deviation, digits))
        values = values.round(digits + 8)
        if np.unique(values).size < _FEW_VALUES:
            yield as_law(Empirical(values))

    def _try(self, profile: Member, u: Floats, degree: int) -> float:
        member = profile.along(u)
        lows = self.search.lows_of(member, degree)
        self.bracket = self.bracket.with_member(member, lows)
        return float(lows[-1])

    def follow(self, u: Floats) -> Bracket:
        """Along one direction, at every degree."""
        degree, laws = self.search.degree, list(self._laws_like(u))
        for each, law in product(by_importance(degree), laws):
            self._try_proposed(_Candidate(u, law), each, range(degree + 1))
        return self.bracket

    def _try_proposed(self, candidate: _Candidate, degree: int, degrees: Collection[int]) -> float:
        profile = self.search.on_line(candidate.law, degrees=degrees).members[degree]
        return self._try(profile, candidate.u, degree) if profile else -inf

    def _leader(
        self, candidates: list[_Candidate], degree: int, probes: list[int]
    ) -> _Candidate | None:
        lows = [self._try_proposed(each, degree, probes) for each in candidates]
        is_contending = max(lows, default=-inf) > self.bracket.lows[degree] - _CONTENDING
        return candidates[int(np.argmax(lows))] if is_contending else None

    def _ascend(self, degree: int, directions: list[Floats]) -> None:
        """Turn the worst member so far toward the nearest other directions, and away from them."""
        member, best = self.bracket.members[degree], self.bracket.lows[degree]
        assert member is not None
        u = start = member.parts[0].unit_vector(self.search.measure.dimension)
        others = sorted((each for each in directions if abs(each @ u) < 1 - _LEAST_GAIN), key=u.dot)
        for angle in _ANGLES:
            before = best
            for other, sign in product(others[-_TURNS:], (1, -1)):
                turned = self._turned(u, other, sign * angle)
                shift = float((turned - start) @ self.centre)
                moved = member.shifted(shift) if self.search.function.is_shift_invariant else member
                low = self._try(moved, turned, degree)
                if low > best + _LEAST_GAIN:
                    u, best = turned, low
            if best == before and self.search.measure.marginals():
                return  # by symmetry, axes and diagonals are stationary

    def _turned(self, u: Floats, other: Floats, angle: float) -> Floats:
        across = other - (other @ u) * u
        turned = u + np.tan(angle) * across / (np.linalg.norm(across) or 1)
        if self.search.measure.marginals():
            turned = np.round(_LEVELS * turned / np.abs(turned).max())
        return turned / np.linalg.norm(turned)
