"""Share work among threads in blocks that do not depend on how many threads there are.

torch splits a sum by its thread count, which changes the last bits and then some matches, and its
threads spin between operations. So a solver runs torch on one thread, and the others take blocks.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

_own = threading.local()


def num_threads() -> int:
    return getattr(_own, "count", None) or torch.get_num_threads()


@contextmanager
def in_blocks(is_small: bool = False) -> Iterator[None]:
    """Lend torch's threads to :func:`share`. In a small job they would only wait for each other."""
    count, outer = torch.get_num_threads(), getattr(_own, "count", None)
    _own.count = 1 if is_small else num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(count)
        _own.count = outer


def share(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    """``list(map(function, *arguments))``, on all threads."""
    calls = list(enumerate(zip(*arguments, strict=True)))
    waiting, results = iter(calls), [None] * len(calls)  # a list's iterator is safe to share
    modes = torch.is_inference_mode_enabled(), torch.is_grad_enabled()

    def drain() -> None:
        with torch.inference_mode(modes[0]), torch.set_grad_enabled(modes[1]):
            for number, call in waiting:
                results[number] = function(*call)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(num_threads(), len(calls)) - 1)]
    try:
        drain()
    finally:
        list(waiting)  # after Ctrl-C, leave the helpers nothing more to start
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(os.cpu_count())
