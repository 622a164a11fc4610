"""Tasks and a group of options with known answers, to test the sweep without mathematics."""

import ctypes
import os
import signal
import time
from pathlib import Path

from pydantic import Field

import harness
from harness.parameters import Added, Parameters
from harness.sweep.protocol import Artifact, Plot, Task


class Shape(Parameters):
    scale: float = Field(default=1.0, gt=0)
    colour: Added[str] = "red"

    def size(self):
        return self.scale


class Disc(Shape):
    """A disc."""


class Polygon(Shape):
    sides: int = Field(ge=3)

    def size(self):
        return self.scale * self.sides


class Named(Shape):
    name: str
    formula: str = "x"
    columns: str | tuple[str, ...] | None = None


class Stack(Shape):
    base: Shape
    layers: tuple[Shape, ...] = ()

    def size(self):
        return self.scale * (self.base.size() + sum(layer.size() for layer in self.layers))


class Traced(Shape):
    path: Path

    def size(self):
        import toy_helper

        return float(self.path.read_text()) + toy_helper.OFFSET


def square(side: float = 2.0) -> Shape:
    """A plug-in that is a function."""
    return Disc(scale=side**2)


class Powers(Task):
    """The powers of a shape's size, and a column far below the range of floats."""

    shape: Shape
    degree: int = Field(ge=0)
    seed: int
    random: bool
    limit: float | None

    axis = step = "degree"
    metrics = ("power", "tiny")
    table = ("power", "tiny")
    plots = (Plot("tiny", y="tiny", log_y=True, panels="shape"),)

    def ignores(self):
        return () if self.random else ("seed",)

    def check(self):
        if self.degree == 13:
            raise ValueError("degree 13 is unlucky")
        return ["Sizes are in metres."]

    def cost(self):
        return 0.001

    def run(self):
        size = self.shape.size()
        file = Artifact("size.txt", repr(size).encode())
        for k in range(self.degree + 1):
            yield {
                "degree": k,
                "power": size**k,
                "tiny": f"1e-{100 * k}",
                "status": "unresolved" if k == 6 else "ok",
                "file": file,
            }

    def violation(self, row):
        if self.limit is not None and row["power"] > self.limit:
            return f"the power {row['power']} is above its limit"
        return None


class Counts(Task):
    """A curve along a list, which draws its own figure."""

    counts: tuple[int, ...] | None

    axis = step = "counts"

    def run(self):
        return [{"counts": count, "tiny": "1e-999"} for count in self.counts or [0]]

    @classmethod
    def figures(cls, rows):
        from matplotlib.figure import Figure

        yield f"{len(rows)}-rows-of-{rows['tiny'][0]}", Figure((1, 1))


class Trouble(Task):
    """A cell that misbehaves as it is told to, and notes each start in `$TOY_DIARY`."""

    act: str
    seed: int
    nap: float

    metrics = table = ("value",)

    def cost(self):
        return self.nap + 0.001

    def run(self):
        import threadpoolctl

        diary = Path(os.environ.get("TOY_DIARY", os.devnull))
        with diary.open("a") as file:
            file.write(f"{self.act} {self.seed} {os.getpid()} {os.getppid()}\n")
        time.sleep(self.nap)
        if self.act == "raise" or (self.act == "flaky" and diary.read_text().count("flaky") == 1):
            raise ArithmeticError(f"no luck with seed {self.seed}")
        if self.act == "segfault":
            ctypes.string_at(0)
        if self.act == "exit":
            os._exit(7)
        if self.act == "hang":
            ctypes.PyDLL(None).sleep(600)  # in C, holding the interpreter's lock
        if self.act == "hog":
            held = b"x" * 900_000_000
            time.sleep(len(held))
        if self.act == "lose_worker" and diary.read_text().count("lose_worker") == 1:
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)
        if self.act == "stall_once" and diary.read_text().count("stall_once") == 1:
            time.sleep(600)
        threads = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        padding = "x" * 200_000 if self.act == "large" else None
        yield {
            "value": self.seed**2,
            "threads": threads,
            "padding": padding,
            "code": harness.__file__,
        }
