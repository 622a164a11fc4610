"""What a row says of its value."""

from enum import StrEnum


class Status(StrEnum):
    """Each member equals its text, so `status == "ok"` holds too."""

    OK = "ok"
    """The value is right to within its stated error."""
    UNRESOLVED = "unresolved"
    """There may be an answer, but the method did not reach it. Any value is an upper estimate."""
    UNDEFINED = "undefined"
    """The question has no answer, as when a moment is infinite."""
    FAILED = "failed"
    """The cell raised an exception, or ran out of time or memory."""

    def __repr__(self) -> str:
        return repr(self.value)
