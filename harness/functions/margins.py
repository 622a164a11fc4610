"""Points for an intersection of halfspaces with a margin (Definition 8.1).

A point is positive if every ⟨w_i,x⟩ ≥ 0, and a negative one needs some ⟨w_i,x⟩ ≤ -margin. Leaving
out the points between would leave almost no negative one in high dimension, so they are moved.
"""

from collections.abc import Callable
from functools import partial
from math import inf, sqrt

import numpy as np

from harness.measures import Measure, as_law, has_density
from harness.parameters import Floats

# On the sphere ⟨w,x⟩ is of order 1/√d. Far below the margin, the one halfspace Σ⟨w_i,x⟩ > -margin/2
# would be perfect, so the forms are first stretched to a deviation of this many margins.
_DEVIATION_IN_MARGINS = 2.0


def with_margin(measure: Measure, forms: Floats, margin: float) -> Callable[[Floats], Floats]:
    """A map from the measure's points to points outside the margin, for orthonormal forms."""
    radial = measure.radial()
    radius = inf
    if radial and not np.any(radial.centre):
        radius = sqrt(as_law(radial.squared_radius).support_on_line().ends[1])
    if margin >= radius:
        raise ValueError(f"no point has the margin {margin:g} in a ball of radius {radius:g}")
    if radius < inf:
        return partial(_within_ball, forms, margin, radius)
    return partial(_pushed if radial or has_density(measure) else _reflected, forms, margin)


def _within_ball(forms: Floats, margin: float, radius: float, points: Floats) -> Floats:
    """Labels stay, and the norm r becomes √(margin² + (1 - margin²/radius²)·r²) in both classes."""
    stretch = max(_DEVIATION_IN_MARGINS * margin * sqrt(points.shape[1]) / radius, 1)
    kept = 1 - (margin / radius) ** 2
    squares = np.einsum("nd,nd->n", points, points)
    points = _with_norms(points + (stretch - 1) * (points @ forms.T) @ forms, kept * squares)
    values = points @ forms.T
    least, worst = values.min(axis=1), forms[values.argmin(axis=1)]
    negative = points - (least + np.hypot(least, margin))[:, None] * worst
    positive = _with_norms(points, kept * squares + margin**2)
    return np.where(least[:, None] < 0, negative, positive)


def _with_norms(points: Floats, squares: Floats) -> Floats:
    return points * np.sqrt(squares / np.einsum("nd,nd->n", points, points))[:, None]


def _pushed(forms: Floats, margin: float, points: Floats) -> Floats:
    """Each negative point moves by the margin against its most violated halfspace."""
    values = points @ forms.T
    return points - margin * (values.min(axis=1, keepdims=True) < 0) * forms[values.argmin(axis=1)]


def _reflected(forms: Floats, margin: float, points: Floats) -> Floats:
    """A point that left the measure's atoms would show its label, so only those in the margin move.

    They are reflected to the positive side, which keeps their norms.
    """
    values = points @ forms.T
    is_inside = values.min(axis=1, keepdims=True) > -margin
    return points - 2 * (is_inside * np.minimum(values, 0)) @ forms
