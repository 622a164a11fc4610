"""From a formula's text to its tree. Python's parser reads the text; nothing is compiled or run."""

import ast
import difflib
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import pairwise

from harness.formulas.operations import ALIASES, CONSTANTS, FUNCTIONS, OPERATIONS, Operation

MAX_LENGTH = 10_000
MAX_DEPTH = 150

_LONGEST_CHAIN = 32
"""A longer sum or product is regrouped in halves. Shorter ones round as they are written."""
_CHAINS = ((ast.Add, ast.Sub), (ast.Mult, ast.Div))

_VARIABLE = r"x([1-9][0-9]{0,6})?"
_SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


@dataclass(frozen=True)
class Node:
    """An operation on its arguments, or a leaf.

    A `number` holds its value. A `variable` holds its index: 0 for `x`, and j for `xj`.
    """

    name: str
    arguments: tuple["Node", ...] = ()
    value: float = 0.0

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.name]

    def walk(self) -> Iterator["Node"]:
        """Every node of the tree, arguments before the operation on them."""
        for argument in self.arguments:
            yield from argument.walk()
        yield self

    @property
    def is_natural_number(self) -> bool:
        """Whether it is one of the numbers 0, 1, 2…"""
        return self.name == "number" and self.value.is_integer() and self.value >= 0

    @cached_property
    def variables(self) -> frozenset[int]:
        if self.name == "variable":
            return frozenset([int(self.value)])
        return frozenset().union(*(argument.variables for argument in self.arguments))


@lru_cache(maxsize=256)
def parse(text: str) -> Node:
    """The tree of a formula; a `ValueError` names whatever is not allowed in one."""
    node = _convert(_read(text), 0)
    if 0 in node.variables and len(node.variables) > 1:
        raise ValueError(f"the formula {text!r} mixes x with x1, x2…; use one or the other")
    return node


def as_text(node: Node) -> str:
    """A formula that `parse` reads as the same function.

    >>> as_text(parse("2*x1 - exp(-x2)"))
    '((2.0*x1)-exp((-x2)))'
    """
    arguments = [as_text(each) for each in node.arguments]
    if node.name == "number":
        return repr(node.value) if node.value >= 0 else f"({node.value!r})"
    if node.name == "variable":
        return f"x{int(node.value) or ''}"
    if node.name == "negative":
        return f"(-{arguments[0]})"
    if node.name in _SYMBOLS.values():
        return f"({node.name.join(arguments)})"
    return f"{node.name}({','.join(arguments)})" if arguments else node.name


def check_syntax(text: str) -> None:
    """`parse`, except that unknown names pass, since a measure may have coordinates of theirs."""
    tree = _read(text)
    leaves = _leaves(tree)
    if all(_is_known(leaf.id) for leaf in leaves):
        parse(text)
        return
    for leaf in leaves:
        leaf.id = "x1"
    _convert(tree, 0)


def with_names(text: str, names: Sequence[str]) -> str:
    """The formula with x1, x2… for the coordinates' names, in which _ may stand for a space.

    A formula in x1, x2… is taken by position, unless each of its variables is also a name.
    """
    places = {re.sub(r"\W+", "_", name).strip("_"): j for j, name in enumerate(names, 1)}
    places |= {name: j for j, name in enumerate(names, 1)}
    tree = _read(text)
    leaves = _leaves(tree)
    used = {leaf.id for leaf in leaves}
    unknown = sorted(name for name in used if not _is_known(name))
    if unknown:
        missing = [name for name in unknown if name not in places]
        if missing:
            nearest = difflib.get_close_matches(missing[0], places, n=1)
            hint = f"did you mean {nearest[0]}?" if nearest else f"known: {', '.join(names[:20])}"
            raise ValueError(f"unknown name {missing[0]!r} in the formula; {hint}")
    elif any(_leaf(name).variables for name in used):
        variables = {name for name in used if _leaf(name).variables}
        if not variables <= places.keys():
            return text
        places = {name: places[name] for name in variables}
    for leaf in leaves:
        leaf.id = f"x{places[leaf.id]}" if leaf.id in places else leaf.id
    return ast.unparse(tree).replace(" ", "")


def _read(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip().replace("−", "-"), mode="eval")
        return _Regrouping().visit(tree.body)
    except SyntaxError as error:
        raise ValueError(
            f"cannot read the formula {text!r}: {error.msg} (write products with *, as in 2*x)"
        ) from None
    except (RecursionError, MemoryError):
        raise ValueError(
            f"the formula is nested more than {MAX_DEPTH} deep, or has thousands of terms in a row"
        ) from None


class _Regrouping(ast.NodeTransformer):
    """Python reads a flat sum of n terms as n sums inside one another. This makes them log n."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        for direct, inverse in _CHAINS:
            terms: list[tuple[bool, ast.expr]] = []
            rest: ast.expr = node
            while isinstance(rest, ast.BinOp) and isinstance(rest.op, (direct, inverse)):
                terms.append((isinstance(rest.op, inverse), self.visit(rest.right)))
                rest = rest.left
            if terms:
                return _joined([(False, self.visit(rest)), *reversed(terms)], direct(), inverse())
        return self.generic_visit(node)


def _joined(
    terms: Sequence[tuple[bool, ast.expr]], direct: ast.operator, inverse: ast.operator
) -> ast.expr:
    """Each term says whether it is subtracted, or divided by. That is relative to the first."""
    if len(terms) == 1:
        return terms[0][1]
    cut = len(terms) // 2 if len(terms) > _LONGEST_CHAIN else len(terms) - 1
    symbol = direct if terms[cut][0] == terms[0][0] else inverse
    left, right = (_joined(part, direct, inverse) for part in (terms[:cut], terms[cut:]))
    return ast.BinOp(left, symbol, right)


def _leaves(tree: ast.expr) -> list[ast.Name]:
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called]


def _is_known(name: str) -> bool:
    return bool(re.fullmatch(_VARIABLE, name.lower())) or _constant(name) in CONSTANTS


def _constant(name: str) -> str:
    return name.lower().replace("π", "pi")


def _convert(tree: ast.expr, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise ValueError(f"the formula is nested more than {MAX_DEPTH} deep")

    def convert(*trees: ast.expr) -> tuple[Node, ...]:
        return tuple(_convert(each, depth + 1) for each in trees)

    match tree:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            if abs(value) > sys.float_info.max:
                raise ValueError("a number in the formula is above 1.8e308")
            return Node("number", value=float(value))
        case ast.Name(id=name):
            return _leaf(name)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return convert(operand)[0]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return Node("negative", convert(operand))
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write powers with **, as in x**2, not with ^")
        case ast.BinOp(left=left, op=symbol, right=right) if type(symbol) in _SYMBOLS:
            return Node(_SYMBOLS[type(symbol)], convert(left, right))
        case ast.Compare(left=left, ops=symbols, comparators=others) if all(
            type(symbol) in _SYMBOLS for symbol in symbols
        ):
            pairs = zip(symbols, pairwise(convert(left, *others)), strict=True)
            return _chain("*", tuple(Node(_SYMBOLS[type(each)], pair) for each, pair in pairs))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _call(name, convert(*arguments))
    raise ValueError(
        f"{ast.unparse(tree)[:60]!r} is not allowed in a formula, which has numbers, x, "
        "+ - * / **, comparisons, and calls such as exp(x)"
    )


def _leaf(name: str) -> Node:
    match = re.fullmatch(_VARIABLE, name.lower())
    if match:
        return Node("variable", value=int(match[1] or 0))
    if _constant(name) in CONSTANTS:
        return Node(_constant(name))
    raise ValueError(
        f"unknown name {name!r} in the formula; it may use x, or x1, x2…, pi, e, "
        "and the names of a product's coordinates or of a file's columns"
    )


def _call(typed: str, arguments: tuple[Node, ...]) -> Node:
    name = ALIASES.get(typed.lower(), typed.lower())
    if name not in FUNCTIONS:
        nearest = difflib.get_close_matches(name, FUNCTIONS, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"known: {', '.join(FUNCTIONS)}"
        raise ValueError(f"unknown function {typed!r} in the formula; {hint}")
    if FUNCTIONS[name].arity == 2:
        if len(arguments) < 2:
            raise ValueError(f"{typed} takes two arguments or more")
        return _chain(name, arguments)
    if len(arguments) != 1:
        raise ValueError(f"{typed} takes one argument, not {len(arguments)}")
    return Node(name, arguments)


def _chain(name: str, arguments: tuple[Node, ...]) -> Node:
    if len(arguments) > _LONGEST_CHAIN:
        half = len(arguments) // 2
        return Node(name, (_chain(name, arguments[:half]), _chain(name, arguments[half:])))
    return reduce(lambda left, right: Node(name, (left, right)), arguments)
