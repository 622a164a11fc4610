"""A number that is given as a formula in other keys, such as `1/sqrt(${measure.dim})`.

Sums, products and quotients are exact until the end, so `ceil(0.1*${samples})` is 3 for 30.
"""

import ast
import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from harness.sweep.columns import NUMBER
from harness.sweep.errors import nearest

Number = int | Fraction | float

REFERENCE = re.compile(r"\$\{(?:[^{}]|\{[^{}]*\})*\}")
_SIGNS = re.compile(r"[\w .+\-*/^%(),]{1,1000}", re.ASCII)
_MOST_BITS = 10_000
"""Of an exact power."""
_CONSTANTS = {"pi": math.pi, "e": math.e}
_ROUNDING = 1e-14
"""A float that is relatively so near to a whole number is taken for it, as log(1000, 10) is."""


def _whole(value: Number) -> Number:
    is_near = isinstance(value, float) and math.isclose(value, round(value), rel_tol=_ROUNDING)
    return round(value) if is_near else value


def _floor(value: Number) -> int:
    return math.floor(_whole(value))


def _quotient(top: Number, bottom: Number) -> Number:
    return Fraction(1) * top / bottom


def _remainder(top: Number, bottom: Number) -> Number:
    return 0 if isinstance(_whole(_quotient(top, bottom)), int) else top % bottom


_FUNCTIONS: dict[str, Callable[..., Number]] = {
    each.__name__: each
    for each in (
        *(math.sqrt, math.exp, math.log, math.log2, math.log10, math.sin, math.cos, math.tanh),
        *(math.comb, round, abs, min, max),
    )
}
_FUNCTIONS |= {"floor": _floor, "ceil": lambda x: math.ceil(_whole(x))}


def _power(base: Any, exponent: Any) -> Number:
    is_exact = not isinstance(base, float) and isinstance(exponent, int)
    if (
        not is_exact
        or abs(exponent) * sum(map(int.bit_length, base.as_integer_ratio())) > _MOST_BITS
    ):
        return math.pow(base, exponent)
    return (base if exponent >= 0 else Fraction(base)) ** exponent


_OPERATORS: dict[type, Callable[..., Number]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _quotient,
    ast.FloorDiv: lambda top, bottom: _floor(_quotient(top, bottom)),
    ast.Mod: _remainder,
    ast.Pow: _power,
}


def is_formula(text: str) -> bool:
    """A plain number or word is none, nor a lone `${key}`, nor a call such as `range(1,5)`."""
    body = without_references(text).strip()
    if NUMBER.fullmatch(body) or not _SIGNS.fullmatch(body):
        return False
    try:
        tree = _parsed(body)
    except (SyntaxError, RecursionError):
        return False
    if isinstance(tree, ast.Call):
        return ast.unparse(tree.func) in _FUNCTIONS
    if isinstance(tree, ast.Name):
        return tree.id in _CONSTANTS
    return isinstance(tree, ast.BinOp | ast.UnaryOp)


def refers_to_keys(text: str) -> bool:
    """Whether it has a `${key}`, and nothing of the environment's."""
    references = REFERENCE.findall(text)
    return bool(references) and not any(":" in reference for reference in references)


def without_references(text: str) -> str:
    """With the names `_0`, `_1`, … in place of its `${...}`."""
    numbers = itertools.count()
    return REFERENCE.sub(lambda _: f" _{next(numbers)} ", text)


def value_of(body: str, *referred: Any) -> int | float:
    """`body` is a formula `without_references`, and `referred` are their values."""
    if not all(NUMBER.fullmatch(str(value)) for value in referred):
        raise ValueError("a key in the formula holds no number")
    try:
        names = {f"_{place}": _exact(value) for place, value in enumerate(referred)}
        value = _evaluated(_parsed(body), _CONSTANTS | names)
        rounded = float(value)
    except ZeroDivisionError:
        raise ValueError("the formula divides by zero") from None
    except (OverflowError, TypeError, RecursionError) as error:
        raise ValueError(f"the formula has no value ({error})") from None
    if not math.isfinite(rounded) or (value and not rounded):
        raise ValueError("the formula's value lies outside the range of floats")
    return value if isinstance(value, int) else rounded


def _parsed(body: str) -> ast.expr:
    return ast.parse(body.strip().replace("^", "**"), mode="eval").body


def _exact(value: Any) -> Number:
    """A decimal counts as it is written, not as the float nearest to it."""
    if str(value).lstrip("+-").isdigit():
        return int(value)
    return Fraction(repr(float(value))) if math.isfinite(float(value)) else float(value)


def _evaluated(node: ast.expr, names: Mapping[str, Number]) -> Number:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return _exact(value)
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluated(operand, names))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluated(left, names), _evaluated(right, names))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            if name not in _FUNCTIONS:
                raise ValueError(f"a formula has no function {name}. {nearest(name, _FUNCTIONS)}")
            return _FUNCTIONS[name](*(_evaluated(each, names) for each in arguments))
    unknown = ast.unparse(node)
    raise ValueError(f"'{unknown}' is no number; write a key as ${{{unknown}}}, in single quotes")
