"""A plain Python function as the `_target_` of an option."""

from math import pi, sqrt

import pytest

from harness.sweep.errors import InputError
from harness.sweep.plan import make_plan

SOURCE = '''
import numpy as np
from harness.functions import Function, Power

def ramp(x, slope: float = 1.0):
    """A ReLU."""
    return slope * np.maximum(x, 0)

def product(x):
    return x[:, 0] * x[:, 1]

def listed(n):
    return Power(n=n)

def annotated(n) -> Function:
    return Power(n=n)
'''
OPTIONS = {
    "ramp": "_target_: plain_kit.ramp",
    "product": "_target_: plain_kit.product",
    "square": "_target_: numpy.square",
    "listed": "_target_: plain_kit.listed\nn: ???",
    "annotated": "_target_: plain_kit.annotated",
}
RELU = sqrt(1 / 4 - 1 / (2 * pi))
"""Its distance from the linear functions under the Gaussian."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "plain_kit.py").write_text(SOURCE)
    (folder / "function").mkdir()
    for name, text in OPTIONS.items():
        (folder / f"function/{name}.yaml").write_text(text)
    return folder


@pytest.mark.parametrize(
    ("words", "residual"),
    [
        ("function=ramp", RELU),
        ("function=ramp function.slope=3", 3 * RELU),
        ("function=ramp measure.dim=3 function.direction=diagonal", RELU),
        ("function=product measure.dim=2", 1),
        ("function=square", sqrt(2)),
        ("function=listed function.n=3", sqrt(6)),
        ("function=annotated function.n=3", sqrt(6)),
    ],
)
def test_it_is_a_function_with_its_parameters_for_keys(folder, words, residual):
    (cell,) = make_plan([*words.split(), "degree=1"], [folder]).cells
    *_, last = cell.task.build().run()
    assert (last["status"], float(last["residual"])) == ("ok", pytest.approx(residual, 1e-9))


def test_its_parameters_are_checked(folder):
    with pytest.raises(InputError, match="slope=steep"):
        make_plan(["function=ramp", "function.slope=steep"], [folder])
