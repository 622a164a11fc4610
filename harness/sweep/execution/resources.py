"""The CPUs and memory that this process may use: its container's or Slurm job's, or the host's."""

import contextlib
import functools
import os
from pathlib import Path
from typing import NamedTuple

import psutil

_MEMBERSHIPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# In version 2 and version 1: the limit, the use, and the statistic of cache that can be dropped.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


class Memory(NamedTuple):
    total: int
    available: int


def usable_cpus() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    with contextlib.suppress(KeyError, ValueError):  # Slurm binds a job only if it is told to
        limits.append(int(os.environ["SLURM_CPUS_ON_NODE"]))
    for group in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                limits += [max(quota // period, 1)] if quota > 0 else []
    return min(limit or 1 for limit in limits)


def memory() -> Memory:
    """In bytes, under whichever limit leaves the least."""
    host = psutil.virtual_memory()
    found = [Memory(host.total, host.available)]
    for group in _control_groups("memory"):
        for limit, use, cache in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):
                total = int((group / limit).read_text())
                if total < host.total:
                    statistics = dict(
                        map(str.split, (group / "memory.stat").read_text().splitlines())
                    )
                    held = int((group / use).read_text()) - int(statistics.get(cache, 0))
                    found.append(Memory(total, max(total - held, 0)))
    return min(found, key=lambda each: each.available)


@functools.cache
def _control_groups(controller: str) -> list[Path]:
    """This process's control group and those above it, whose limits hold as well."""
    groups: list[Path] = []
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, group_path = _MOUNT / (controllers and controller), Path(path.lstrip("/"))
                groups += [root / each for each in (group_path, *group_path.parents)]
    return [group for group in groups if group.is_dir()]
