"""The counts that a run ends with."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from differential.cases import FAMILIES, Outcome
from differential.verdicts import VERDICTS

METHODS = (
    *("quadrature", "double precision", "deep quadrature", "proved", "exact zero"),
    *("projection, …", "projection, upper bound", "radial, …"),
    *("factorisation, quadrature", "factorisation, deep quadrature", "factorisation, proved"),
    *("factorisation, Fourier series", "factorisation, lattice", "spherical harmonics"),
    *("least squares", "enumeration", "Gauss grid", "nested quadrature"),
    *("Monte Carlo, 99.9% interval", "exchange", "L1 regression", "linear program"),
    *("search over the class", "Sum-of-Squares relaxation", "singular value"),
)
"""Every one that the product can give, so that one which no case reaches shows."""
TIGHT, VERY_TIGHT = 1e-6, 1e-9


def listed_method(method: str) -> str:
    prefix = f"{method.partition(',')[0]}, …"
    return prefix if method not in METHODS and prefix in METHODS else method


def _share(precisions: Sequence[float], limit: float) -> str:
    return f"{fmean(each < limit for each in precisions):.0%}" if precisions else "-"


def _row(name: str, count: int, precisions: Sequence[float]) -> str:
    return f"{name:32}{count:6}{_share(precisions, TIGHT):>9}{_share(precisions, VERY_TIGHT):>9}"


def _heading(name: str) -> str:
    return f"\n{name:32}{'cases':>6}{f'to {TIGHT:.0e}':>9}{f'to {VERY_TIGHT:.0e}':>9}"


def _precisions(outcomes: Sequence[Outcome]) -> list[float]:
    """Of each case's loosest value. Files and rates have none."""
    return [each.report.precision for each in outcomes if each.report.precisions]


def summary(outcomes: Sequence[Outcome]) -> Iterator[str]:
    by_method: dict[str, list[float]] = defaultdict(list, {name: [] for name in METHODS})
    for outcome in outcomes:
        loosest_last = sorted(outcome.report.methods.items(), key=lambda pair: pair[1])
        for name, precision in {listed_method(name): p for name, p in loosest_last}.items():
            by_method[name].append(precision)
    yield _heading("method")
    for name, precisions in by_method.items():
        yield _row(name, len(precisions), precisions)

    yield _heading("family") + "  mean CPU s"
    groups = {name: [each for each in outcomes if each.family == name] for name in FAMILIES}
    for name, own in (groups | {"all": outcomes}).items():
        if own:
            seconds = fmean(each.seconds for each in own)
            yield f"{_row(name, len(own), _precisions(own))}{seconds:12.2f}"

    counts = Counter(outcome.verdict for outcome in outcomes)
    yield "\n" + ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)
