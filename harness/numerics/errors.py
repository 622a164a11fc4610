"""The ways in which a residual can fail to be a number."""


class UndefinedError(ArithmeticError):
    """There is no answer: moments are missing, or f is not in L²(μ). The message says why."""


class OutOfReachError(ArithmeticError):
    """There may be an answer, but the method cannot reach it. The message says why."""
