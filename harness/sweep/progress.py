"""Progress on standard error: a bar on a terminal, plain lines elsewhere."""

import datetime
import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from harness.sweep.redaction import redact

_LINE_EVERY = 10.0
_LONGEST = 1e9
_LEAST_SHARE = 0.1
"""Of the work. Long cells start first, so a short one that ends among them says little."""


class Progress:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar = Bar(
            BarColumn(30),
            TextColumn("{task.description}"),
            console=self._console,
            refresh_per_second=4,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("starting", total=None)
        self._said: set[str] = set()
        self._last_line, self._last_line_at = "", time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def note(self, text: str) -> None:
        """Print a line, once."""
        if text not in self._said:
            self._said.add(text)
            self._last_line_at = time.monotonic()
            self._console.print(redact(text), soft_wrap=True)

    def show(self, text: str, completed: int, total: int) -> None:
        if not self._bar.disable:
            self._bar.update(self._task, description=text, completed=completed, total=total)
        elif text != self._last_line and (
            completed == total or time.monotonic() - self._last_line_at > _LINE_EVERY
        ):
            self._last_line, self._last_line_at = text, time.monotonic()
            self._console.print(text, soft_wrap=True)


class TimeLeft:
    """Estimates the time left from the share of the work that is done."""

    def __init__(self, work: float) -> None:
        self._work, self._done, self._started = work, 0.0, time.monotonic()

    def advance(self, work: float) -> None:
        self._done += work

    def __str__(self) -> str:
        if self._done < _LEAST_SHARE * self._work or not self._done:
            return "time left unknown"
        seconds = (time.monotonic() - self._started) * max(self._work / self._done - 1, 0)
        return f"{datetime.timedelta(seconds=round(min(seconds, _LONGEST)))} left"
