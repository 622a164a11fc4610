"""The options of the `cluster` group: where cells run, and with what resources."""

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, Self

import pydantic
from pydantic import BaseModel, ByteSize, ConfigDict, field_validator, model_validator

from harness.sweep.clusters import embedded, joining
from harness.sweep.execution.resources import usable_cpus
from harness.sweep.execution.site import Limits, Site
from harness.sweep.execution.workers import InlineWorkers, Workers
from harness.sweep.fingerprint import Fingerprint


class Needs(Protocol):
    """What a cluster reads of a sweep's plan."""

    @property
    def config_dirs(self) -> list[Path]: ...

    @property
    def fingerprint(self) -> Fingerprint: ...

    @property
    def working_folder(self) -> Path: ...


class Cluster(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    cpus_per_cell: int = pydantic.Field(default=1, ge=1)
    memory_per_cell: ByteSize | None = None
    retries: int = pydantic.Field(default=2, ge=0, le=100)
    _ahead: list[Any] = pydantic.PrivateAttr(default_factory=list)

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

    @contextlib.contextmanager
    def ahead(self, config_dirs: Sequence[Path], modules: Sequence[str]) -> Iterator[None]:
        """Begin what the next `start` will need, while the grid is still being checked."""
        with self._launch(config_dirs, modules) as workers:
            self._ahead.append(workers)
            try:
                yield
            finally:
                self._ahead.clear()

    def start(self, plan: Needs) -> AbstractContextManager[Workers]:
        raise NotImplementedError

    def _launch(self, config_dirs: Sequence[Path], modules: Sequence[str]) -> Any:
        return contextlib.nullcontext()

    def _launched(self, plan: Needs) -> Any:
        return self._ahead.pop() if self._ahead else self._launch(plan.config_dirs, ())


class Inline(Cluster):
    """One cell at a time, without Ray."""

    def start(self, plan: Needs) -> AbstractContextManager[Workers]:
        return self._launched(plan)

    def _launch(self, config_dirs: Sequence[Path], modules: Sequence[str]) -> Any:
        workers = InlineWorkers(Site(tuple(config_dirs)), self.limits)
        workers.preload(modules, 1)
        return workers


class Local(Cluster):
    """A private Ray on this machine, for the length of the sweep."""

    cpus: int | None = pydantic.Field(default=None, ge=1)

    @model_validator(mode="after")
    def _fits_a_cell(self) -> Self:
        cpus = self.cpus or usable_cpus()
        if self.cpus_per_cell > cpus:
            asked = f"cluster.cpus_per_cell={self.cpus_per_cell}"
            raise ValueError(f"no node can fit a cell with {asked}: there are {cpus} CPUs")
        return self

    @contextlib.contextmanager
    def start(self, plan: Needs) -> Iterator[Workers]:
        with self._launched(plan) as workers:
            site = Site(tuple(plan.config_dirs), working_folder=plan.working_folder)
            workers.connect(site, self.limits, embedded.refusal)
            yield workers

    def _launch(self, config_dirs: Sequence[Path], modules: Sequence[str]) -> Any:
        return embedded.launch(self.cpus or usable_cpus())


class Existing(Cluster):
    """A running Ray cluster, joined from one of its nodes or through ray://."""

    address: str
    wait: float = pydantic.Field(default=0, ge=0)

    def check(self) -> None:
        joining.reachable(self.address)

    def start(self, plan: Needs) -> AbstractContextManager[Workers]:
        return joining.joined(
            self.address, self.limits, self.wait, plan.fingerprint, plan.working_folder
        )


class Job(Existing):
    """The whole sweep as a job on a running Ray cluster, which outlives this terminal."""

    detach: bool = False
    folder: str | None = None
