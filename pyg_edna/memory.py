"""Refuse a job that cannot fit before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil
import torch

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_memory(needed: int, device: torch.device, job: str, remedy: str) -> None:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _free_on_host()
    if device.type == "cuda":  # what torch has cached is free to it
        free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    if needed > free:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free: {remedy}"
        )


def _free_on_host() -> int:
    free = psutil.virtual_memory().available  # the whole machine's, even in a container
    with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
        free = min(free, int(CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return free
