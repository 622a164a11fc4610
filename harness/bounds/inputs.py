"""A measure and a function, reduced to the facts on the line that the bounds need."""

from dataclasses import dataclass
from math import hypot, inf

import numpy as np

from harness.bounds.constants.directions import law_of, projected
from harness.bounds.constants.laws import Constants
from harness.bounds.errors import HypothesisError
from harness.bounds.formula_spectra import formula_spectrum
from harness.functions import Column, Field, Function, FunctionClass, Target
from harness.functions.coercion import TargetLike, as_target, is_target_like
from harness.functions.spectra import Band, Spectrum
from harness.measures import Measure, Source, as_measure, law_of_forms
from harness.measures.law import gaussian_deviation
from harness.parameters import Floats

_ROUNDING = 1e-12


def _spectrum_of(target: Target) -> Spectrum | None:
    stated = target.spectrum()
    tree = target.formula_tree() if stated is None and isinstance(target, Function) else None
    return stated if tree is None else formula_spectrum(tree)


def _correlation(measure: Measure, sigma: float | None) -> float | None:
    deviation = _largest_gaussian_deviation(measure.canonical()) if sigma else None
    return deviation / hypot(deviation, sigma) if deviation and sigma else None


def _largest_gaussian_deviation(measure: Measure) -> float | None:
    """That of its widest direction, if the measure is a Gaussian."""
    marginals = measure.marginals()
    if marginals:
        deviations = [gaussian_deviation(law) or inf for law in marginals.laws]
        return max(deviations) if max(deviations) < inf else None
    image = measure.linear_image()
    of_base = image and _largest_gaussian_deviation(image.base)
    if image and of_base:
        return of_base * float(np.linalg.norm(image.matrix, 2))
    return gaussian_deviation(measure)


@dataclass(frozen=True)
class BoundInputs:
    """The function's facts are those of z ↦ f(centre + scale·z)."""

    law: Constants
    spectrum: Spectrum | None
    derivative: tuple[int, float] | None
    """(k, L) for f itself, whose L gains the factor scale^k."""
    sigma: float | None
    directions: int = 1
    """On how many the function depends. Beyond one, only G and M apply."""
    spectral_density: Band | None = None
    height: float = 1.0
    """Of the function that was smoothed."""
    correlation: float | None = None
    """Under a Gaussian, the largest between a form of X and that of X + σZ."""

    @classmethod
    def of(cls, measure: Measure, function: TargetLike, degree: int, seed: int) -> "BoundInputs":
        target = as_target(function) if is_target_like(function) else None
        if target is None or isinstance(target, Column):
            raise HypothesisError("labels and plain callables state no spectrum")
        source = Source(as_measure(measure))
        measure, profile = source.measure, target
        direction: Floats | None = None
        if isinstance(target, Function):
            field = target.field_under(source, seed)
            if field.ridge is None:
                return cls._of_several_forms(measure, field, target.smoothing(), degree)
            profile, direction = field.ridge
        elif isinstance(target, FunctionClass):
            if target.forms > 1:
                return cls._of_smoothed(measure, target.smoothing(), target.forms, degree)
            if target.direction != "all":
                direction = target.unit_vector(measure.dimension, seed)
        spectrum, density = _spectrum_of(profile), profile.spectral_density()
        derivative, sigma = profile.derivative_bound(), profile.smoothing()
        if not (spectrum or density or derivative or sigma):
            raise HypothesisError("the function states no spectrum and no bound on a derivative")
        law = law_of(measure, direction, degree)
        spectrum = spectrum and spectrum.moved(stretch=law.scale)
        seen = None if direction is None else projected(measure, direction)
        return cls(
            law,
            spectrum,
            derivative,
            sigma and sigma / law.scale,
            spectral_density=density and density.moved(1.0, law.scale),
            height=profile.smoothed_height(),
            correlation=_correlation(seen or measure, sigma),
        )

    @classmethod
    def _of_several_forms(
        cls, measure: Measure, field: Field, sigma: float | None, degree: int
    ) -> "BoundInputs":
        if not (sigma and field.subspace):
            raise HypothesisError("the function states no spectrum: it is no g(⟨u,x⟩)")
        forms = field.subspace[1]
        is_orthonormal = np.allclose(forms @ forms.T, np.eye(len(forms)), rtol=0, atol=_ROUNDING)
        reduction = law_of_forms(measure, forms if is_orthonormal else np.linalg.qr(forms.T)[0].T)
        seen = reduction.measure if reduction else measure
        return cls._of_smoothed(seen, sigma, min(forms.shape), degree)

    @classmethod
    def _of_smoothed(
        cls, measure: Measure, sigma: float | None, directions: int, degree: int
    ) -> "BoundInputs":
        if not sigma:
            raise HypothesisError("a function of several forms has a bound only if it is smoothed")
        law, correlation = law_of(measure, None, degree), _correlation(measure, sigma)
        return cls(law, None, None, sigma / law.scale, directions, correlation=correlation)

    def largest_density(self) -> float:
        height = self.law.largest_density
        if height is None:
            raise HypothesisError("B2 needs a bounded density, and the measure states no bound")
        if height == inf:
            raise HypothesisError("B2 needs a bounded density, which the measure does not have")
        return height
