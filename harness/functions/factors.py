"""From formulas to the facts of a field: its forms, and its factors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from harness import formulas
from harness.formulas import Node, structure
from harness.formulas.cancellation import evaluate_quickly
from harness.formulas.guides import guides
from harness.formulas.ties import decide_ties
from harness.functions.analytic import Cos, Sin
from harness.functions.base import Complex, Field, Function, Term
from harness.functions.formula import Formula
from harness.parameters import Floats, OfPoints

_MAX_DISTINCT_WEIGHTS = 64
"""Each distinct weight of a ridge function makes factors of its own, which need a quadrature."""


class _Subformula(Formula):
    tree: Any

    def formula_tree(self) -> Node:
        return self.tree


def field_of(tree: Node, dimension: int) -> Field:
    """A formula in x1, x2…, with whatever its tree shows."""
    plain, radial = _plain_field(tree), structure.in_squared_radius(tree)
    plain = replace(plain, radial=_Subformula(tree=radial) if radial else None)
    profile, entries = structure.in_forms(tree)
    if all(len(each) == 1 for each in entries):
        return plain
    forms = np.zeros((len(entries), dimension))
    for form, by_variable in zip(forms, entries, strict=True):
        form[np.subtract(list(by_variable), 1)] = list(by_variable.values())
    ridge = (_Subformula(tree=structure.in_x(profile)), forms[0]) if len(forms) == 1 else None
    return replace(plain, ridge=ridge, subspace=(_plain_field(profile), forms))


def _plain_field(tree: Node) -> Field:
    indices = sorted(tree.variables)

    def on_points(function: Callable[[Any], Floats]) -> OfPoints:
        return lambda points: function({j: points[..., j - 1] for j in indices})

    return Field(
        evaluate=on_points(partial(_evaluate, tree)),
        variables=[j - 1 for j in indices],
        switches=[on_points(switch) for switch in formulas.switches(tree)],
        polynomial_degree=formulas.polynomial_degree(tree),
        terms=_terms(structure.as_products(tree)),
        guides=[guide.through(on_points) for guide in guides(tree)],
        on_line=partial(_on_line, tree),
    )


def _on_line(tree: Node, point: Floats, slope: Floats) -> Function:
    lines = {j: structure.line(point[j - 1], slope[j - 1]) for j in tree.variables}
    return _Subformula(tree=formulas.substitute(tree, lines))


def _evaluate(tree: Node, x: dict[int, Floats]) -> Floats:
    return decide_ties(tree, x, evaluate_quickly(tree, x))


def _terms(products: Sequence[structure.WaveProduct] | None) -> list[Term] | None:
    @cache
    def factor(amplitude: Node | None, phase: Node | None) -> Function | Complex:
        if phase is None:
            return _Subformula(tree=amplitude)
        parts = (Node(name, (phase,)) for name in ("cos", "sin"))
        real, imag = (Node("*", (amplitude, each)) if amplitude else each for each in parts)
        return Complex(_Subformula(tree=real), _Subformula(tree=imag))

    if products is None:
        return None
    return [
        Term(c, {j - 1: factor(amplitudes.get(j), phases.get(j)) for j in amplitudes | phases})
        for c, amplitudes, phases in products
    ]


def ridge_terms(function: Function, u: Floats) -> list[Term] | None:
    """g(⟨u,x⟩) as a sum of products, if g is made of waves, exponentials and small powers."""
    variables = np.flatnonzero(u)
    distinct, kinds = np.unique(u[variables], return_inverse=True)
    frequency = function.frequency()
    if frequency:
        omegas = (frequency * distinct).tolist()
        waves = [Complex(Cos(omega=omega), Sin(omega=omega), omega) for omega in omegas]
        return [Term(1.0, {j: waves[k] for j, k in zip(variables.tolist(), kinds, strict=True)})]
    tree = function.formula_tree()
    if tree is None or distinct.size > _MAX_DISTINCT_WEIGHTS or variables.size > 10_000:
        return None
    return _terms(structure.as_products(tree, u))
