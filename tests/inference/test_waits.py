"""The operations that would make the host wait for a GPU, counted on the CPU with the GPU's kernels."""

from collections import Counter
from itertools import pairwise

import pytest
import torch
from graphs import hits, pair, social
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from pyg_edna import align
from pyg_edna.runtime import jit

SIZED_BY_DATA = {
    "nonzero",
    "_local_scalar_dense",
    "bincount",
    "masked_select",
    "equal",
    "_linalg_check_errors",
}


class Waits(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = Counter()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        name, options = function.overloadpacket.__name__, options or {}
        masks = arguments[1] if name in ("index", "index_put", "index_put_") else ()
        is_masked = any(each is not None and each.dtype == torch.bool for each in masks)
        is_unsized = name == "repeat_interleave" and options.get("output_size") is None
        self.seen[name] += name in SIZED_BY_DATA or "unique" in name or is_masked or is_unsized
        return function(*arguments, **options)


class Copies(TorchFunctionMode):
    def __init__(self, seen):
        super().__init__()
        self.seen = seen

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.seen[function.__name__] += function.__name__ in ("tolist", "numpy", "cpu")
        return function(*arguments, **options or {})


@pytest.mark.parametrize(("offers", "most"), [(1000, 10), (8, 11)])
def test_a_step_waits_a_few_times_whatever_its_size(monkeypatch, setting, offers, most):
    monkeypatch.setattr(jit, "is_plain", lambda *_: False)
    setting("offers", offers)
    (source, target, truth), marks = pair(social(400), 0.05), []
    with Waits() as waits, Copies(waits.seen):
        result = align(source, target, progress=lambda *_: marks.append(+waits.seen))
    steps = [after - before for before, after in pairwise(marks[1:])]
    assert hits(result, truth) > 0.99 and len(steps) > 2
    assert max(step.total() for step in steps) <= most, steps
    assert waits.seen.total() < 250, +waits.seen
