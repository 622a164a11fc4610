"""Every packaged function, and every operation of a formula, states facts that agree."""

import numpy as np
import pytest
from flint import acb, arb, fmpq

from harness import formulas, residual_curve
from harness.formulas.operations import FUNCTIONS
from harness.functions import Expression
from harness.functions.base import Function
from harness.measures import Discrete, Source, Uniform
from harness.numerics.balls import box_around, interval, working_precision
from harness.sweep.config.catalog import REQUIRED, Catalog

CATALOG = Catalog()
OPTIONS = [CATALOG.option("function", name) for name in CATALOG.options("function")]
BUILT = [option.factory() for option in OPTIONS if REQUIRED not in option.defaults.values()]
NAMED = [each for each in BUILT if isinstance(each, Function) and each.has_enclosure]
CALLS = [f"{name}(x, 1)" if op.arity == 2 else f"{name}(x)" for name, op in FUNCTIONS.items()]
OTHERS = ["x**3 - x**-2", "abs(x)**x", "(0 < x <= 1)/pi", "min(x, 1, e*x)", "sqrt(relu(x))"]
OTHERS += ["x/(1 + exp(-x))", "log(cosh(x))", "exp(x**2)*erfc(x)", "atan(exp(x))", "2/gamma(x)"]
each_function = pytest.mark.parametrize(
    "function", [*NAMED, *map(Expression, CALLS + OTHERS)], ids=repr
)
ORDINARY = np.array([-40.3, -2.7, -0.6, 0.3, 0.9, 1.7, 30.3])
SPECIAL = np.array([-800, -3, -2, -1, -0.5, 0, 1e-300, 0.5, 1, 2, 800, 5e6])


@pytest.fixture(autouse=True)
def wide_and_quiet():
    with np.errstate(all="ignore"), working_precision(200):
        yield


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.name)
def test_a_yaml_file_has_its_classs_parameters_and_defaults(option):
    fields = option.factory.model_fields
    assert option.defaults.keys() | {"direction"} == fields.keys()  # labels have no direction
    for name, value in option.defaults.items():
        if isinstance(value, int | float):
            assert value == fields[name].default
        assert (value == REQUIRED) == fields[name].is_required()


@pytest.mark.parametrize(
    "function", [each for each in BUILT if isinstance(each, Function)], ids=repr
)
def test_on_the_line_every_function_has_an_enclosure_or_exact_pieces(function):
    on_line = function.model_copy(update={"k": 1}) if hasattr(function, "k") else function
    profile, _ = on_line.field_under(Source(Uniform())).ridge
    assert profile.has_enclosure or profile.pieces()


@each_function
def test_doubles_logarithms_and_balls_agree(function):
    x = np.r_[ORDINARY, SPECIAL]
    values, logs, signs = function(x), function.log_abs(x), function.signs(x)
    balls = [function.ball(arb(point)) for point in x]
    for point, ball, value, log, sign in zip(x, balls, values, logs, signs, strict=True):
        if not ball.is_finite():
            assert not np.isfinite(value), point
        elif ball.rel_accuracy_bits() > 60:
            # scipy's Bessel functions lose the phase at the rate at which x itself is rounded.
            tolerance = 1e-12 + 1e-15 * abs(point)
            assert value == pytest.approx(float(ball), rel=tolerance, abs=1e-15), point
            if not ball.is_zero() and (point in ORDINARY or value):
                assert log == pytest.approx(float(abs(ball).log()), rel=1e-12, abs=1e-8), point
                assert sign == ball.sgn()
    assert function(x.reshape(-1, 1)).shape == (x.size, 1)
    assert isinstance(function(np.float64(0.3)), float)


@each_function
def test_an_enclosure_holds_the_values_and_the_cauchy_bound(function):
    rng, count = np.random.default_rng(0), 0
    for centre in np.r_[ORDINARY, -300.5, 300.5, 0.05]:
        for half in abs(centre) * 10 ** rng.uniform(-3, -0.3, 3):
            low, high = centre - half, centre + half
            enclosure = function.enclosure(box_around(low, high))
            kinks = np.array(function.breakpoints(np.linspace(low, high, 9)))
            if not enclosure.is_finite() or np.any((low <= kinks) & (kinks <= high)):
                continue
            count += 1
            # The Chebyshev coefficient of degree 8 is at most 2M·2^-8, if the box is analytic.
            angles = [arb.pi() * (2 * j + 1) / 64 for j in range(32)]
            values = [function.ball(centre + half * angle.cos()) for angle in angles]
            assert all(enclosure.overlaps(acb(value)) for value in values)
            top = sum(v * (8 * angle).cos() for v, angle in zip(values, angles, strict=True)) / 16
            assert not abs(top) > enclosure.rad() * 2**-6 + 1e-40
    assert count >= 3


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [
        ("1/(1 + 1e4*x**2)", -1, 1),
        ("tanh(x)", -3, 3),
        ("softplus(x)", -5, 5),
        ("atan(x)", -2, 2),
        ("asinh(x)", -2, 2),
        ("sqrt(x)", 0, 1),
        ("sqrt(1 + x**2)", -2, 2),
        ("log(cosh(x))", -3, 3),
        ("asin(x)", 0, 1),
        ("erfinv(x)", 0, 1),
        ("lgamma(x)", -1.4, -0.8),
        ("tan(x)", 1, 2),
    ],
)
def test_a_box_with_a_singularity_has_no_enclosure(formula, low, high):
    assert not Expression(formula).enclosure(box_around(low, high)).is_finite()


@pytest.mark.parametrize("function", NAMED, ids=repr)
def test_stated_facts_hold(function):
    x = np.linspace(-6, 6, 2401)
    values = function(x)
    assert formulas.evaluate(function.formula_tree(), x) == pytest.approx(values, abs=1e-14)
    assert function.ball(interval(0.2, 0.4)).contains(function.ball(arb(0.3)))
    if function.parity:
        assert function(-x) == pytest.approx(values if function.parity == "even" else -values)
    if pieces := function.pieces():
        points = [fmpq(-7, 4), fmpq(5, 8)]
        assert [float(pieces.right_of(t)(t)) for t in points] == list(
            function(np.array(points, float))
        )
    if frequency := function.frequency():
        assert values == pytest.approx(np.cos(frequency * x))
    if bound := function.derivative_bound():
        order, size = bound
        assert np.abs(np.diff(values, order)).max() <= size * 0.005**order * (1 + 1e-6)


@pytest.mark.parametrize("formula", CALLS)
def test_an_operations_special_points_give_a_number_or_a_reason(formula):
    function = Expression(formula)
    for measure in (Uniform(low=0, high=1), Uniform(scale=2), Discrete([-2, -1, 0, 1, 2])):
        curve = residual_curve(measure, function, 0, precision="double")
        if curve.statuses[0] == "undefined":
            assert not np.all(np.abs(function(np.r_[-2:2.1:0.5, np.pi / 2])) < 1e15)
        else:
            assert curve.statuses[0] == "ok" or curve.residuals[0] < 1e-14


@pytest.mark.parametrize(
    ("formula", "x", "truth"),
    [
        ("(1 - cos(x))/x**2", 1e-9, 0.5),
        ("(x - sin(x))/x**3", 1e-30, 1 / 6),
        ("x*(sqrt(x**2 + 1) - x)", 1e100, 0.5),
        ("(x + 1e20) - 1e20", 3.0, 3.0),
        ("log(cosh(x))/x**2", 1e-10, 0.5),
        ("x*sqrt(pi)*exp(x**2)*erfc(x)", 1e20, 1.0),
        ("exp(x)*(log(1 + exp(x)) - x)", 500.0, 1.0),
    ],
)
def test_cancellation_costs_no_digits(formula, x, truth):
    assert Expression(formula)(np.array([1.0, x]))[1] == pytest.approx(truth, rel=1e-13)
