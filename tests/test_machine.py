"""Threads and the memory budget keep to a container's limits."""

import os

import pytest

from texseg import _budget, _machine

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="Linux only")

VERSION_1 = "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"
CASES = {
    "version 2": ("0::/\n", {"cpu.max": "250000 100000", "memory.max": "600000000"}, 3, 3e8),
    "set by a parent": (
        "0::/job/step\n",
        {"job/cpu.max": "50000 100000", "job/memory.max": "400000000"}
        | {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"},
        1,
        2e8,
    ),
    "version 1": (
        VERSION_1,
        {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}
        | {"memory/memory.limit_in_bytes": "500000000"},
        2,
        2.5e8,
    ),
    "no limit": (
        VERSION_1,
        {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
        | {"memory/memory.limit_in_bytes": str(2**63 - 4096)},
        _machine.MAX_THREADS,
        None,
    ),
}


@pytest.mark.parametrize(("groups", "files", "cores", "budget"), CASES.values(), ids=CASES)
def test_limits_of_control_groups(tmp_path, monkeypatch, groups, files, cores, budget):
    files = {f"sys/fs/cgroup/{name}": text + "\n" for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(_machine, "_ROOT", tmp_path)
    monkeypatch.setattr(_machine, "_cpu_quotas", _machine._cpu_quotas.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(300))
    half_the_machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    assert _machine.allowed_cores() == cores
    assert _budget.parse_memory(None) == (budget or half_the_machine)
