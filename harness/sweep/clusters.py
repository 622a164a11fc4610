"""The options of the `cluster` group: where cells run, and with what resources."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pydantic import BaseModel, ByteSize, ConfigDict, Field, field_validator

from harness.sweep.workers import InlineWorkers, Limits, Site, Workers

if TYPE_CHECKING:
    from harness.sweep.plan import Plan


class Cluster(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    cpus_per_cell: int = Field(default=1, ge=1)
    memory_per_cell: ByteSize | None = None
    retries: int = Field(default=2, ge=0, le=100)

    @field_validator("memory_per_cell")
    @classmethod
    def _has_a_unit(cls, size: ByteSize | None) -> ByteSize | None:
        if size is not None and size < 10**7:
            raise ValueError("that many bytes cannot hold Python; give a unit, as in 2GB")
        return size

    @property
    def limits(self) -> Limits:
        return Limits(self.cpus_per_cell, int(self.memory_per_cell or 0) or None)

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        raise NotImplementedError


class Inline(Cluster):
    """One cell at a time, without Ray."""

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        return InlineWorkers(Site(tuple(plan.config_dirs)), self.limits)


class Local(Cluster):
    """A private Ray on this machine, for the length of the sweep."""

    cpus: int | None = Field(default=None, ge=1)

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        from harness.sweep.embedded import embedded

        return embedded(self, plan)


class Existing(Cluster):
    """A running Ray cluster, joined from one of its nodes or through ray://."""

    address: str
    wait: float = Field(default=0, ge=0)

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        from harness.sweep.joining import joined

        return joined(self, plan)


class Job(Existing):
    """The whole sweep as a job on a running Ray cluster, which outlives this terminal."""

    detach: bool = False
    folder: str | None = None
