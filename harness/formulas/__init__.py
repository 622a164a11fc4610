"""Users' formulas: parsed into a tree of known operations, and never run as Python."""

from harness.formulas.cancellation import evaluate_accurately, stabilise, substitute
from harness.formulas.enclosures import enclose
from harness.formulas.evaluation import evaluate, evaluate_ball, evaluate_log
from harness.formulas.features import breakpoint_corrections, can_break, find_breakpoints, switches
from harness.formulas.pieces import Piecewise
from harness.formulas.piecewise import as_piecewise, polynomial_degree
from harness.formulas.syntax import Node, parse

__all__ = [
    "Node",
    "Piecewise",
    "as_piecewise",
    "breakpoint_corrections",
    "can_break",
    "enclose",
    "evaluate",
    "evaluate_accurately",
    "evaluate_ball",
    "evaluate_log",
    "find_breakpoints",
    "parse",
    "polynomial_degree",
    "stabilise",
    "substitute",
    "switches",
]
