"""Row-wise tensor code on large inputs."""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_edna.runtime.jit import empty, is_plain
from pyg_edna.runtime.threads import share

# Elements in a block. On the CPU its intermediates stay in the cache and are never fresh pages.
CPU_BLOCK, GPU_BLOCK = 2**17, 2**26


def block_size(tensor: Tensor) -> int:
    return CPU_BLOCK if tensor.is_cpu else GPU_BLOCK


def by_blocks(
    function: Callable[..., tuple[Tensor, ...]], *inputs: Tensor, width: int = 1
) -> tuple[Tensor, ...]:
    """``function(*inputs)`` for a function that treats each row alone, a block of rows at a time.

    A block is sized by the first input, which the function widens ``width`` times.
    """
    num_rows, size = len(inputs[0]), inputs[0].numel() * width
    block = block_size(inputs[0])
    if size <= block or torch.compiler.is_compiling():
        return function(*inputs)
    firsts = range(0, num_rows, step := max(block * num_rows // size, 1))
    head = function(*(tensor[:step] for tensor in inputs))
    outputs = tuple(
        (empty if is_plain(part) else Tensor.new_empty)(part, num_rows, *part.shape[1:]) for part in head
    )

    def fill(first: int) -> None:
        parts = function(*(tensor[first : first + step] for tensor in inputs)) if first else head
        for output, part in zip(outputs, parts, strict=True):
            output[first : first + step] = part

    # Autograd records in-place writes on one thread only, and torch may be using the threads itself.
    is_shared = inputs[0].is_cpu and not torch.is_grad_enabled() and torch.get_num_threads() == 1
    share(fill, firsts) if is_shared else list(map(fill, firsts))
    return outputs
