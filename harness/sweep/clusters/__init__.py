"""The options of the `cluster` group: where cells run, and with what resources."""

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Self

import pydantic
from pydantic import BaseModel, ByteSize, ConfigDict, field_validator, model_validator

from harness.sweep.execution.workers import InlineWorkers, Limits, Site, Workers

if TYPE_CHECKING:
    from harness.sweep.plan import Plan


class Cluster(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    cpus_per_cell: int = pydantic.Field(default=1, ge=1)
    memory_per_cell: ByteSize | None = None
    retries: int = pydantic.Field(default=2, ge=0, le=100)

    @field_validator("memory_per_cell")
    @classmethod
    def _has_a_unit(cls, size: ByteSize | None) -> ByteSize | None:
        if size is not None and size < 10**7:
            raise ValueError("that many bytes cannot hold Python; give a unit, as in 2GB")
        return size

    @property
    def limits(self) -> Limits:
        return Limits(self.cpus_per_cell, int(self.memory_per_cell or 0) or None)

    def check(self) -> None:
        """Raise `InputError` if it is plain at once that `start` cannot work."""

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        raise NotImplementedError


class Inline(Cluster):
    """One cell at a time, without Ray."""

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        return InlineWorkers(Site(tuple(plan.config_dirs)), self.limits)


class Local(Cluster):
    """A private Ray on this machine, for the length of the sweep."""

    cpus: int | None = pydantic.Field(default=None, ge=1)

    @model_validator(mode="after")
    def _fits_a_cell(self) -> Self:
        if self.cpus_per_cell > (cpus := self.cpus or os.cpu_count() or 1):
            asked = f"cluster.cpus_per_cell={self.cpus_per_cell}"
            raise ValueError(f"no node can fit a cell with {asked}: there are {cpus} CPUs")
        return self

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        from harness.sweep.clusters.embedded import embedded

        return embedded(self, plan)


class Existing(Cluster):
    """A running Ray cluster, joined from one of its nodes or through ray://."""

    address: str
    wait: float = pydantic.Field(default=0, ge=0)

    def check(self) -> None:
        from harness.sweep.clusters.joining import reachable

        reachable(self.address)

    def start(self, plan: "Plan") -> AbstractContextManager[Workers]:
        from harness.sweep.clusters.joining import joined

        return joined(self, plan)


class Job(Existing):
    """The whole sweep as a job on a running Ray cluster, which outlives this terminal."""

    detach: bool = False
    folder: str | None = None
