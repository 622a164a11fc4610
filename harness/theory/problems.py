"""A measure and a function, reduced to the facts on the line that the bounds need."""

from dataclasses import dataclass
from math import inf

import numpy as np

from harness.functions import Function
from harness.functions.coercion import FunctionLike, as_function
from harness.functions.spectra import Spectrum
from harness.measures import Measure, Source, as_measure, law_of_forms
from harness.theory.constants.directions import law_of
from harness.theory.constants.laws import Constants
from harness.theory.errors import HypothesisError
from harness.theory.formula_spectra import formula_spectrum


def spectrum_of(function: Function) -> Spectrum | None:
    if (stated := function.spectrum()) is None and (tree := function.formula_tree()) is not None:
        return formula_spectrum(tree)
    return stated


@dataclass(frozen=True)
class BoundInputs:
    """The function's facts are those of z ↦ f(centre + scale·z)."""

    law: Constants
    spectrum: Spectrum | None
    derivative: tuple[int, float] | None
    """(k, L) for f itself, whose L gains the factor scale^k."""
    sigma: float | None
    directions: int = 1
    """On how many the function depends. Beyond one, only G applies."""

    @classmethod
    def of(cls, measure: Measure, function: FunctionLike, degree: int, seed: int) -> "BoundInputs":
        if not callable(function) and not isinstance(function, str):
            raise HypothesisError("labels and plain callables state no spectrum")
        measure, function = as_measure(measure), as_function(function)
        if function.label_column is not None:
            raise HypothesisError("labels and plain callables state no spectrum")
        source = Source(measure)
        measure = source.measure
        if function.is_class:
            profile, direction = function, function.unit_vector(measure.dimension, seed)
        elif (field := function.field_under(source, seed)).ridge:
            profile, direction = field.ridge
        elif (sigma := function.smoothing()) and field.subspace:
            forms = field.subspace[1]
            is_orthonormal = np.allclose(forms @ forms.T, np.eye(len(forms)), 0, 1e-12)
            reduction = law_of_forms(
                measure, forms if is_orthonormal else np.linalg.qr(forms.T)[0].T
            )
            law = law_of(reduction.measure if reduction else measure, None, degree)
            return cls(law, None, None, sigma / law.scale, min(forms.shape))
        else:
            raise HypothesisError("the function states no spectrum: it is no g(⟨u,x⟩)")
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
