"""Refuse a job that cannot fit before it starts."""

import psutil
import torch


def check_memory(needed: int, device: torch.device, job: str, remedy: str) -> None:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    if device.type == "cuda":  # what torch has cached is free to it
        free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    if needed > free:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free: {remedy}"
        )
