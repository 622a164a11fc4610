"""The errors that the commands report in one line, and the wording of their messages."""

import difflib
from collections.abc import Iterable

from harness.sweep.redaction import masked


class InputError(ValueError):
    """Bad input, found before anything is computed: exit code 2."""


class SweepError(RuntimeError):
    """The sweep cannot go on, though what it stored is intact: exit code 1."""


class ConnectionLostError(SweepError):
    """The driver's own node of the cluster died, so it must start or join the cluster again."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to `name`, or else all of them."""
    by_case = {choice.lower(): choice for choice in sorted(valid)}
    longer = [choice for choice in by_case if choice.endswith(f".{name.lower()}")]
    close = longer or difflib.get_close_matches(name.lower(), by_case, n=1)
    if close:
        return f"Did you mean '{by_case[close[0]]}'?"
    return f"Choose from: {', '.join(by_case.values())}." if by_case else "There are none."


def one_line(error: BaseException, limit: int = 600) -> str:
    """An exception's type and message, on one line."""
    whole = masked(f"{type(error).__name__}: {error}")  # a secret that is cut is not recognised
    text = " ".join(whole.split()).removesuffix(":")
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
