"""A night as its series knows it: the tags and metrics of its MLflow run."""

import datetime
import json
import shlex
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from harness.results.stored import StoredSweep
from harness.results.timings import typical
from harness.sweep import provenance

if TYPE_CHECKING:
    from mlflow.entities import Run

SECONDS = "scaled_seconds."
"""With a cell's id after it, the metric of its time."""
_COMMITS = "commit."
_PINNING = ("baseline", "accepted")


@dataclass(frozen=True)
class Night:
    number: int
    run_id: str
    sweep: str
    """The id of its sweep, which unlike the run's is the same in every store."""
    started: datetime.datetime
    verdict: str
    command: str
    commit: str
    """The harness's."""
    repositories: dict[str, str]
    """The commits of the user's code, by each repository's name."""
    host: str
    seconds: dict[str, float]
    """Each cell's scaled seconds."""
    is_cold: bool
    """Whether those were taken cold. The two kinds cannot be set side by side."""
    base: str | None = None
    """The run id of the pinned night with which it was compared."""
    base_sweep: str | None = None
    """That night's sweep id."""
    joined: tuple[int, ...] = ()
    """The nights that had filled gaps of that baseline, itself among them if it did."""
    is_pinned: bool = False
    """Whether it became the baseline, as it still may be."""
    suite: dict[str, Any] = field(default_factory=dict)
    """The `identity` and the `files` of its suite, if they were recorded."""
    is_deleted: bool = False

    @classmethod
    def of_run(cls, run: "Run") -> "Night":
        tags, metrics = run.data.tags, run.data.metrics
        return cls(
            number=int(tags["carleman.night"]),
            run_id=run.info.run_id,
            sweep=tags["carleman.sweep"],
            started=datetime.datetime.fromtimestamp(run.info.start_time / 1000),
            verdict=tags["carleman.verdict"],
            command=tags["carleman.command"],
            commit=tags["commit"],
            repositories=_under(_COMMITS, tags),
            host=tags["host"],
            seconds=_under(SECONDS, metrics),
            is_cold=tags.get("carleman.timings") == "cold",
            base=tags.get("carleman.baseline"),
            is_pinned="carleman.pinned" in tags or tags["carleman.verdict"] in _PINNING,
            base_sweep=tags.get("carleman.baseline_sweep"),
            joined=tuple(json.loads(tags.get("carleman.joined", "[]"))),
            suite=json.loads(tags.get("carleman.suite", "{}")),
            is_deleted=run.info.lifecycle_stage != "active",
        )

    @classmethod
    def of_sweep(cls, sweep: StoredSweep, run_id: str, number: int, verdict: str) -> "Night":
        facts, first = sweep.facts(), sweep.invocations[0]
        timed = [cell for cell in sweep.cells.values() if cell.timings]
        return cls(
            number=number,
            run_id=run_id,
            sweep=sweep.manifest["id"],
            started=datetime.datetime.fromisoformat(first["started"]).astimezone(),
            verdict=verdict,
            command=first["command"],
            commit=facts["commit"],
            repositories=_under(provenance.REPOSITORY, facts),
            host=facts["host"],
            seconds={cell.id: typical(cell.timings) for cell in timed},
            is_cold=all(cell.cold_timings for cell in timed),
        )

    def tags(self) -> dict[str, str]:
        """Those that its run does not have as a sweep's."""
        facts = {
            "night": str(self.number),
            "verdict": self.verdict,
            "timings": "cold" if self.is_cold else None,
            "baseline": self.base,
            "pinned": "true" if self.is_pinned else None,
            "baseline_sweep": self.base_sweep,
            "joined": json.dumps(self.joined) if self.joined else None,
            "suite": json.dumps(self.suite) if self.suite else None,
        }
        tags = {f"carleman.{name}": value for name, value in facts.items() if value}
        return tags | {_COMMITS + name: commit for name, commit in self.repositories.items()}

    @property
    def is_bad(self) -> bool:
        return self.verdict in ("regression", "failed", "unpinned")

    @property
    def had_a_baseline(self) -> bool:
        return self.is_pinned or self.base is not None

    @property
    def commits(self) -> str:
        """The user's, and the harness's where it is known."""
        named = dict(self.repositories)
        if self.commit != "unknown" or not named:
            named["carleman"] = self.commit
        return ", ".join(f"{name} {provenance.short(each)}" for name, each in named.items())

    def __str__(self) -> str:
        return f"night {self.number} ({self.started:%Y-%m-%d %H:%M}; {self.commits})"


def given(command: str, key: str) -> str | None:
    """What a stored command gave for a key."""
    try:
        words = shlex.split(command)
    except ValueError:  # a tag holds only the start of a very long one
        words = command.split()
    values = [word.partition("=")[2] for word in words if word.lstrip("+").startswith(f"{key}=")]
    return values[-1].strip("'\"") if values else None


def _under(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): v for key, v in named.items() if key.startswith(prefix)}
