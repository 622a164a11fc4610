"""Plug-ins that fork, start programs, read relative paths, or give what is no number."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from harness.sweep.cell import Cell
from harness.sweep.execution.rows import compute
from harness.sweep.protocol import Integer, Real, Task

WILD = """
import ctypes, os, pathlib, subprocess, sys, time
from harness.sweep.protocol import Real, Task

def helper(fork, leave):
    if (pid := fork()) == 0:
        leave()
        return None
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

helper(os.fork, sys.exit)

class Wild(Task):
    act: str
    n: int
    columns = (Real("square"),)

    def model_post_init(self, _):
        helper(os.fork, sys.exit)

    def run(self):
        yield {"square": self.n**2, "code": getattr(self, self.act)()}

    def exits(self):
        return helper(os.fork, lambda: sys.exit(self.n))

    def raises(self):
        return helper(os.fork, lambda: 1 / 0)

    def returns(self):
        return helper(os.fork, lambda: None)

    def in_c(self):
        return helper(ctypes.PyDLL(None).fork, lambda: None)

    def reads(self):
        text = pathlib.Path("beside.txt").read_text()
        os.chdir("/")
        return text

    def hogs(self):
        hog = "import time; held = b'x' * 250_000_000; time.sleep(20)"
        for child in [subprocess.Popen([sys.executable, "-c", hog]) for _ in range(2)]:
            child.wait()

    def shares(self):
        held = b"x" * 150_000_000
        helper(os.fork, lambda: helper(os.fork, lambda: time.sleep(1)))

    def leaves(self):
        hog = "import time; time.sleep(0.5); held = b'x' * 500_000_000; time.sleep(20)"
        subprocess.Popen([sys.executable, "-c", hog])

    def sleeps(self):
        time.sleep(2)

    def huge(self):
        return 10**5000
"""


@pytest.fixture
def desk(desk):
    (desk.plugins / "wild.py").write_text(WILD)
    (desk.plugins / "task/wild.yaml").write_text("_target_: wild.Wild\nact: exits\nn: 1")
    return desk


def test_a_fork_ends_as_in_a_script_and_gives_no_answer(desk):
    driver = desk.start_sweep("task=wild", "act=exits,raises,returns,in_c", "n=0,2,3")
    driver.communicate(timeout=600)
    assert driver.returncode == 0
    assert [row["square"] for row in desk.rows()] == ["0", "4", "9"] * 4
    assert "".join(row["code"] for row in desk.rows()) == "023" + "111" + "000" + "000"


def test_cells_on_the_default_cluster_run_in_the_working_folder(desk):
    (desk.path / "beside.txt").write_text("found")
    desk.sweep("task=wild", "act=reads", "n=range(4)", "cluster=local", "cluster.cpus=1")
    assert [row["code"] for row in desk.rows()] == ["found"] * 4


def test_memory_counts_subprocesses_and_shared_pages_once(desk):
    desk.sweep("task=wild", "act=hogs,shares,huge", "cluster.memory_per_cell=400MB", code=1)
    hogs, shares, huge = desk.rows()
    assert "more than cluster.memory_per_cell" in hogs["message"]
    assert shares["status"] == "ok"
    assert huge["code"] == "1" + "0" * 5000
    desk.finish(desk.start("compare", "out", "out"))


def test_a_cell_does_not_fail_for_what_an_earlier_one_left_running(desk):
    desk.sweep("task=wild", "act=leaves,sleeps", "cluster.memory_per_cell=400MB")
    assert [row["status"] for row in desk.rows()] == ["ok", "ok"]


def columns_of(**row):
    class Given(Task):
        columns = (Real("value"), Integer("count"))

        def run(self):
            return [row]

    columns = compute(Cell("c", None, {}, ()), Given()).columns
    return {name: values[0] for name, values in columns.items()}


@pytest.mark.parametrize("nan", [math.nan, np.float32("nan"), Decimal("NaN"), "-nan"])
def test_a_row_with_nan_is_not_ok(nan):
    assert columns_of(value=nan, count=3, message="a caveat") == {
        "value": None,
        "count": 3,
        "status": "unresolved",
        "message": "the task gave NaN for value; a caveat",
    }
    assert columns_of(value=nan, status="undefined") == {"value": None, "status": "undefined"}


@pytest.mark.parametrize("nan", [math.nan, np.longdouble("nan"), Decimal("NaN")])
def test_nor_is_one_with_nan_in_an_undeclared_column(nan):
    assert columns_of(other=nan)["status"] == "unresolved"


@pytest.mark.parametrize("value", ["high", "1,5", 1 + 2j, np.complex128(1), True, [1.0], b"1"])
def test_what_is_no_real_number_fails_its_cell(value):
    with pytest.raises(TypeError, match="the column 'value' takes a real number"):
        columns_of(value=value)


def test_an_integer_has_no_fraction_and_a_limit():
    with pytest.raises(TypeError, match=r"takes a whole number, not 2\.5"):
        columns_of(count=2.5)
    with pytest.raises(TypeError, match="takes a whole number"):
        columns_of(count=Fraction(10**40 + 1, 2))
    assert columns_of(count=Fraction(10**40 + 1)) == {"count": 10**40 + 1}
    with pytest.raises(ValueError, match="over 100,000 digits"):
        columns_of(count=10**100_000)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (Fraction(1, 8), "0.125"),
        (Decimal("1e-999"), "1E-999"),
        (np.float32(0.5), 0.5),
        (-math.inf, -math.inf),
        (-(10**400), "-1" + "0" * 400),
        ("", None),
    ],
)
def test_numbers_of_any_type_keep_their_value(given, stored):
    assert columns_of(value=given) == {"value": stored}
