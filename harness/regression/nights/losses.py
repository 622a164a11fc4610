"""Signs that a store has lost nights. A night that went on regardless could pin a fault."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.regression.nights.night import Night, given
from harness.regression.nights.restoring import NOW_PINNED, series_name
from harness.regression.nights.series import Series
from harness.sweep.config.settings import DEFAULT_EXPERIMENT
from harness.sweep.errors import InputError
from harness.sweep.folder.files import VERDICT, Folder
from harness.sweep.redaction import redact_uri

_OTHERWISE = "--accept makes this night the baseline"


class Stray(NamedTuple):
    """A night that a folder has, and the store has not."""

    is_pinned: bool
    has_joined: bool
    number: int
    had_a_baseline: bool
    folder: Path


def strays(series: Series, nights: Sequence[Night], out: Path | None) -> list[Stray]:
    """Those of this series and store, wherever a command like this one would have left them."""
    verdicts = [*Path.cwd().glob(f"results/*/{VERDICT}")]
    if out:
        verdicts += [*out.glob(VERDICT), *out.glob(f"superseded/*/{VERDICT}")]
    known = {night.run_id for night in nights}
    place = redact_uri(series.tracking.uri), series.tracking.experiment
    found = []
    for folder in (Folder(file.parent) for file in verdicts):
        runs = folder.runs()
        if runs.get("parent") in known or (runs.get("uri"), folder.experiment()) != place:
            continue
        try:
            stored, name = folder.verdict(), series_name(folder)
        except InputError:  # a damaged folder is no evidence
            continue
        if name == series.name:
            number, is_pinned = stored.get("night", 0), NOW_PINNED in stored.get("notes", ())
            has_joined, has_base = number in stored.get("joined", ()), bool(stored.get("base"))
            found.append(Stray(is_pinned, has_joined, number, is_pinned or has_base, folder.path))
    return found


def refuse_a_second_start(series: Series, nights: Sequence[Night], lost: Sequence[Stray]) -> None:
    """For a series with no pin."""
    if any(night.had_a_baseline for night in nights):
        raise InputError(
            f"'{series.name}' has earlier nights, but no baseline is pinned. `carleman upload` "
            f"of the pinned night's folder restores it; {_OTHERWISE}"
        )
    for experiment, night in series.nights_elsewhere():
        was_in = given(night.command, "tracking.experiment") or DEFAULT_EXPERIMENT
        if night.had_a_baseline and was_in == series.tracking.experiment:
            key = shlex.quote(f"tracking.experiment={experiment}")
            raise InputError(
                f"the earlier nights of '{series.name}' are now in the experiment '{experiment}'. "
                f"{key} goes on with them; {_OTHERWISE}"
            )
    _refuse(series, [stray for stray in lost if stray.had_a_baseline])


def refuse_a_stale_pin(series: Series, pinned: int, lost: Sequence[Stray]) -> None:
    """For a store that was refilled only in part. `pinned` is its baseline's number."""
    later = (stray for stray in lost if stray.number > pinned)
    _refuse(series, [stray for stray in later if stray.is_pinned or stray.has_joined])


def _refuse(series: Series, lost: Sequence[Stray]) -> None:
    if lost:
        stray = max(lost)
        raise InputError(
            f"{stray.folder} holds a night of '{series.name}' which the store has lost. "
            f"`carleman upload` of that folder restores it; {_OTHERWISE}"
        )
