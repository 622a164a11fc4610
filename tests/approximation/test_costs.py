"""The cost that a grid's cells share is that of each one's own route."""

import itertools

import pytest

from harness import functions, measures
from harness.approximation.l2 import route_cost
from harness.approximation.problem import pose
from harness.approximation.routes import choose_route

LAWS = [
    measures.Laplace(loc=3, scale=2),
    measures.Uniform(),
    measures.StudentT(df=7),
    measures.Empirical(points=[[0.0], [1.0], [3.0]]),
    measures.Gaussian(dim=2),
]
FUNCTIONS = [functions.Cos(2), functions.ReLU(), functions.Expression("exp(-abs(x1))")]


def test_a_shared_cost_is_the_routes_own():
    for problem in itertools.product(LAWS, FUNCTIONS, (2, 30), ("auto", "double")):
        route = choose_route(pose(*problem))
        assert route_cost(*problem, seed=0) == (route.seconds, route.is_random)


def test_a_function_that_suits_one_measure_is_still_refused_under_another():
    function = functions.Expression("x1*x2")
    route_cost(measures.Gaussian(dim=2), function, 2, "auto", 0)
    with pytest.raises(ValueError, match="x2"):
        route_cost(measures.Laplace(), function, 2, "auto", 0)
