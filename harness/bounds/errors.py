"""Why a bound does not apply."""


class HypothesisError(ValueError):
    """A hypothesis of a bound fails, or is not known to hold. The message says which."""
