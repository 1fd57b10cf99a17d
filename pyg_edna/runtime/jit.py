"""Compile loops with numba and run them over blocks of rows in threads.

numba's own ``parallel=True`` kills forked DataLoader workers and changes torch's thread count, so
the loops are serial and release the GIL instead.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from pyg_edna.runtime.threads import num_threads, share

MIN_PARALLEL_WORK = 200_000  # inner steps; below this, starting threads costs more than they save
BLOCK_WORK = 20_000_000  # inner steps in a block: a fraction of a second, so that Ctrl-C gets through
AHEAD = 24  # entries between a prefetch and its use: about as many misses as a core keeps in flight
CACHED_COLUMNS = 2**15  # whose arrays fit in a core's own cache
HUGE = 2**19  # elements
BLOCKS_PER_THREAD = 3  # evens out rows of unequal cost


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    jit = partial(
        numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"}
    )
    try:
        return jit(cache=True)(loop)
    except RuntimeError:  # no cache folder is writable
        return jit()(loop)


def _prefetch(_context: Any, array: Any, position: Any) -> Any:
    """In a loop, start loading the array's element at a flat position. Any position is harmless."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        to_read, to_keep, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, to_read, to_keep, is_data])

    return numba.void(array, position), emit


prefetch: Any = intrinsic(_prefetch)


def is_plain(*inputs: Tensor) -> bool:
    """Whether compiled loops can take them: on the CPU, with no gradient to record and no graph to trace."""
    needs_gradient = torch.is_grad_enabled() and any(value.requires_grad for value in inputs)
    return inputs[0].is_cpu and not needs_gradient and not torch.compiler.is_compiling()


def empty(like: Tensor, *shape: int) -> Tensor:
    """``like.new_empty(shape)`` on the CPU. NumPy asks for huge pages, which spares most page faults."""
    if math.prod(shape) < HUGE:
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(shape, like.new_empty(0).numpy().dtype))


def huge(tensor: Tensor) -> Tensor:
    """A large tensor on huge pages, where random reads miss no address translation."""
    return tensor if tensor.numel() < HUGE else empty(tensor, *tensor.shape).copy_(tensor)


def run(loop: Callable[..., Any], *arguments: Any) -> Any:
    """Call a compiled loop on tensors. Those that it writes to must be contiguous."""
    return loop(*map(_array, arguments))


def run_rows(loop: Callable[..., None], num_rows: int, work: int, *arguments: Any) -> None:
    """Call ``loop(first_row, last_row, *arguments)`` on blocks, with as many threads as torch uses."""
    arrays = [_array(argument) for argument in arguments]
    if work < MIN_PARALLEL_WORK:
        loop(0, num_rows, *arrays)
        return
    num_blocks = min(num_rows, max(num_threads() * BLOCKS_PER_THREAD, work // BLOCK_WORK))
    bounds = np.linspace(0, num_rows, num_blocks + 1).astype(int).tolist()
    share(lambda first, last: loop(first, last, *arrays), bounds[:-1], bounds[1:])


def _array(argument: Any) -> Any:
    if not isinstance(argument, Tensor):
        return argument
    return (argument.detach() if argument.requires_grad else argument).contiguous().numpy()
