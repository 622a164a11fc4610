"""CPU time and memory of residuals in several dimensions, and Ishigami beside chaospy."""

import resource
import time
from collections.abc import Callable
from typing import Any

import chaospy
import numpy as np

from harness import functions, measures, residual_curve

ISHIGAMI = "sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)"


def ishigami(x: Any) -> Any:
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def timed(run: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least CPU time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    return min(times), result


def report(name: str, measure: Any, function: Any, degree: int, repeats: int = 1) -> float:
    seconds, curve = timed(lambda: residual_curve(measure, function, degree), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    calls = f", {curve.evaluations:,} evaluations" if curve.evaluations else ""
    print(
        f"{name}, degree {degree}: {curve.residuals[-1]:.10g} ± {curve.errors[-1]:.0e} in "
        f"{seconds:.2f} s ({curve.methods[-1]}{calls}; {peak:.0f} MB so far)",
        flush=True,
    )
    return seconds


def with_chaospy(degree: int) -> Any:
    """Its projection on the smallest Gauss grid, which gives no residual and no error."""
    law = chaospy.Iid(chaospy.Uniform(-np.pi, np.pi), 3)
    nodes, weights = chaospy.generate_quadrature(degree, law, rule="gaussian")
    basis = chaospy.generate_expansion(degree, law)
    return chaospy.fit_quadrature(basis, nodes, weights, ishigami(nodes.T))


def main() -> None:
    halfspace, slanted = functions.Sign(direction="diagonal"), functions.Sign(direction="random")
    report("halfspace, 50 Laplace coordinates", measures.Laplace(dim=50), halfspace, 16, 2)
    for dimension in (250, 1000):
        report(
            f"random halfspace, {dimension} of them", measures.Laplace(dim=dimension), slanted, 8
        )
    report("majority of 1,001", measures.Rademacher(dim=1001), halfspace, 15)
    report("halfspace, elliptical Laplace in 50", measures.Elliptical(dim=50), halfspace, 15)
    eight = functions.Intersection(k=8, direction="random")
    report("8 rotated halfspaces, Gaussian in 100", measures.Gaussian(dim=100), eight, 12)
    report("unit ball, Gaussian in 3", measures.Gaussian(dim=3), "x1**2+x2**2+x3**2<1", 2)
    cube = measures.Uniform(dim=3, scale=np.pi)
    report("Ishigami as a callable", cube, ishigami, 12)
    ours = report("Ishigami as a formula", cube, ISHIGAMI, 12, 3)
    theirs, _ = timed(lambda: with_chaospy(12))
    print(f"chaospy: {theirs:.2f} s, which is {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main()
