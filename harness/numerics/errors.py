"""The ways in which a residual can fail to be a number."""

import os
from typing import NoReturn


class UndefinedError(ArithmeticError):
    """There is no answer: moments are missing, or f is not in L²(μ). The message says why."""


class OutOfReachError(ArithmeticError):
    """There may be an answer, but the method cannot reach it. The message says why."""


class RefutedError(OutOfReachError):
    """A method's answer, or a fact that it relied on, failed the check against f itself."""


def refute(finding: str) -> NoReturn:
    """The next method is then tried. With CARLEMAN_STRICT=1, as in the tests, it is a crash."""
    kind = AssertionError if os.environ.get("CARLEMAN_STRICT") == "1" else RefutedError
    raise kind(f"a check failed: {finding}")
