"""Run independent tasks, here or on Ray. The only importer of ``ray``."""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any
from unittest import mock

import torch

from pyg_edna.data.checks import check_count

MAX_RETRIES = 3  # of a task whose worker died
QUEUED_PER_CORE = 2  # keeps the workers busy without holding every pair in Ray's memory
# Ray has no arguments for these. They hold while a private cluster starts, and in its processes.
PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, keeps every port on loopback
    # Even without usage statistics, Ray asks the clouds' metadata addresses where it is.
    # A proxy without a host fails those requests before they are sent.
    "http_proxy": "http://",
    "no_proxy": "localhost,127.0.0.1",
}

Task = Callable[[], Any]


@dataclass(frozen=True)
class Workers:
    """Where tasks run. The arguments are those of :func:`align_many`."""

    ray: bool | str = False
    num_cpus: int = 1
    num_gpus: float = 0

    def __post_init__(self) -> None:
        check_count("num_cpus", self.num_cpus)
        if not self.ray and (self.num_cpus, self.num_gpus) != (1, 0):
            raise ValueError(
                "the CPUs and GPUs of a worker are settings of Ray: ask for it, or leave them out"
            )

    def held(self) -> AbstractContextManager[Any]:
        """Keeps one cluster for all the runs within it."""
        return _joined(self.ray) if self.ray else nullcontext()

    def run(self, tasks: Iterable[Task]) -> Generator[tuple[int, Any], None, None]:
        """Each task's number with its result or its exception, as they finish."""
        if self.ray:
            with _joined(self.ray) as ray:
                yield from self._on_ray(ray, enumerate(tasks))
        else:
            for number, task in enumerate(tasks):
                yield number, _attempt(task)

    def _on_ray(self, ray: Any, waiting: Iterator[tuple[int, Task]]) -> Iterator[tuple[int, Any]]:
        needs, nodes = (
            {"CPU": self.num_cpus, "GPU": self.num_gpus},
            [node["Resources"] for node in ray.nodes()],
        )
        # Ray would wait for ever, which makes sense only in a cluster that may grow.
        if self.ray is True and not any(all(node.get(k, 0) >= n for k, n in needs.items()) for node in nodes):
            raise ValueError(f"no machine of the cluster has {self.num_cpus} CPUs and {self.num_gpus} GPUs")
        # Ray's own retries have no end for a task that it killed for memory, so they are made here.
        remote = ray.remote(num_cpus=self.num_cpus, num_gpus=self.num_gpus, max_retries=0, max_calls=0)(
            _attempt
        )
        running: dict[Any, tuple[int, Task, int]] = {}
        try:
            while True:
                room = QUEUED_PER_CORE * max(int(ray.cluster_resources().get("CPU", 0)), 1) - len(running)
                for number, task in islice(waiting, max(room, 0)):
                    running[remote.remote(task, self.num_cpus)] = number, task, MAX_RETRIES
                if not running:
                    return
                (done,), _ = ray.wait(list(running))
                number, task, retries = running.pop(done)
                try:
                    outcome = ray.get(done)
                except ray.exceptions.RayError as error:  # its worker died
                    if retries:
                        running[remote.remote(task, self.num_cpus)] = number, task, retries - 1
                        continue
                    outcome = error
                yield number, outcome
        finally:
            for reference in running:
                ray.cancel(reference, force=True)


def _attempt(task: Task, threads: int | None = None) -> Any:
    if threads:
        torch.set_num_threads(threads)
    try:
        return task()
    except Exception as error:
        return error


@contextmanager
def _joined(address: bool | str) -> Iterator[Any]:
    try:
        import ray
    except ImportError as error:
        raise ImportError('Ray is an extra: in the clone of pyg_edna, run pip install ".[ray]"') from error
    if ray.is_initialized():
        yield ray
        return
    if isinstance(address, str):
        ray.init(address, logging_level=logging.ERROR)
    else:
        # This process read the second variable when it imported Ray.
        with (
            mock.patch.dict(os.environ, PRIVATE),
            mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        ):
            ray.init("local", include_dashboard=False, logging_level=logging.ERROR)
    try:
        yield ray
    finally:
        ray.shutdown()
