"""Fetch a file whole and checked, or not at all."""

import hashlib
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path

from pyg_edna.runtime.files import drafted

TIMEOUT = 60  # seconds without a byte


def fetch(url: str, sha256: str, path: Path) -> None:
    """Download ``url`` to ``path``, unless a file is there already."""
    if path.exists():
        return
    with drafted(path) as draft:
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT) as response, draft.open("wb") as file:
                shutil.copyfileobj(response, file)
        except (OSError, HTTPException) as error:
            raise OSError(f"the download failed ({error}): {_remedy(url, path)}") from error
        if _digest(draft) != sha256:
            raise OSError(f"the download is corrupt (wrong SHA-256): {_remedy(url, path)}")


def verify(url: str, sha256: str, path: Path) -> None:
    if _digest(path) != sha256:
        raise OSError(f"{path} is corrupt (wrong SHA-256): delete it, or {_remedy(url, path)}")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remedy(url: str, path: Path) -> str:
    return f"get {url} and save it as {path}"
