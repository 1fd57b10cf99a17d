"""The format of saved alignments: NumPy arrays and one JSON record in a ``.npz``, without pickle."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from pyg_edna.runtime.files import drafted

PAIR, JOINT, SUFFIX = "pyg_edna.Alignment", "pyg_edna.JointAlignment", ".npz"
VERSIONS = {PAIR: 2, JOINT: 1}


def write(
    path: str | Path,
    record: dict[str, Any],
    tensors: dict[str, Tensor],
    inputs: Iterable[str],
    form: str = PAIR,
) -> None:
    text = json.dumps({"format": form, "version": VERSIONS[form]} | record, default=_plain)
    arrays: dict[str, Any] = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    with drafted(path, inputs, SUFFIX) as draft, draft.open("wb") as file:
        np.savez_compressed(file, record=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: str | Path, form: str = PAIR) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            record = json.loads(arrays["record"].tobytes())
            kind, version = record["format"], int(record["version"])
            tensors = {name: torch.from_numpy(arrays[name]) for name in arrays if name != "record"}
    except (BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError, zlib.error) as error:
        raise ValueError(f"{path} is not a saved alignment, or is damaged ({error})") from error
    if kind != form:
        raise ValueError(f"{path} holds a {kind}, and not a {form}")
    if version > VERSIONS[form]:
        raise ValueError(
            f"{path} is {kind} version {version}, and this release reads up to {VERSIONS[form]}: upgrade"
        )
    return record, tensors


def hashable(name: Any) -> Any:
    """A node's name as it was: JSON turns tuples into lists."""
    return tuple(map(hashable, name)) if isinstance(name, list) else name


def _plain(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot save {value!r}: node names have to be text, numbers or tuples of those")
