"""A measure and a function, reduced to the facts on the line that the bounds need."""

from dataclasses import dataclass
from math import inf

import numpy as np

from harness.bounds.constants.directions import law_of
from harness.bounds.constants.laws import Constants
from harness.bounds.errors import HypothesisError
from harness.bounds.formula_spectra import formula_spectrum
from harness.functions import Column, Field, Function, Target
from harness.functions.coercion import TargetLike, as_target, is_target_like
from harness.functions.spectra import Spectrum
from harness.measures import Measure, Source, as_measure, law_of_forms

_ROUNDING = 1e-12


def _spectrum_of(target: Target) -> Spectrum | None:
    stated = target.spectrum()
    tree = target.formula_tree() if stated is None and isinstance(target, Function) else None
    return stated if tree is None else formula_spectrum(tree)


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
    def of(cls, measure: Measure, function: TargetLike, degree: int, seed: int) -> "BoundInputs":
        target = as_target(function) if is_target_like(function) else None
        if target is None or isinstance(target, Column):
            raise HypothesisError("labels and plain callables state no spectrum")
        source = Source(as_measure(measure))
        measure, profile = source.measure, target
        if isinstance(target, Function):
            field = target.field_under(source, seed)
            if field.ridge is None:
                return cls._of_several_forms(measure, field, target.smoothing(), degree)
            profile, direction = field.ridge
        else:
            direction = target.unit_vector(measure.dimension, seed)
        spectrum = _spectrum_of(profile)
        derivative, sigma = profile.derivative_bound(), profile.smoothing()
        if spectrum is None and derivative is None and sigma is None:
            raise HypothesisError("the function states no spectrum and no bound on a derivative")
        law = law_of(measure, direction, degree)
        spectrum = spectrum and spectrum.moved(stretch=law.scale)
        return cls(law, spectrum, derivative, sigma and sigma / law.scale)

    @classmethod
    def _of_several_forms(
        cls, measure: Measure, field: Field, sigma: float | None, degree: int
    ) -> "BoundInputs":
        if not (sigma and field.subspace):
            raise HypothesisError("the function states no spectrum: it is no g(⟨u,x⟩)")
        forms = field.subspace[1]
        is_orthonormal = np.allclose(forms @ forms.T, np.eye(len(forms)), rtol=0, atol=_ROUNDING)
        reduction = law_of_forms(measure, forms if is_orthonormal else np.linalg.qr(forms.T)[0].T)
        law = law_of(reduction.measure if reduction else measure, None, degree)
        return cls(law, None, None, sigma / law.scale, min(forms.shape))

    def largest_density(self) -> float:
        height = self.law.largest_density
        if height is None:
            raise HypothesisError("B2 needs a bounded density, and the measure states no bound")
        if height == inf:
            raise HypothesisError("B2 needs a bounded density, which the measure does not have")
        return height
