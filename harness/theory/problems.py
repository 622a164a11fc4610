"""A measure and a function, reduced to the facts on the line that the bounds need."""

from dataclasses import dataclass
from math import inf

from harness.functions import Column, Expression, Function
from harness.functions.classes import FunctionClass
from harness.functions.spectra import Spectrum
from harness.measures import Measure
from harness.parameters import Floats
from harness.theory.errors import HypothesisError
from harness.theory.formula_spectra import formula_spectrum
from harness.theory.laws import Law, law_of


def ridge_of(measure: Measure, function: Function, seed: int) -> tuple[Function, Floats]:
    """(g, u) with f(x) = g(⟨u,x⟩)."""
    if isinstance(function, Column) or not isinstance(function, Function):
        raise HypothesisError("labels and plain callables state no spectrum")
    dimension = measure.dimension
    if isinstance(function, FunctionClass):
        return function, function.unit_vector(dimension, seed)
    if (ridge := function.field(dimension, seed).ridge) is None:
        raise HypothesisError("the function states no spectrum: it is no g(⟨u,x⟩)")
    return ridge


def spectrum_of(function: Function) -> Spectrum | None:
    stated = function.spectrum()
    if stated is None and isinstance(function, Expression):
        return formula_spectrum(function.tree)
    return stated


@dataclass(frozen=True)
class BoundInputs:
    """The function's facts are those of z ↦ f(centre + scale·z)."""

    law: Law
    spectrum: Spectrum | None
    derivative: tuple[int, float] | None
    """(k, L) for f itself, whose L gains the factor scale^k."""
    sigma: float | None

    @classmethod
    def of(cls, measure: Measure, function: Function, degree: int, seed: int) -> "BoundInputs":
        if not isinstance(function, Column):
            measure = measure.loaded()
        profile, direction = ridge_of(measure, function, seed)
        spectrum = spectrum_of(profile)
        derivative, sigma = profile.derivative_bound(), profile.smoothing()
        if spectrum is None and derivative is None and sigma is None:
            raise HypothesisError("the function states no spectrum and no bound on a derivative")
        law = law_of(measure, direction, degree)
        spectrum = spectrum and spectrum.moved(stretch=law.scale)
        return cls(law, spectrum, derivative, sigma and sigma / law.scale)

    def largest_density(self) -> float:
        if (height := self.law.largest_density) is None:
            raise HypothesisError("B2 needs a bounded density, and the measure states no bound")
        if height == inf:
            raise HypothesisError("B2 needs a bounded density, which the measure does not have")
        return height
