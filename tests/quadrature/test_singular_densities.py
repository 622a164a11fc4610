"""L¹ beside a density's poles, zeros and longest tails, against distribution functions."""

import mpmath
import pytest
from scipy import special, stats

from harness import residual_curve, sandwich
from harness.measures import Beta, Density, Gamma, Scipy, StudentT

TWO_POLES = Density("(1-x)**-0.7 + (1-x)**-0.8", support=(0, 1))
MASS_OF_TWO_POLES = 1 / 0.3 + 1 / 0.2


def l1_of_event(measure, event):
    """The best constant is 0 for an event of under half the mass, so this is its probability."""
    curve = residual_curve(measure, event, 0, norm="l1")
    return curve.statuses[0], curve.residuals[0], curve.errors[0]


@pytest.mark.parametrize(("a", "b"), [(2, 2), (0.5, 0.5), (2, 0.3)])
@pytest.mark.parametrize("bits", [20, 40, 47, 49])
def test_a_jump_some_doubles_from_a_singular_end(a, b, bits):
    truth = float(mpmath.betainc(b, a, 0, 2.0**-bits, regularized=True))
    status, value, error = l1_of_event(Beta(a=a, b=b), f"(x > 1 - 2**-{bits})")
    assert status == "ok"
    assert abs(value / truth - 1) <= error <= 1e-8


@pytest.mark.parametrize(
    ("measure", "event", "truth"),
    [
        *[(Gamma(shape=a), "(x > 1)", special.gammaincc(a, 1)) for a in (0.001, 0.03, 0.05)],
        (Beta(a=0.02, b=1), "(x > 0.9)", 1 - 0.9**0.02),
        *[(StudentT(df=n), "(abs(x) < 1)", 1 - 2 * stats.t.sf(1, n)) for n in (0.01, 0.05)],
        (Density("1/(x*log(x)**2)", support=(2, float("inf"))), "(x < 3)", 0.3690702464285426),
        (Density("abs(3*x-1)**-0.7", support=(0, 1)), "(x > 0.9)", 0.0262580444018),
        (TWO_POLES, "(x < 0.5)", ((1 - 0.5**0.3) / 0.3 + (1 - 0.5**0.2) / 0.2) / MASS_OF_TWO_POLES),
        (Scipy("zipf", args=(1.5,)), "(x < 1.5)", 1 / special.zeta(1.5)),
    ],
    ids=str,
)
def test_mass_that_lies_beyond_doubles_is_in_the_error(measure, event, truth):
    status, value, error = l1_of_event(measure, event)
    assert status == "unresolved" or (status == "ok" and abs(value / truth - 1) <= error)


def test_a_sandwich_counts_the_same_error():
    # Between a tangent and the chord of x², the least mean width is m·(1 - m) for the mean m.
    distance = (1 / 1.3 + 1 / 1.2) / MASS_OF_TWO_POLES
    found = sandwich(TWO_POLES, "x**2", 1)
    assert abs(found.width / (distance * (1 - distance)) - 1) <= found.error < 1e-3
