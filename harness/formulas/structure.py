"""What the tree of a formula in several variables shows: its linear forms, and its factors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from harness.formulas.evaluation import evaluate
from harness.formulas.syntax import Node
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats

MAX_TERMS = 256
"""A formula that expands to more products than this is not expanded."""

X = Node("variable")
_CONSTANT = 0
"""Variables count from 1, which leaves this key for the part that has none."""
_LARGEST = 2**1000
_ROUNDING = 16 * EPSILON

Affine = dict[int, Fraction]


def _number(value: float) -> Node:
    return Node("number", value=float(value))


def line(start: float, slope: float) -> Node:
    """start + slope·x, with no term that is 0."""
    if not slope:
        return _number(start)
    term = X if slope == 1 else Node("*", (_number(slope), X))
    return Node("+", (term, _number(start))) if start else term


def _reciprocal(node: Node) -> Node:
    return Node("/", (_number(1), node))


def _affine(node: Node) -> Affine | None:
    """The coefficients, if the node is affine, and doubles hold them and their ratios' squares."""
    affine = _exact_affine(node)
    sizes = [abs(c) for c in (affine or {}).values() if c]
    slopes = [abs(c) for j, c in (affine or {}).items() if c and j != _CONSTANT] or [Fraction(1)]
    is_held = all(1 / _LARGEST < c < _LARGEST for c in sizes)
    return affine if is_held and (max(slopes) / min(slopes)) ** 2 < _LARGEST else None


def _exact_affine(node: Node) -> Affine | None:
    """Decimals are exact, so 0.1 and 0.3 are as 1 to 3."""
    if node.name == "variable":
        return {int(node.value): Fraction(1)}
    if node.name in ("+", "-", "negative", "*", "/"):
        parts = [part for part in map(_exact_affine, node.arguments) if part is not None]
        if len(parts) < len(node.arguments):
            return None
        first, last = parts[0], parts[-1]
        if node.name == "negative":
            return {j: -c for j, c in first.items()}
        if node.name in ("+", "-"):
            sign = 1 if node.name == "+" else -1
            return {j: first.get(j, Fraction()) + sign * last.get(j, 0) for j in first | last}
        if not node.arguments[1].variables and last[_CONSTANT]:
            factor = last[_CONSTANT]
            return {j: c * factor if node.name == "*" else c / factor for j, c in first.items()}
        if node.name == "*" and not node.arguments[0].variables:
            return {j: first[_CONSTANT] * c for j, c in last.items()}
    if node.variables:
        return None
    value = float(evaluate(node, np.zeros(1))[0])
    return {_CONSTANT: Fraction(repr(value))} if np.isfinite(value) else None


def in_forms(tree: Node, normalised: bool = True) -> tuple[Node, list[dict[int, float]]]:
    """(g, forms) with f(x) = g(t), where t_i = Σ_j forms[i-1][j]·x_j.

    The forms are those of the largest affine subexpressions, each once, and of length 1.
    """
    found: dict[tuple[tuple[int, Fraction], ...], tuple[int, float]] = {}

    def visit(node: Node) -> Node:
        if not node.variables:
            return node
        affine = _affine(node)
        if affine is None:
            return replace(node, arguments=tuple(map(visit, node.arguments)))
        shift = affine.pop(_CONSTANT, Fraction())
        entries = sorted((j, c) for j, c in affine.items() if c)
        if not entries:
            return _number(float(shift))
        lead = entries[0][1]
        form = tuple((j, c / lead) for j, c in entries)
        length = float(np.linalg.norm([float(c) for _, c in form])) if normalised else 1.0
        place, _ = found.setdefault(form, (len(found) + 1, length))
        result = Node("variable", value=place)
        slope = float(lead) * length
        if slope != 1:
            result = Node("*", (_number(slope), result))
        return Node("+", (result, _number(float(shift)))) if shift else result

    profile = visit(tree)
    return profile, [{j: float(c) / length for j, c in form} for form, (_, length) in found.items()]


def on_flat(tree: Node, matrix: Floats, offset: Floats) -> Node:
    """The formula on the points matrix·y + offset, with a number for each part that is constant.

    Rounding would move such a part to either side of a kink, and with it all of the mass.

    >>> from harness.formulas import parse
    >>> flat = np.ones((2, 1)), np.array([0.3, 0.1])
    >>> on_flat(parse("x1*(x1 > x2 + 0.2)"), *flat) == parse("x1*(0 > 0)")
    True
    """

    def constant(node: Node) -> Node | None:
        affine = _affine(node)
        if affine is None:
            return None
        shift = affine.pop(_CONSTANT, Fraction())
        slopes, rows = np.array(list(affine.values()), float), matrix[[j - 1 for j in affine]]
        if np.any(np.abs(slopes @ rows) > _ROUNDING * (np.abs(slopes) @ np.abs(rows))):
            return None
        terms = (c * Fraction(repr(float(offset[j - 1]))) for j, c in affine.items())
        return _number(float(sum(terms, shift)))

    def visit(node: Node) -> Node:
        if not node.variables:
            return node
        is_comparison = node.name in ("<", "<=", ">", ">=")
        gap = constant(Node("-", node.arguments)) if is_comparison else None
        if gap:
            return Node(node.name, (gap, _number(0)))
        return constant(node) or replace(node, arguments=tuple(map(visit, node.arguments)))

    return visit(tree)


def in_squared_radius(tree: Node) -> Node | None:
    """g with f = g(Σ x_j²) over f's variables, if f is written so."""

    def visit(node: Node) -> Node:
        if node.name == "variable":
            raise LookupError
        if node.arguments:
            base = node.arguments[0]
            squares = Node("*", (base, base)), Node("**", (base, _number(2)))
            if base.name == "variable" and node in squares:
                return base
        return replace(node, arguments=tuple(map(visit, node.arguments)))

    try:
        profile, forms = in_forms(visit(tree), normalised=False)
    except LookupError:
        return None
    return in_x(profile) if forms == [dict.fromkeys(tree.variables, 1.0)] else None


def in_x(node: Node) -> Node:
    """With x for every variable."""
    if node.name == "variable":
        return X
    return replace(node, arguments=tuple(map(in_x, node.arguments))) if node.variables else node


class WaveProduct(NamedTuple):
    """The real part of coefficient·Π_j amplitudes[j](x_j)·exp(i·Σ_j phases[j](x_j)).

    Each tree is in x. The formula's own numbers stay in the trees, so that none is rounded.
    """

    coefficient: complex
    amplitudes: dict[int, Node]
    phases: dict[int, Node]


def as_products(tree: Node, weights: Floats | None = None) -> list[WaveProduct] | None:
    """The formula as a sum of products, if it plainly is one.

    With `weights`, it is a formula in x, which stands for Σ_j weights[j-1]·x_j.
    """
    form = None
    if weights is not None:
        form = {
            j + 1: Node("*", (_number(weights[j]), X)) for j in np.flatnonzero(weights).tolist()
        }
    try:
        return list(map(_with_constants_placed, _Expander(form).products(tree)))
    except _NotSeparableError:
        return None


class _NotSeparableError(Exception):
    pass


def _merged(name: str, left: Mapping[int, Node], right: Mapping[int, Node]) -> dict[int, Node]:
    shared = {j: Node(name, (left[j], right[j])) for j in left.keys() & right.keys()}
    return {**left, **right, **shared}


def _each(name: str, trees: Mapping[int, Node], *others: Node) -> dict[int, Node]:
    return {j: Node(name, (tree, *others)) for j, tree in trees.items()}


def _with_constants_placed(product: WaveProduct) -> WaveProduct:
    first = min({*product.amplitudes, *product.phases} - {_CONSTANT}, default=None)
    amplitudes, phases = dict(product.amplitudes), dict(product.phases)
    if first is None:  # A constant moves no residual, so it may be rounded.
        value = evaluate(amplitudes.pop(_CONSTANT, _number(1)), np.zeros(1))[0]
        return WaveProduct(product.coefficient * value, {}, {})
    for name, trees in (("*", amplitudes), ("+", phases)):
        constant = trees.pop(_CONSTANT, None)
        if constant:
            trees.update(_merged(name, {first: constant}, trees))
    return WaveProduct(product.coefficient, amplitudes, phases)


def _times(left: list[WaveProduct], right: list[WaveProduct]) -> list[WaveProduct]:
    found = []
    for a, b in ((a, b) for a in left for b in right):
        amplitudes = _merged("*", a.amplitudes, b.amplitudes)
        # Re z·Re w = (Re zw + Re zw̄)/2.
        ways = [("+", b.coefficient), ("-", b.coefficient.conjugate())]
        for name, coefficient in ways if a.phases and b.phases else ways[:1]:
            turned = b.phases if name == "+" else _each("negative", b.phases)
            size = a.coefficient * coefficient / (2 if a.phases and b.phases else 1)
            found.append(WaveProduct(size, amplitudes, _merged("+", a.phases, turned)))
        if len(found) > MAX_TERMS:
            raise _NotSeparableError
    return found


def _scaled(products: list[WaveProduct], factor: float) -> list[WaveProduct]:
    return [each._replace(coefficient=factor * each.coefficient) for each in products]


@dataclass(frozen=True)
class _Expander:
    form: dict[int, Node] | None

    def _alone(self, node: Node) -> dict[int, Node] | None:
        """The node under the key of its one variable, or of none."""
        if len(node.variables) > (0 if self.form else 1):
            return None
        return {min(node.variables, default=_CONSTANT): in_x(node)}

    def summands(self, node: Node) -> dict[int, Node]:
        """The node as a sum of functions of one variable each."""
        alone = self._alone(node)
        if alone:
            return alone
        match node.name, node.arguments:
            case "variable", _ if self.form:
                return self.form
            case "negative", (a,):
                return _each("negative", self.summands(a))
            case "+", (a, b):
                return _merged("+", self.summands(a), self.summands(b))
            case "-", (a, b):
                return _merged("+", self.summands(a), _each("negative", self.summands(b)))
            case (("*" | "/"), (a, b)) if not b.variables:
                return _each(node.name, self.summands(a), b)
            case "*", (a, b) if not a.variables:
                return _each("*", self.summands(b), a)
        raise _NotSeparableError

    def _of_factors(self, node: Node, operation: Callable[[Node], Node]) -> list[WaveProduct]:
        """An operation that acts on a product factor by factor."""
        [(coefficient, amplitudes, phases), *rest] = self.products(node)
        if rest or phases:
            raise _NotSeparableError
        amplitudes = _merged("*", {_CONSTANT: _number(coefficient.real)}, amplitudes)
        return [WaveProduct(1, {j: operation(tree) for j, tree in amplitudes.items()}, {})]

    def _exponential(self, node: Node, sign: int = 1) -> list[WaveProduct]:
        summands = self.summands(node if sign > 0 else Node("negative", (node,)))
        return [WaveProduct(1, _each("exp", summands), {})]

    def _power_of_constant(self, base: Node, exponent: Node) -> list[WaveProduct]:
        """A negative a has a real power only at a whole b, and there a^b = |a|^b·cos(πb)."""
        value = evaluate(base, np.zeros(1))[0]
        if value > 0:
            return self._exponential(Node("*", (Node("log", (base,)), exponent)))
        if not value < 0:
            raise _NotSeparableError
        signs = self.products(Node("cos", (Node("*", (Node("pi"), exponent)),)))
        if value == -1:
            return signs
        return _times(signs, self._power_of_constant(Node("negative", (base,)), exponent))

    def products(self, node: Node) -> list[WaveProduct]:
        alone = self._alone(node)
        if alone:
            return [WaveProduct(1, alone, {})]
        found = self._expanded(node)
        if len(found) > MAX_TERMS:
            raise _NotSeparableError
        return found

    def _expanded(self, node: Node) -> list[WaveProduct]:
        arguments: Any = node.arguments
        match node.name, arguments:
            case "variable", _:
                return [WaveProduct(1, {j: tree}, {}) for j, tree in self.summands(node).items()]
            case "negative", (a,):
                return _scaled(self.products(a), -1)
            case (("+" | "-"), (a, b)):
                return self.products(a) + _scaled(self.products(b), 1 if node.name == "+" else -1)
            case "*", (a, b):
                return _times(self.products(a), self.products(b))
            case "/", (a, b):
                return _times(self.products(a), self._of_factors(b, _reciprocal))
            case "**", (a, b) if not a.variables:
                return self._power_of_constant(a, b)
            case "**", (a, Node("negative", (b,))) if b.is_natural_number:
                return self._of_factors(Node("**", (a, b)), _reciprocal)
            case "**", (a, b) if b.is_natural_number and b.value > 0:
                base = self.products(a)
                if len(base) == 1 and not base[0].phases:
                    return self._of_factors(a, lambda tree: Node("**", (tree, b)))
                return reduce(_times, (base for _ in range(int(b.value))))
            case (("abs" | "sign"), (a,)):
                return self._of_factors(a, lambda tree: Node(node.name, (tree,)))
            case "exp", (a,):
                return self._exponential(a)
            case (("cosh" | "sinh"), (a,)):
                mirror = _scaled(self._exponential(a, -1), 1 if node.name == "cosh" else -1)
                return _scaled(self._exponential(a) + mirror, 0.5)
            case (("cos" | "sin"), (a,)):
                return [WaveProduct(1 if node.name == "cos" else -1j, {}, self.summands(a))]
            case (("<" | "<="), (Node("max", both), b)) | ((">" | ">="), (Node("min", both), b)):
                return _times(*(self.products(Node(node.name, (each, b))) for each in both))
        raise _NotSeparableError
