"""From a domain and a function to a `ErrorTable`."""

import numpy as np

from harness.approximation.norms.lagrange import Lagrange, leja_points
from harness.approximation.norms.remainder import ExactRemainder, Remainder
from harness.approximation.norms.table import ErrorTable
from harness.functions import Function
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.quadrature.chebyshev.domain import MAX_PANELS, Domain
from harness.quadrature.chebyshev.rule import (
    ORDER,
    QUADRATURE,
    TO_SERIES,
    Points,
    Resolved,
    resolve,
)
from harness.quadrature.mesh.panels import Panels

MAX_ENTRIES = 2**27
"""Of a table: 1 GiB."""

_NODES_PER_PANEL = 10
_IS_INNER = (np.arange(ORDER) % (ORDER - 1)) > 0
_PILED_UP = 1e-3
"""A share of E|f - p| that only a divergent integral leaves in the last panels: 1/x leaves 1e-2."""
_BEYOND_LAST_PANEL = 100.0
"""What lies past the last panel, over that panel's own: enough for 1/x^1.0002."""
_LEAST_SIZE = 1e-2
"""Of a basis polynomial's mean on a panel: a smaller one is resolved only to that."""
_BESIDE = 1e-9
"""Within this share of |x|, or within the next of 0, a panel lies beside its origin."""
_BESIDE_ZERO = 1e-270
_MISSED_PEAK = 0.01


def choose_basis(domain: Domain, degree: int) -> tuple[Panels, Lagrange]:
    """Leja points among the atoms and the panels' points, which must be several times as dense."""
    count = domain.atoms.size + ORDER * domain.panels.size
    entries = count * (degree + 2)
    if entries > MAX_ENTRIES:
        raise OutOfReachError(
            f"degree {degree} on {count:,} points needs {entries / 2**27:.1f} GiB; "
            f"the limit is {MAX_ENTRIES >> 27} GiB"
        )
    panels = domain.panels
    while True:
        inner = domain.points(panels).take(np.tile(_IS_INNER, panels.size))
        points = Points.join(inner, domain.atoms)
        chosen, log_products = leja_points(points, degree + 1)
        counts = np.bincount(chosen[chosen < inner.size] // (ORDER - 2), minlength=panels.size)
        is_crowded = counts > _NODES_PER_PANEL
        if not is_crowded.any() or panels.size > MAX_PANELS:
            return panels, Lagrange(points.take(chosen), log_products)
        panels = Panels.join(panels.take(~is_crowded), panels.take(is_crowded).split())


def quadrature(domain: Domain, degree: int) -> tuple[Points, float]:
    """A rule for the polynomials of a degree under μ, and its relative error."""
    panels, basis = choose_basis(domain, degree)

    def evaluate(some: Panels) -> tuple[Floats, Floats]:
        return basis(domain.points(some)).reshape(some.size, ORDER, -1), np.zeros(some.size)

    at_atoms = np.abs(basis(domain.atoms))
    if not panels.size:
        return domain.atoms, domain.weight_error + float((domain.beyond @ at_atoms).max())
    found = resolve(panels, evaluate, True, _most_panels(panels, degree), _LEAST_SIZE)
    is_last = found.is_stuck | found.panels.is_cut
    errors = np.abs(TO_SERIES[-1] @ found.values).sum(axis=0) + domain.beyond @ at_atoms
    errors += _BEYOND_LAST_PANEL * (QUADRATURE @ np.abs(found.values[is_last])).sum(axis=0)
    points = domain.points(found.panels)
    log_weights = points.log_weight + np.tile(np.log(QUADRATURE), found.panels.size)
    rule = Points.join(points._replace(log_weight=log_weights), domain.atoms)
    return rule.take(rule.log_weight > -np.inf), domain.weight_error + float(errors.max())


def _most_panels(panels: Panels, degree: int) -> int:
    return min(panels.size + MAX_PANELS, MAX_ENTRIES // 4 // (ORDER * (degree + 2)))


def tabulate(
    domain: Domain, function: Function | None, degree: int, is_exact: bool
) -> tuple[ErrorTable, Lagrange]:
    """Without a function, the atoms' labels are approximated."""
    panels, basis = choose_basis(domain, degree)
    remainder = (ExactRemainder if is_exact else Remainder)(function, basis)
    columns = basis.nodes.size + 1

    def by_panel(rows: Floats, errors: Floats) -> tuple[Floats, Floats]:
        errors = errors.reshape(-1, ORDER)
        noise = errors @ QUADRATURE if domain.is_mass else errors.max(axis=1)
        return rows.reshape(-1, ORDER, columns), noise

    def evaluate(some: Panels) -> tuple[Floats, Floats]:
        points = domain.points(some, is_exact)
        rows = basis(points)
        values, errors = remainder(points, rows)
        return by_panel(np.column_stack([values, rows]), errors)

    points = Points.join(domain.points(panels, is_exact), domain.atoms)
    rows = basis(points)
    values, errors = remainder.start(points, rows)
    rows, count = np.column_stack([values, rows]), ORDER * panels.size
    atoms, sizes = rows[count:], np.abs(rows[count:]).max(axis=0, initial=0)
    first = by_panel(rows[:count], errors[:count])
    most = 0 if remainder.vanishes else _most_panels(panels, degree)
    found = resolve(panels, evaluate, is_exact, most, sizes, first)

    # A panel that cannot be halved is kept as its points.
    kept, stuck = found.panels.take(~found.is_stuck), found.panels.take(found.is_stuck)
    at_stuck, points = found.values[found.is_stuck], domain.points(stuck, is_exact)
    if domain.is_mass:
        _check_integrable(domain, found, atoms)
        at_stuck, missed = at_stuck * QUADRATURE[:, None], np.zeros(stuck.size)
    else:
        missed = _missed_peaks(domain, found, atoms)
    is_last = np.r_[kept.is_cut, np.ones(points.size, bool)]
    beyond = np.where(is_last & domain.is_mass, _BEYOND_LAST_PANEL, 0.0)
    middles = domain.points(kept, is_exact).take(slice(ORDER // 2, None, ORDER))
    noise = np.r_[found.noise[~found.is_stuck], np.repeat(missed, ORDER), errors[count:]]
    # The solvers take the sum of the errors under μ, and otherwise the largest.
    noise[0] += np.exp(domain.log_doubt - remainder.exponent * np.log(2))
    directions = np.r_[kept.side, np.zeros(points.size + domain.atoms.size)]
    table = ErrorTable(
        TO_SERIES @ found.values[~found.is_stuck],
        np.concatenate([at_stuck.reshape(-1, columns), atoms]) if stuck.size else atoms,
        remainder.polynomial,
        noise,
        np.r_[beyond, domain.beyond],
        np.column_stack([_ranks(Points.join(middles, points, domain.atoms)), directions]),
        np.ones(columns - 1),
        kept,
        Points.join(points, domain.atoms).x[:, None],
        remainder.at_nodes,
        remainder.exponent,
        domain.weight_error,
    )
    return table, basis


def _ranks(points: Points) -> Floats:
    x = points.x
    return np.argsort(np.lexsort(((points.base - x) + points.offset, x))).astype(float)


def _where(domain: Domain, panel: Panels) -> str:
    x = domain.points(panel).x[ORDER // 2]
    if panel.is_cut[0]:
        return f"toward {'-' if panel.side[0] < 0 else ''}∞"
    return f"at x = {round(x, 9) + 0:.6g}"


def _check_integrable(domain: Domain, found: Resolved, atoms: Floats) -> None:
    masses = np.abs(found.values[:, 1:-1, 0]) @ QUADRATURE[1:-1]
    last = np.where(found.is_stuck | found.panels.is_cut, masses, 0)
    if last.sum() > _PILED_UP * (masses.sum() + np.abs(atoms[:, 0]).sum()):
        where = _where(domain, found.panels.take([last.argmax()]))
        raise UndefinedError(f"f does not seem to be in L¹(μ): |f|·μ piles up {where}")


def _missed_peaks(domain: Domain, found: Resolved, atoms: Floats) -> Floats:
    """For each stuck panel, how far g may go beyond its values at the points.

    Nothing is missed at a jump, where g takes two values, nor beside a special point whose own
    value is among the atoms.
    """
    panels, values = found.panels.take(found.is_stuck), found.values[found.is_stuck, :, 0]
    gaps = np.sort(np.diff(np.sort(values), axis=1))
    missed = 4 * gaps[:, :-1].sum(axis=1)
    is_listed = np.isin(panels.base, domain.atoms.base) & (panels.slip == 0)
    missed[is_listed & (panels.far <= _BESIDE * np.abs(panels.base) + _BESIDE_ZERO)] = 0
    others = np.abs(np.r_[found.values[~found.is_stuck, :, 0].ravel(), atoms[:, 0]]).max(initial=0)
    if missed.max(initial=0) > _MISSED_PEAK * others:
        where = _where(domain, panels.take([missed.argmax()]))
        if np.abs(values).max() > 2 * others:
            raise UndefinedError(f"f does not seem to be bounded: it has a pole {where}")
        raise OutOfReachError(f"f may be unbounded {where}")
    return missed
