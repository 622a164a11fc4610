"""Which family a seed draws from, and how one case is run."""

import signal
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import ModuleType

import numpy as np
from differential import (
    certificates,
    classes,
    files,
    layouts,
    line,
    norms,
    other_tasks,
    pitfalls,
    problems,
)
from differential.solvers import NotConverged
from differential.squares import Problem, judge_curve
from differential.verdicts import Report
from threadpoolctl import threadpool_limits

Family = Callable[[Report, Random], None]


def _in_l2(draw: Callable[[Random], Problem]) -> Family:
    return lambda report, rng: judge_curve(report, rng, draw(rng))


def _file(module: ModuleType) -> Family:
    def family(report: Report, rng: Random) -> None:
        seed = rng.getrandbits(32)
        report.call = f"{module.__name__}.check({seed})"
        report.note(*module.check(seed))

    return family


FAMILIES: dict[str, tuple[int, Family]] = {
    "line": (4, line.features),
    "tiny residuals": (10, line.tiny_residuals),
    "tiny products": (4, line.tiny_products),
    "cancellation": (2, line.cancellation),
    "products": (4, _in_l2(problems.products)),
    "quotients": (3, _in_l2(problems.quotients)),
    "small residuals": (1, _in_l2(problems.small_residuals)),
    "waves": (5, _in_l2(problems.waves)),
    "nested": (6, _in_l2(problems.nested)),
    "linear images": (6, _in_l2(problems.linear_images)),
    "dependent": (2, _in_l2(problems.dependent)),
    "polynomials": (2, _in_l2(problems.polynomials)),
    "projections": (3, _in_l2(problems.projections)),
    "named": (2, _in_l2(problems.named)),
    "radial": (5, _in_l2(problems.radial)),
    "harmonics": (5, _in_l2(problems.harmonics)),
    "ridges": (6, _in_l2(problems.ridges)),
    "lattices": (7, _in_l2(problems.lattices)),
    "atoms": (12, _in_l2(problems.atoms)),
    "atoms on the line": (5, _in_l2(problems.atoms_on_line)),
    "rare regions": (3, _in_l2(pitfalls.rare_regions)),
    "rough": (6, _in_l2(pitfalls.rough)),
    "overflows": (1, _in_l2(pitfalls.overflows)),
    "undefined": (1, _in_l2(pitfalls.undefined)),
    "large bases": (5, _in_l2(pitfalls.large_bases)),
    "maximum": (5, norms.maximum),
    "L1": (5, norms.mean),
    "sandwich": (5, norms.sandwich),
    "command": (1, norms.command),
    "certificate": (1, certificates.certificate),
    "regression": (1, other_tasks.regression),
    "classification": (1, other_tasks.classification),
    "continua": (5, classes.continua),
    "every ball": (5, classes.every_ball),
    "fourier": (1, other_tasks.fourier),
    "diagnosis": (1, other_tasks.diagnosis),
    "rates": (1, other_tasks.rates),
    "files": (2, _file(files)),
    "layouts": (3, _file(layouts)),
}
"""Each with the number of its turns in a round."""

ROUND = [
    name
    for _, name in sorted(
        (turn / turns, name) for name, (turns, _) in FAMILIES.items() for turn in range(turns)
    )
]
"""The family of each seed, modulo its length. It starts with one case of every family."""


class OutOfTime(BaseException):
    """Not an `Exception`, which the product might catch."""


@dataclass(frozen=True)
class Outcome:
    seed: int
    family: str
    verdict: str
    detail: str
    report: Report
    seconds: float

    def __str__(self) -> str:
        head = f"{self.seed} {self.verdict} ({self.family}, {self.seconds:.1f} s)"
        return f"{head}: {' '.join(self.detail.split())}\n    {self.report.call}"


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def _place(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename]
    last = own[-2] if isinstance(error, OutOfTime) else own[-1]  # not the signal's handler
    return f"{'/'.join(Path(last.filename).parts[-2:])}:{last.lineno}"


def _attempt(family: Family, seed: int, level: int, timeout: float) -> Report:
    report = Report(level)
    try:
        with _cpu_limit(timeout), np.errstate(all="ignore"):
            family(report, Random(seed))
    except OutOfTime as error:
        report.note("slow", f"stopped in {_place(error)}")
    except NotConverged as error:
        report.note("not judged", str(error))
    except Exception as error:
        report.note("crashed", f"{error!r} in {_place(error)}")
    return report


def run_case(seed: int, timeout: float) -> Outcome:
    name = ROUND[seed % len(ROUND)]
    start = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for level in (0, 1):
            report = _attempt(FAMILIES[name][1], seed, level, timeout)
            if report.conclusion()[0] != "wrong":
                break
    return Outcome(seed, name, *report.conclusion(), report, time.process_time() - start)
