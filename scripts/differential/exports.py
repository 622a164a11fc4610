"""Judges a stored polynomial's export, with numpy's own evaluation of the coefficients."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from differential.peaks import grid, highest
from differential.rules import Array, Rule
from differential.solvers import FLAT, ROUNDING
from differential.verdicts import Report
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.polynomial import polyvander

from harness import load_polynomial, save_polynomial

Function = Callable[[Array], Array]
BASES = ("chebyshev", "chebyshev", "monomial", "scaled")
CHEBYSHEV_LOSS = 1e-6
"""No conversion to Chebyshev's basis may lose more than this share of a polynomial."""
FAR_ABOVE = 1.05
"""`max_error` is an upper bound, but no more than this many times the truth."""


def reloaded(polynomial: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        save_polynomial(polynomial, Path(folder) / "polynomial.json")
        return load_polynomial(Path(folder) / "polynomial.json")


def _terms(exported: Mapping[str, Any], x: Array) -> Array:
    """Each term's value at n by d points, as the manual defines them."""
    coefficients = np.array(exported["coefficients"])
    if exported["convention"] == "openfhe" and exported["basis"] == "chebyshev":
        coefficients[0] /= 2
    indices = exported["multi_indices"]
    indices = np.arange(len(coefficients))[:, None] if indices is None else np.array(indices)
    low, high = np.reshape(exported["interval"], (-1, 2)).T
    t = x if exported["basis"] == "monomial" else (2 * x - low - high) / (high - low)
    vander = chebvander if exported["basis"] == "chebyshev" else polyvander
    tables = vander(t, indices.max())
    return coefficients * tables[:, np.arange(x.shape[1]), indices].prod(axis=2)


def _along(rule: Rule, direction: Any) -> Function:
    """From t to a point x with ⟨direction,x⟩ = t, in the affine hull of the support."""
    if direction is None:
        return lambda t: t[:, None]
    mean = rule.mean(rule.points)
    centred = rule.points - mean
    deviations = centred @ direction
    slope = rule.mean(deviations[:, None] * centred)
    slope /= slope @ direction
    origin = mean - (mean @ direction) * slope
    return lambda t: origin + np.outer(t, slope)


def _reproduces(
    report: Report, exported: Mapping[str, Any], x: Array, expected: Array, blur: float, size: float
) -> None:
    """`size` is f's, beside which the polynomial may be all rounding."""
    terms = _terms(exported, x)
    size = max(size, np.abs(expected).max())
    allowed = 10 * exported["conversion_error"]
    if exported["basis"] == "chebyshev":
        allowed = min(allowed, CHEBYSHEV_LOSS * size)
    rounding = ROUNDING * np.abs(terms).sum(axis=1).max() + 100 * blur * size
    difference = np.abs(terms.sum(axis=1) - expected).max()
    detail = f"the {exported['basis']} export is {difference:.3g} from the polynomial"
    report.require(difference <= allowed + rounding, detail)


def judge_line_export(
    report: Report,
    exported: Mapping[str, Any],
    polynomial: Any,
    f: Function,
    rule: Rule,
    blur: float,
    is_relative: bool = False,
) -> None:
    """`exported` has the fields of the JSON. `blur` is the relative rounding of x."""
    direction = exported["direction"]
    if direction is not None and np.ptp(rule.points @ direction) < FLAT:
        return  # The form is constant on the support, which says nothing of f along it.
    to_points = _along(rule, direction)
    grids = [grid(*ends) for ends in exported["error_intervals"]]
    t = np.concatenate(grids)
    expected = polynomial(t if exported["direction"] is None else to_points(t).astype(float))
    _reproduces(report, exported, t[:, None], expected, blur, rule.mean(np.abs(f(rule.points))))

    def scale(t: Array) -> Array:
        return np.abs(f(to_points(t))) if is_relative else np.ones(len(t))

    def error(t: Array) -> Array:
        return np.abs(f(to_points(t)) - _terms(exported, t[:, None]).sum(axis=1)) / scale(t)

    stated = exported["max_error"]
    if not np.isfinite(error(t)).all():
        return
    if stated is None:
        report.note("unresolved", "the export has no max_error")
        return
    # No grid finds a value that f takes at one point alone, as sign(x)**2 does.
    witness = np.clip([exported["max_error_at"]], t.min(), t.max())
    largest = np.fmax(highest(error, grids), error(witness)[0])
    terms = np.abs(_terms(exported, t[:, None])).sum(axis=1)
    rounding = np.max((ROUNDING * terms + 100 * blur * np.abs(expected).max()) / scale(t))
    detail = f"the {exported['basis']} export's max_error is {stated:.10g}, not {largest:.10g}"
    lowest = largest * (1 - 1e-9) - rounding
    report.require(lowest <= stated <= FAR_ABOVE * largest + 10 * rounding, detail)


def judge_export(
    report: Report,
    rng: Random,
    polynomial: Any,
    f: Function,
    rule: Rule,
    blur: float,
    is_relative: bool = False,
) -> None:
    basis = rng.choice(BASES)
    if polynomial.is_on_line:
        exported = polynomial.export(basis, convention=rng.choice(["numpy", "openfhe"]))
        fields = vars(exported) | {"direction": polynomial.direction}
        judge_line_export(report, fields, polynomial, f, rule, blur, is_relative)
        return
    exported = polynomial.export(basis)
    low, high = np.transpose(exported.interval)
    x = np.random.default_rng(0).uniform(low, high, (100, len(low)))
    _reproduces(report, vars(exported), x, polynomial(x), blur, rule.mean(np.abs(f(rule.points))))
