"""Refuse a job that cannot fit before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
NEGLIGIBLE = 2**20  # bytes: asking would take longer than such a job


def check_memory(needed: int, device: torch.device, job: str, remedy: str) -> None:
    if needed < NEGLIGIBLE:
        return
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _free_on_host()
    if device.type == "cuda":  # what torch has cached is free to it
        free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    if needed > free:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free: {remedy}"
        )


def _free_on_host() -> int:
    free = psutil.virtual_memory().available  # the whole machine's, even in a container
    if (limit := min(_cgroup_limits(), default=None)) is None:
        return free
    return min(free, limit - psutil.Process().memory_info().rss)


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's cgroup and of those around it, as a container or SLURM sets them."""
    with suppress(OSError):  # not Linux
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1 or 2
            for group in (inner := Path(own.lstrip("/"))), *inner.parents:
                with suppress(OSError, ValueError):  # the group is not visible, or its limit is "max"
                    yield int((CGROUP_ROOT / controllers / group / name).read_text())
