"""Moments in closed form, from which residuals are proved and not only estimated."""

from collections.abc import Sequence
from math import sqrt

from flint import acb, arb, fmpq_poly

from harness.formulas import Piecewise
from harness.functions import Function
from harness.measures import Law
from harness.numerics.balls import factorials, rational
from harness.polynomials.chebyshev_algorithm import Moments, Recurrence, recurrence_from


def closed_form_moments(law: Law, functions: Sequence[Function], degree: int) -> Moments | None:
    """The moments in the variable Z, if the measure and every function state enough facts."""
    mixed, energies = [], []
    for function in functions:
        pieces, frequency = function.pieces(), function.frequency()
        if pieces is not None:
            found = _piecewise(law, pieces, degree)
        elif frequency:
            found = _wave(law, frequency, degree)
        else:
            found = None
        if found is None:
            return None
        mixed.append(found[0])
        energies.append(found[1])
    recurrence = closed_form_recurrence(law, degree)
    return None if recurrence is None else Moments(recurrence, mixed, energies)


def closed_form_recurrence(law: Law, degree: int) -> Recurrence | None:
    if law.recurrence(0) is not None:
        return list(filter(None, map(law.recurrence, range(degree))))
    powers = law.moments(2 * degree + 1)
    return None if powers is None else recurrence_from(powers)


def falls_below(law: Law, function: Function, degree: int, level: float) -> bool:
    """A forecast for a wave under a classical measure, from r_k ≲ ω^(k+1)·‖π_(k+1)‖/(k+1)!."""
    frequency = function.frequency()
    if not frequency:
        return False
    size = 1.0
    for k in range(degree + 1):
        step = law.recurrence(k)
        if step is None:
            return False
        size *= abs(frequency * law.scale) * sqrt(float(step[1])) / (k + 1)
        if size < level:
            return True
    return False


def wave_moments(law: Law, frequency: arb, count: int) -> list[acb] | None:
    """E Z^k·exp(i·frequency·X): the derivatives of the characteristic function, over i^k."""
    series = law.characteristic(frequency * law.scale, count)
    if series is None:
        return None
    phase = acb(0, frequency * law.loc).exp()
    turns = [phase * unit for unit in (acb(1), acb(0, -1), acb(-1), acb(0, 1))]
    return [
        c * f * turns[k % 4] for k, (c, f) in enumerate(zip(series, factorials(count), strict=True))
    ]


def _wave(law: Law, frequency: float, degree: int) -> tuple[list[arb], arb] | None:
    single = wave_moments(law, arb(frequency), degree + 1)
    double = wave_moments(law, 2 * arb(frequency), 1)
    if single is None or double is None:
        return None
    return [moment.real for moment in single], (1 + double[0].real) / 2


def _piecewise(law: Law, pieces: Piecewise, degree: int) -> tuple[list[arb], arb] | None:
    """f is its first polynomial, plus at each break the change of polynomial above that break."""
    loc, scale = rational(law.loc), rational(law.scale)
    count = max(degree, pieces.degree) + pieces.degree + 1
    mixed, energy, before = [arb(0)] * (degree + 1), arb(0), fmpq_poly()
    for start, in_x in zip((None, *pieces.breaks), pieces.polynomials, strict=True):
        moments = (
            law.moments(count) if start is None else law.upper_moments(count, (start - loc) / scale)
        )
        if moments is None:
            return None
        polynomial = in_x(fmpq_poly([loc, scale]))
        for j, coefficient in enumerate((polynomial - before).coeffs()):
            if coefficient:
                factor = arb(coefficient)
                mixed = [total + factor * moments[j + k] for k, total in enumerate(mixed)]
        squares = (polynomial**2 - before**2).coeffs()
        energy += sum(arb(coefficient) * moments[j] for j, coefficient in enumerate(squares))
        before = polynomial
    return mixed, energy
