"""Checks of users' input, with errors that name the parameter, what is allowed and what came."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral

import numpy as np
import torch
from torch import Tensor


def check_tensor(name: str, value: object) -> Tensor:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return torch.from_numpy(np.array(value, np.int64 if value.dtype.kind == "u" else None))
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor or an array of numbers, got {type(value).__name__}")
    return value


def check_integers(name: str, value: object) -> Tensor:
    tensor = check_tensor(name, value)
    if tensor.numel() and (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool):
        raise TypeError(f"{name} must hold integers, got {tensor.dtype}")
    return tensor.long()


def check_finite(name: str, value: object) -> Tensor:
    tensor = check_tensor(name, value)
    if not tensor.isfinite().all():
        raise ValueError(f"{name} holds {'NaN' if tensor.isnan().any() else 'an infinite value'}")
    return tensor


def check_length(name: str, tensor: Tensor, length: int, unit: str, dims: Collection[int] = (1,)) -> Tensor:
    if tensor.dim() not in dims or len(tensor) != length:
        raise ValueError(f"{name} must have one entry per {unit} ({length}), got shape {list(tensor.shape)}")
    return tensor


def check_index(name: str, value: object, num_rows: int, num_cols: int | None) -> Tensor:
    """A ``[2, K]`` tensor of ids whose first row is below ``num_rows`` and second below ``num_cols``."""
    index = check_integers(name, value)
    if index.dim() != 2 or len(index) != 2:
        raise ValueError(f"{name} must have shape [2, K], got {list(index.shape)}")
    index = index if type(index) is Tensor else torch.stack([index[0], index[1]])  # such as an EdgeIndex
    for ids, limit in zip(index, (num_rows, num_cols), strict=True):
        _check_range(name, ids, 0, limit)
    return index


def check_matching(
    name: str, value: object, num_sources: int | None = None, num_targets: int | None = None
) -> Tensor:
    """The partner of each source node, with -1 for none."""
    matching = check_integers(name, value)
    check_length(name, matching, matching.numel() if num_sources is None else num_sources, "source node")
    _check_range(name, matching, -1, num_targets)
    return matching


def check_pairs(name: str, value: object, num_sources: int, num_targets: int | None) -> Tensor:
    """Pairs ``[2, K]``, from such pairs or from a matching."""
    if check_tensor(name, value).dim() != 1:
        return check_index(name, value, num_sources, num_targets)
    matching = check_matching(name, value, num_sources, num_targets)
    rows = (matching >= 0).nonzero()[:, 0]
    return torch.stack([rows, matching[rows]])


def _check_range(name: str, ids: Tensor, lowest: int, limit: int | None) -> None:
    least, greatest = torch.stack(ids.aminmax()).tolist() if len(ids) else (lowest, lowest - 1)
    if least < lowest or (limit is not None and len(ids) and greatest >= limit):
        outside = ids[(ids < lowest) | (limit is not None and ids >= limit)]
        raise ValueError(
            f"{name} holds node id {outside[0]}, out of range" + f" for {limit} nodes" * (limit is not None)
        )


def check_prior(prior: object, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The entries ``[2, K]`` of a sparse or dense matrix of scores in order, and their values."""
    matrix = check_tensor("prior", prior)
    if matrix.shape != shape:
        raise ValueError(
            f"prior must have shape [num_source, num_target] = {list(shape)}, got {list(matrix.shape)}"
        )
    is_dense = matrix.layout == torch.strided
    matrix = matrix if is_dense else matrix.to_sparse_coo().coalesce()
    value = check_finite("prior", matrix if is_dense else matrix.values())
    if not value.any():
        raise ValueError("prior is all zero: give it at least one nonzero score, or leave it out")
    # Among negative scores, such as negated distances, a zero is a high score and not a gap.
    listed = (value != 0) | (value < 0).any()
    index = listed.nonzero().T if is_dense else matrix.indices()[:, listed]
    value = value[listed]
    return check_index("prior", index, *shape), value if value.dtype == torch.float64 else value.float()


def check_count(name: str, value: int, minimum: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)


def check_share(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be between 0 and 1, got {value!r}")
    return value


def check_alpha(alpha: float) -> float:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be strictly between 0 and 1, got {alpha!r}")
    return alpha


def check_device(name: str, value: torch.device | str) -> torch.device:
    try:
        return torch.empty(0, device=value).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"{name} {value} cannot be used: {str(error).splitlines()[0]}") from error


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def check_keys(what: str, keys: Iterable[object], known: Collection[str]) -> None:
    """Refuse an unknown key, and suggest the one that was meant."""
    for key in keys:
        if key not in known:
            close = get_close_matches(str(key), known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"the choices are {', '.join(known)}"
            raise ValueError(f"{what} {key!r} is unknown: {advice}")
