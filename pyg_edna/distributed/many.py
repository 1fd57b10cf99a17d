"""Many pairs: in this process, or on a Ray cluster."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from torch_geometric.data import Data

from pyg_edna.api import align
from pyg_edna.data import Alignment
from pyg_edna.distributed.workers import Workers


def align_many(
    pairs: Iterable[Data | tuple[Any, ...] | Mapping[str, Any]],
    *,
    ray: bool | str = False,
    num_cpus: int = 1,
    num_gpus: float = 0,
    return_exceptions: bool = False,
    **arguments: Any,
) -> list[Any]:
    """Align each pair on its own, and return the results in order.

    Args:
        pairs: Each is a ``PairData``, a tuple ``(source, target)``, or a dict of :func:`align`'s
            arguments. A path is read by the worker that gets it.
        ray: ``True`` uses the Ray cluster that this process has joined, or else starts a private one
            on this machine for the call. A string is the address of a cluster to join.
        num_cpus: The cores of each Ray worker.
        num_gpus: The GPUs, or share of one, of each Ray worker. With any, it computes on CUDA.
        return_exceptions: Whether a pair that fails gives its exception in place of a result,
            instead of ending the call.
        arguments: Of :func:`align`, such as ``method`` and ``seed``, for every pair.

    Returns:
        What :func:`align` returns for each pair. Results from Ray are on the CPU.
    """
    workers, results = Workers(ray, num_cpus, num_gpus), {}
    arguments = ({"device": "cuda"} if num_gpus else {}) | arguments
    tasks = (partial(_align_one, pair, arguments, to_cpu=bool(ray)) for pair in pairs)
    with closing(workers.run(tasks)) as outcomes:
        for number, outcome in outcomes:
            if isinstance(outcome, Exception) and not return_exceptions:
                outcome.add_note(f"in pairs[{number}]")
                raise outcome
            results[number] = outcome
    return [results[number] for number in sorted(results)]


def _align_one(pair: Any, arguments: dict[str, Any], to_cpu: bool) -> Any:
    if isinstance(pair, Mapping):
        result = align(**{**arguments, **pair})
    else:
        result = align(*(pair if isinstance(pair, tuple | list) else [pair]), **arguments)
    if not to_cpu:
        return result
    return result.to("cpu") if isinstance(result, Alignment) else [part.to("cpu") for part in result]
