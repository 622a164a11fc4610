"""The residual engine beside its peers, on one thread: speed, memory and reach.

    python scripts/benchmark_residual.py [double] [large] [deep] [reach]

Needs the `bench` extra. Times are CPU time, the least of several runs taken in turn.
"""

import argparse
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache

import chaospy
import mpmath
import numpy as np
import openturns
from scipy.special import factorial
from threadpoolctl import threadpool_limits

from harness import functions, measures, residual_curve


def side_by_side(*contenders: Callable[[], object], repeats: int) -> list[float]:
    best = [np.inf] * len(contenders)
    for _ in range(repeats):
        for index, contender in enumerate(contenders):
            start = time.process_time()
            contender()
            best[index] = min(best[index], time.process_time() - start)
    return best


@cache
def legendre(order: int) -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(order)


def laplace_rule(degree: int, order: int, panels: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and √weights. Panels are narrowest at 0, where the polynomials' zeros crowd."""
    nodes, weights = legendre(order)
    edges = (np.pi * degree + 24 * degree ** (1 / 3) + 20) * np.linspace(0, 1, panels + 1) ** 1.6
    half = np.diff(edges)[:, None] / 2
    x = (edges[:-1, None] + half * (1 + nodes)).ravel()
    roots = np.sqrt((half * weights).ravel() / 2) * np.exp(-x / 2)
    return np.concatenate([-x, x]), np.concatenate([roots, roots])


def bare_loop(degree: int, order: int, panels: int) -> np.ndarray:
    """ReLU under Laplace by the three-term recurrence, with no error estimate."""
    x, q = laplace_rule(degree, order, panels)
    rest, before, beta = np.maximum(x, 0) * q, np.zeros_like(q), 0.0
    residuals = np.empty(degree + 1)
    for k in range(degree + 1):
        rest -= (rest @ q) * q
        residuals[k] = np.sqrt(rest @ rest)
        new = x * q - beta * before
        new -= (new @ q) * q
        beta = np.sqrt(new @ new)
        before, q = q, new / beta
    return residuals


def smallest_right_rule(degree: int, truth: np.ndarray) -> tuple[int, int]:
    """The order and the panels on each side with which the bare loop is right to 1e-10."""
    rules = [(order, panels) for order in (16, 24, 32, 48, 64, 96) for panels in range(1, 120)]
    return next(
        rule
        for rule in sorted(rules, key=lambda rule: rule[0] * rule[1])
        if np.allclose(bare_loop(degree, *rule), truth, rtol=1e-10, atol=0)
    )


def curve_on(basis: np.ndarray, x: np.ndarray, roots: np.ndarray, f: Callable) -> np.ndarray:
    """The residuals of a projection on a rule, given a tool's orthonormal polynomials at x."""
    basis, values = basis * roots, f(x) * roots
    return np.linalg.norm(np.cumsum((basis @ values)[:, None] * basis, axis=0) - values, axis=1)


def laplace_relu(degree: int) -> np.ndarray:
    return residual_curve(measures.Laplace(), functions.ReLU(), degree).residuals


def double() -> None:
    for degree in (128, 400):
        order, panels = smallest_right_rule(degree, laplace_relu(degree))
        ours, bare = side_by_side(
            lambda d=degree: laplace_relu(d),
            lambda rule=(degree, order, panels): bare_loop(*rule),
            repeats=200,
        )
        print(
            f"degree {degree}: {ours * 1e3:.2f} ms; the bare loop on {2 * order * panels} nodes "
            f"{bare * 1e3:.2f} ms; {ours / bare:.2f} times its time"
        )

    # chaospy's own Gauss rule is wrong on a kink, and slow, so it is handed the right one.
    x, roots = laplace_rule(32, *smallest_right_rule(32, laplace_relu(32)))

    def peer() -> np.ndarray:
        expansion = chaospy.generate_expansion(32, chaospy.Laplace(), normed=True)
        return curve_on(expansion(x), x, roots, functions.ReLU())

    ours, _ = side_by_side(lambda: laplace_relu(32), lambda: None, repeats=200)
    [theirs] = side_by_side(peer, repeats=5)
    print(
        f"degree 32: {ours * 1e3:.2f} ms; chaospy {theirs * 1e3:.0f} ms; {theirs / ours:.0f} times "
        f"its speed (it gives {peer()[-1]:.4g} for {laplace_relu(32)[-1]:.4g})"
    )


def large() -> None:
    code = (
        "from harness import *; "
        "curve = residual_curve(measures.Laplace(), functions.ReLU(), 10000);"
        "print(f'degree 10,000: {curve.residuals[-1]:.14f} ± {curve.errors[-1]:.0e}', end='')"
    )
    one_thread = "import threadpoolctl, scipy.linalg; threadpoolctl.threadpool_limits(1);"
    subprocess.run([sys.executable, "-c", one_thread + code], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f" in {usage.ru_utime:.1f} s and {usage.ru_maxrss / 1024:.0f} MB, imports included")


def mpmath_cholesky(degree: int) -> mpmath.mpf:
    """cos under the Gaussian from exact moments. Leaving out odd powers saves it 8 times."""
    count = degree // 2 + 1
    moments = [mpmath.fac2(2 * k - 1) for k in range(2 * count)]
    hermite = [mpmath.mpf(1), mpmath.mpf(1)]
    for k in range(1, degree):
        hermite.append(hermite[k] - k * hermite[k - 1])
    mixed = [(-1) ** k * hermite[2 * k] * mpmath.exp(-0.5) for k in range(count)]
    gram = mpmath.matrix([[moments[i + j] for j in range(count)] for i in range(count)])
    return _residual_from_factor(mpmath.cholesky(gram), mixed, (1 + mpmath.exp(-2)) / 2)


def _residual_from_factor(factor: mpmath.matrix, mixed: list, energy: mpmath.mpf) -> mpmath.mpf:
    solved: list = []
    for i, right in enumerate(mixed):
        solved.append(
            (right - mpmath.fdot((factor[i, j], solved[j]) for j in range(i))) / factor[i, i]
        )
    return mpmath.sqrt(abs(energy - mpmath.fdot(solved, solved)))


def mpmath_quad(degree: int) -> mpmath.mpf:
    """sinc under Freud 1.5: `quad` at 50 digits for the integrals that have no closed form."""
    count, alpha = degree // 2 + 1, mpmath.mpf(1.5)
    weight = cache(lambda x: mpmath.exp(-(x**alpha)) / mpmath.gamma(1 + 1 / alpha))
    sinc, ends = cache(mpmath.sinc), [0, 10, 30, 60, mpmath.inf]
    with mpmath.workdps(50):
        mixed = [
            mpmath.quad(lambda x, k=k: sinc(x) * weight(x) * x ** (2 * k), ends)
            for k in range(count)
        ]
        energy = mpmath.quad(lambda x: sinc(x) ** 2 * weight(x), ends)
    with mpmath.workdps(100):
        moments = [
            mpmath.gamma((2 * k + 1) / alpha) / mpmath.gamma(1 / alpha) for k in range(2 * count)
        ]
        gram = mpmath.matrix([[moments[i + j] for j in range(count)] for i in range(count)])
        return _residual_from_factor(mpmath.cholesky(gram), mixed, energy)


def deep() -> None:
    print(f"mpmath's backend: {mpmath.libmp.BACKEND}")

    def gaussian_cos() -> str:
        return residual_curve(measures.Gaussian(), functions.Cos(), 128).text(128)

    def freud_sinc() -> str:
        return residual_curve(measures.Freud(alpha=1.5), functions.Sinc(), 128).text(128)

    def at_digits(digits: int) -> mpmath.mpf:
        with mpmath.workdps(digits):
            return mpmath_cholesky(128)

    truth = mpmath.mpf(gaussian_cos())
    digits = next(d for d in range(200, 500, 10) if abs(at_digits(d) / truth - 1) < 1e-10)
    for name, ours, peer in (
        (f"cos, Gaussian (mpmath at {digits} digits)", gaussian_cos, lambda: at_digits(digits)),
        ("sinc, Freud 1.5 (mpmath's quad)", freud_sinc, lambda: mpmath_quad(128)),
    ):
        own, theirs = side_by_side(ours, peer, repeats=7)
        print(
            f"{name}: {float(ours()):.3e} in {own * 1e3:.1f} ms; mpmath {float(peer()):.3e} in "
            f"{theirs * 1e3:.0f} ms; {theirs / own:.1f} times its speed"
        )


def peer_curves(f: Callable) -> dict[str, np.ndarray]:
    """Each tool's Hermite polynomials on its own Gauss rule, about the largest that it can make."""
    x, weights = np.polynomial.hermite_e.hermegauss(370)
    basis = np.polynomial.hermite_e.hermevander(x, 100).T / np.sqrt(factorial(range(101)))[:, None]
    curves = {"numpy": curve_on(basis, x, np.sqrt(weights / weights.sum()), f)}
    [x], weights = chaospy.quadrature.hermite(60)
    basis = chaospy.generate_expansion(40, chaospy.Normal(), normed=True)(x)
    curves["chaospy"] = curve_on(basis, x, np.sqrt(weights / weights.sum()), f)
    family = openturns.HermiteFactory()
    x, weights = map(np.array, family.getNodesAndWeights(370))
    basis = np.array([[p(t) for t in x] for p in map(family.build, range(101))])
    return curves | {"OpenTURNS": curve_on(basis, x, np.sqrt(weights), f)}


def exact_gaussian_curve(name: str, degree: int) -> list[mpmath.mpf]:
    """From the Hermite coefficients of cos and of ReLU, which are known."""
    with mpmath.workdps(40):
        if name == "cos":
            squares = [(1 - k % 2) / mpmath.e / mpmath.factorial(k) for k in range(degree + 60)]
            return [mpmath.sqrt(mpmath.fsum(squares[k + 1 : k + 60])) for k in range(degree + 1)]
        rest, curve = mpmath.mpf(0.5), []
        for k in range(degree + 1):
            even = (
                mpmath.fac2(k - 3) ** 2 / mpmath.factorial(k) / (2 * mpmath.pi) if k % 2 == 0 else 0
            )
            rest -= 0.25 if k == 1 else even
            curve.append(mpmath.sqrt(rest))
        return curve


def reach() -> None:
    """Under the Gaussian: how far each tool's whole curve is right to 1e-3."""
    for name, f, top in (("cos", functions.Cos(), 2000), ("relu", functions.ReLU(), 10_000)):
        truth, curve = exact_gaussian_curve(name, top), residual_curve(measures.Gaussian(), f, top)
        tools = {"carleman": [mpmath.mpf(curve.text(k)) for k in range(top + 1)], **peer_curves(f)}
        for tool, values in tools.items():
            errors = [float(abs(value / truth[k] - 1)) for k, value in enumerate(values)]
            wrong = next((k for k, error in enumerate(errors) if not error <= 1e-3), len(errors))
            right = (
                f"right to degree {wrong - 1}, at {mpmath.nstr(truth[wrong - 1], 2)}"
                if wrong
                else "never right"
            )
            print(f"{name}, {tool}: {right}; relative error at degree 32: {errors[32]:.0e}")


def main() -> None:
    sections = {section.__name__: section for section in (double, large, deep, reach)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="|".join(sections))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in parser.parse_args().sections or sections:
            sections[name]()


if __name__ == "__main__":
    main()
