"""Residuals from mpmath's own functions on a fixed rule. No code of the product is used.

The rule is told where every feature lies, which the product has to find out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import mpmath as mp
from flint import arb, arb_mat
from mpmath.calculus.quadrature import GaussLegendre

from harness.numerics.balls import working_precision

DIGITS = 60


@dataclass(frozen=True)
class Feature:
    at: mp.mpf
    width: mp.mpf
    is_singular: bool = False
    """Whether it is a pole or a branch point."""


@cache
def _gauss() -> list[tuple[mp.mpf, mp.mpf]]:
    """24 nodes on (0, 1)."""
    return [((1 + x) / 2, w / 2) for x, w in GaussLegendre(mp.mp).calc_nodes(4, mp.mp.prec)]


@cache
def _tanh_sinh(steps: int) -> list[tuple[mp.mpf, mp.mpf]]:
    """On (0, 1), from 1e-49 to 1 - 1e-23."""
    ts = [mp.mpf(k) / steps for k in range(-17 * steps // 4, 7 * steps // 2)]
    nodes = [1 / (1 + mp.exp(-mp.pi * mp.sinh(t))) for t in ts]
    return [(x, x * (1 - x) * mp.pi * mp.cosh(t) / steps) for x, t in zip(nodes, ts, strict=True)]


def rule(
    edges: Sequence[float], features: Sequence[Feature], step: float, parts: int
) -> list[tuple[mp.mpf, mp.mpf]]:
    """Nodes and lengths. Panels triple away from each feature, and are then cut into `parts`."""
    low, high = edges[0], edges[-1]
    cuts = set(map(mp.mpf, edges))
    for each in features:
        gaps = [abs(each.at - other.at) / 2 for other in features if other.at != each.at]
        reach = min(each.width, *gaps) if gaps and each.is_singular else each.width
        cuts.add(each.at)
        while reach < high - low:
            near = [each.at - reach, each.at + reach]
            # The measure's own edges take over once they are the finer.
            cuts.update(x for x in near if reach < 2 * max(abs(x), 1) or reach < 2 * each.width)
            reach *= 3
    singular, nodes = {each.at for each in features if each.is_singular}, []
    for a, b in pairwise(sorted(x for x in cuts if low <= x <= high)):
        count = max(parts * int(mp.ceil((b - a) / step)), parts, 2 * ({a, b} <= singular))
        for start, stop in pairwise([a, *mp.linspace(a, b, count + 1)[1:-1], b]):
            if stop in singular:
                start, stop = stop, start
            unit = _tanh_sinh(8 * parts) if start in singular else _gauss()
            length = stop - start
            nodes += [(start + length * x, abs(length) * w) for x, w in unit]
    return nodes


def residuals(
    nodes: Sequence[tuple[mp.mpf, mp.mpf]], f: Callable[[mp.mpf], mp.mpf], degree: int
) -> list[mp.mpf]:
    """‖f‖ and then r_0..r_degree on weighted nodes, by elimination in the Gram matrix of powers."""
    with working_precision(640):
        rows = []
        for z, weight in nodes:
            point, row = arb(z), [arb(weight).sqrt()]
            for _ in range(degree):
                row.append(row[-1] * point)
            rows.append([*row, row[0] * arb(f(z))])
        matrix = arb_mat(rows)
        gram = (matrix.transpose() * matrix).tolist()
        mass, squares = gram[0][0], [gram[-1][-1]]
        for k in range(degree + 1):
            for row in gram[k + 1 :]:
                factor = row[k] / gram[k][k]
                row[:] = [(a - factor * b).mid() for a, b in zip(row, gram[k], strict=True)]
            squares.append(gram[-1][-1])
        return [mp.sqrt(abs(mp.mpf((square / mass).mid()))) for square in squares]
