"""The limits of a container or a Slurm job, from control groups laid out as Linux does."""

import pytest

from harness.sweep.execution import resources

VERSION_2 = {
    "self": "0::/job/step",
    "job/cpu.max": "150000 100000\n",
    "job/memory.max": "1000\n",
    "job/memory.current": "900\n",
    "job/memory.stat": "anon 600\ninactive_file 300\n",
    "job/step/cpu.max": "max 100000\n",
    "job/step/memory.max": "max\n",
}
VERSION_1 = {  # within a container, its own group is the root
    "self": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/",
    "cpu/cpu.cfs_quota_us": "50000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "1000\n",
    "memory/memory.usage_in_bytes": "900\n",
    "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 300\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_group_holds_and_its_cache_counts_as_free(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "_MEMBERSHIPS", tmp_path / "self")
    monkeypatch.setattr(resources, "_MOUNT", tmp_path)
    monkeypatch.setattr(resources, "_control_groups", resources._control_groups.__wrapped__)
    assert resources.memory() == (1000, 400)
    assert resources.usable_cpus() == 1
