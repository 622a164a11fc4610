"""A rule's moments in ball arithmetic, with its float nodes and weights read as exact.

A relative change of 1e-16 in the weights moves every residual by only that much, however small
the residual is. So the rule need not be any more exact than doubles make it: only f must be.
"""

from collections.abc import Sequence
from math import isqrt, log

import numpy as np
from flint import arb, arb_mat

from harness.functions import Function
from harness.polynomials.chebyshev_algorithm import Moments, recurrence_from
from harness.polynomials.recurrence import LEAST_LOG_ROOT
from harness.quadrature.gauss.rule import Rule

_CHUNK = 512


class BallRule:
    """A rule's nodes and weights, and the functions' values there, at the working precision."""

    def __init__(self, rule: Rule, functions: Sequence[Function]) -> None:
        self.folded = rule.folded
        kept = rule.log_roots > LEAST_LOG_ROOT
        logs = np.where(kept, 2 * rule.log_roots, 0)
        exponents = np.round(logs / log(2))
        mantissas = np.where(kept, np.exp(logs - exponents * log(2)), 0)
        two = arb(2)
        self.weights = [
            m * two ** int(e) for m, e in zip(mantissas.tolist(), exponents, strict=True)
        ]
        self.y: list[arb] = []
        sides: list[list[arb]] = [[], []] if rule.folded else [[]]
        for part in rule.parts:
            scale, twice_loc = arb(part.scale), 2 * arb(part.loc)
            # In this form y has few bits in the usual case, which makes its powers cheap.
            bases, stretch = part.bases.tolist(), scale / rule.unit
            starts = {base: (arb(base) - rule.shift) / rule.unit for base in set(bases)}
            for base, offset in zip(bases, map(arb, part.offsets.tolist()), strict=True):
                self.y.append(starts[base] + stretch * offset)
                x = base + scale * offset
                sides[0].append(x)
                if rule.folded:
                    sides[1].append(twice_loc - x)
        mirrored = rule.folded and rule.shift == 0
        self.values = [self._evaluate(f, sides, rule, mirrored) for f in functions]
        """For each function, its values; if folded, those of its even and of its odd part."""

    @staticmethod
    def _evaluate(
        function: Function, sides: list[list[arb]], rule: Rule, mirrored: bool
    ) -> list[list[arb]]:
        if not function.has_balls:
            values = [
                list(map(arb, np.nan_to_num(row, posinf=0, neginf=0))) for row in function(rule.x)
            ]
        elif mirrored and function.parity:
            on_right, zeros = list(map(function.ball, sides[0])), [arb(0)] * len(sides[0])
            return [on_right, zeros] if function.parity == "even" else [zeros, on_right]
        else:
            values = [list(map(function.ball, side)) for side in sides]
        if not rule.folded:
            return values
        pairs = list(zip(*values, strict=True))
        return [[(a + b) / 2 for a, b in pairs], [(a - b) / 2 for a, b in pairs]]

    def moments(self, degree: int) -> Moments:
        total = sum(self.weights)
        weighted = [
            [[w * v for w, v in zip(self.weights, half, strict=True)] for half in halves]
            for halves in self.values
        ]
        energies = [
            sum(
                a * b
                for pair in zip(on_right, halves, strict=True)
                for a, b in zip(*pair, strict=True)
            )
            / total
            for on_right, halves in zip(weighted, self.values, strict=True)
        ]
        if self.folded:
            series = [(self.weights, degree + 1)]
            for even, odd in weighted:
                odd = [value * y for value, y in zip(odd, self.y, strict=True)]
                series += [(even, degree // 2 + 1), (odd, (degree + 1) // 2)]
            sums = power_sums([y * y for y in self.y], series)
            powers = _interleave(sums[0], [arb(0)] * degree)
            mixed = [_interleave(*sums[i : i + 2]) for i in range(1, len(sums), 2)]
        else:
            series = [
                (self.weights, 2 * degree + 1),
                *((on_right[0], degree + 1) for on_right in weighted),
            ]
            powers, *mixed = power_sums(self.y, series)
        return Moments(
            recurrence_from([value / total for value in powers]),
            [[value / total for value in each] for each in mixed],
            energies,
        )


def _interleave(even: list[arb], odd: list[arb]) -> list[arb]:
    merged = even + odd
    merged[::2], merged[1::2] = even, odd
    return merged


def power_sums(y: list[arb], series: list[tuple[list[arb], int]]) -> list[list[arb]]:
    """For each (c, count), the sums Σ c_i·y_i^k for k < count.

    With k = a·m + b they are one matrix product, of c·y^(am) by y^b, so that Python does only
    about 2√count multiplications for each node.
    """
    steps = isqrt(sum(count for _, count in series)) + 1
    heights = [-(-count // steps) for _, count in series]
    total = arb_mat(sum(heights), steps)
    for start in range(0, len(y), _CHUNK):
        chunk = y[start : start + _CHUNK]
        baby = [[arb(1)] * len(chunk)]
        for _ in range(steps):
            baby.append([a * b for a, b in zip(baby[-1], chunk, strict=True)])
        stride, giant = baby.pop(), []
        for (coefficients, _), height in zip(series, heights, strict=True):
            row = coefficients[start : start + _CHUNK]
            for level in range(height):
                row = [a * b for a, b in zip(row, stride, strict=True)] if level else row
                giant.append(row)
        total += arb_mat(giant) * arb_mat(baby).transpose()
    flat, sums, start = total.entries(), [], 0
    for (_, count), height in zip(series, heights, strict=True):
        sums.append(flat[start : start + count])
        start += height * steps
    return sums
