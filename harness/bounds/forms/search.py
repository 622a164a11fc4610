"""The least of the bounds that apply, without the work on those that cannot win.

Leaving out an envelope or a form never makes a bound false, so a few probes may decide it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from math import inf, lgamma, log

import numpy as np

from harness.bounds.constants.laws import Constants
from harness.bounds.envelopes import Least
from harness.bounds.forms import master
from harness.bounds.forms.master import Bound
from harness.bounds.forms.smoothness import jackson_bound, smoothing_bound
from harness.bounds.inputs import BoundInputs
from harness.parameters import Floats, Integers, Mask

_PROBED_ORDERS = np.r_[
    1:5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 8.0 ** np.arange(4, 18, 2)
]
_AROUND_TURN = np.r_[
    -24, -12, -6, -4, -3, -2, -1.5, np.linspace(-1, 0.6, 17), 0.8, 1.1, 1.5, 2.5, 4
]
_LEAST_GAIN = 1e-3
"""An envelope is left out where the others come within this share of it."""
_PROBED_ROWS = 6
_CONTENDING = 0.15
"""G or J is computed around the probes at which it comes within this share of the best."""
_B2_HANDICAP = 1e-3
_BARE_FORMS = ("", "M", "T")
"""They have no envelope."""


@dataclass(frozen=True)
class Found:
    """By degree: the least bound's logarithm, where its envelope matters most, and its form."""

    logs: Floats
    where: Floats
    forms: Floats

    def lowered(self, form: str, bound: Bound, allowed: Mask | bool = True) -> "Found":
        better = (bound.logs < self.logs) & allowed
        return Found(
            np.where(better, bound.logs, self.logs),
            np.where(better, bound.where, self.where),
            np.where(better, form, self.forms),
        )


@dataclass(frozen=True)
class Search:
    """Every bound that applies to a problem, with one choice of envelopes."""

    problem: BoundInputs
    envelope: Least

    @classmethod
    def pair(cls, problem: BoundInputs) -> tuple["Search", "Search"]:
        """With the paper's envelopes, and with all."""
        paper, wider = _envelopes(problem.law, is_cheap(problem))
        return cls(problem, paper), cls(problem, wider)

    def least(self, degrees: Floats | Integers, with_b2: bool = False) -> tuple[Found, Found]:
        """At increasing degrees: of the paper's forms, and of all forms."""
        problem, law, envelope = self.problem, self.problem.law, self.envelope
        n = degrees[:, None].astype(float) + 1
        turns = n if is_cheap(problem) else master.turning_points(envelope, law, n)
        found = every = Found(np.full(len(n), inf), np.zeros(len(n)), np.full(len(n), ""))
        spectrum = problem.spectrum
        if spectrum:
            height = law.largest_density if with_b2 and law.largest_density != inf else None
            first, second = master.b1_and_b2(spectrum, envelope, n, turns, height)
            allowed = degrees >= spectrum.least_degree
            found = found.lowered("B1", first, allowed)
            # Cutting far out only restates B1.
            every = found.lowered("B2", Bound(second.logs + _B2_HANDICAP, second.where), allowed)
        if problem.spectral_density:
            bound = master.b1_over_ball(problem.spectral_density, envelope, n, turns)
            found, every = found.lowered("B1", bound), every.lowered("B1", bound)
        for form, bound_at, least_degree in self._without_spectrum():
            rows = _contending(bound_at, n, turns, found.logs, int(np.sum(degrees < least_degree)))
            if rows.start < rows.stop:
                bound = bound_at(n[rows], turns[rows])
                logs, where = np.full(len(n), inf), found.where.copy()
                logs[rows], where[rows] = bound.logs, bound.where
                found, every = (each.lowered(form, Bound(logs, where)) for each in (found, every))
        for form, logs in self._without_envelope(degrees):
            every = every.lowered(form, Bound(logs, every.where))
        return found, every

    def _without_envelope(self, degrees: Floats | Integers) -> Iterator[tuple[str, Floats]]:
        """Mehler's formula and Taylor's remainder, which the paper does not use."""
        problem, law = self.problem, self.problem.law
        if problem.correlation:
            yield (
                "M",
                (degrees.astype(float) + 1) * log(problem.correlation) + np.log(problem.height),
            )
        if problem.derivative and law.order >= problem.derivative[0]:
            k, size = problem.derivative
            remainder = np.log(size) + k * log(law.scale) + law.log_norms[k] - lgamma(k + 1)
            yield "T", np.where(degrees >= k - 1, remainder, inf)

    def _without_spectrum(self) -> Iterator[tuple[str, Callable[[Floats, Floats], Bound], int]]:
        """Each form's name, its values for N and their turning points, and its least degree."""
        problem, law, envelope = self.problem, self.problem.law, self.envelope
        sigma = problem.sigma
        if sigma:
            of_signs = partial(smoothing_bound, law, sigma, envelope, directions=problem.directions)
            yield "G", lambda *at: scaled_smoothing(of_signs(*at), problem), 0
        if problem.derivative and law.order >= problem.derivative[0]:
            k = problem.derivative[0]
            yield "J", lambda *at: scaled_jackson(jackson_bound(law, k, envelope, *at), problem), k

    def names(self, degrees: Integers, found: Found) -> list[str]:
        """Such as `B2, exact`."""
        envelopes = self.envelope.names(degrees[:, None].astype(float) + 1, found.where[:, None])
        return [
            "polynomial" if value == -inf else form if form in _BARE_FORMS else f"{form}, {name}"
            for form, name, value in zip(found.forms.tolist(), envelopes, found.logs, strict=True)
        ]

    def last_degree_unlike(self, paper: "Search") -> float:
        """Beyond it, this search has the envelopes of that one."""
        spans, other = self.envelope.spans, paper.envelope.spans
        return max((spans[name][1] for name in spans.keys() - other.keys()), default=0) - 1


def _contending(
    bound_at: Callable[[Floats, Floats], Bound], n: Floats, turns: Floats, best: Floats, first: int
) -> slice:
    """The rows from `first` on, less those beyond the last probes at which the form loses."""
    count = len(n) - first
    if count <= _PROBED_ROWS or np.isinf(best[-1]):
        return slice(first, len(n))
    rows = first - 1 + np.unique(np.rint(count ** np.linspace(0, 1, _PROBED_ROWS))).astype(int)
    [close] = np.nonzero(bound_at(n[rows], turns[rows]).logs < best[rows] + _CONTENDING)
    edges = np.r_[first - 1, rows, len(n)]
    return slice(edges[close[0]] + 1, edges[close[-1] + 2]) if close.size else slice(0, 0)


def scaled_smoothing(bound: Bound, problem: BoundInputs) -> Bound:
    return Bound(bound.logs + np.log(problem.height), bound.where)


def scaled_jackson(bound: Bound, problem: BoundInputs) -> Bound:
    assert problem.derivative is not None
    k, size = problem.derivative
    return Bound(bound.logs + np.log(size) + k * log(problem.law.scale), bound.where)


def is_cheap(problem: BoundInputs) -> bool:
    """Whether f is a sum of waves, so that there is nothing to integrate."""
    return bool(
        problem.spectrum and not (problem.spectrum.bands or problem.derivative or problem.sigma)
    )


@lru_cache(maxsize=8)
def _every_envelope(law: Constants) -> tuple[Least, Least]:
    paper = Least.named(law, "paper")
    return paper, paper.widened(law)


@lru_cache(maxsize=8)
def _envelopes(law: Constants, keep_all: bool) -> tuple[Least, Least]:
    paper, wider = _every_envelope(law)
    if keep_all:
        return paper, wider
    n = np.union1d(_PROBED_ORDERS, [law.order + 1.0])[:, None]
    u = master.turning_points(paper, law, n) + _AROUND_TURN
    values = {name: each(n, u) for name, each in (paper.envelopes | wider.envelopes).items()}

    def pruned(least: Least) -> Least:
        each_log = np.fmin([values[name] for name in least.envelopes], 0).reshape(-1, *u.shape)
        spans, edges = {}, np.r_[0, n[:, 0], inf]
        for index, name in enumerate(least.envelopes):
            mine = each_log[index].copy()
            each_log[index] = 0
            [wins] = np.nonzero((mine < each_log.min(axis=0) - _LEAST_GAIN).any(axis=1))
            if wins.size:
                each_log[index, wins[0] : wins[-1] + 1] = mine[wins[0] : wins[-1] + 1]
                # It begins to win at frequencies too few for the probes to see.
                spans[name] = float(edges[max(wins[0] - 1, 0)]), float(edges[wins[-1] + 2])
        return Least(least.envelopes, spans)

    return pruned(paper), pruned(wider)
