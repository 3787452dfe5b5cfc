"""Finds the cores and memory that this process may use, within its container's quota."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([count or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def memory_bytes() -> float:
    """Return the bytes of memory that this process may use, or infinity if that is unknown."""
    if sys.platform == "win32":
        return math.inf
    import resource

    quotas = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [physical, resource.getrlimit(resource.RLIMIT_AS)[0], *(size for (size,) in quotas)]
    return min(limit for limit in limits if limit > 0)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for our Linux control group and each group above it.

    In cgroups version 2, the controller's name is the empty string.
    """
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (_GROUPS / controller / each for each in (group, *group.parents)):
                with suppress(OSError, ValueError):  # The file is missing, or says "max".
                    words = " ".join((folder / file).read_text() for file in files).split()
                    if min(numbers := [int(word) for word in words]) > 0:
                        yield numbers
