"""A file's text, within the limits on size."""

import lzma
import tarfile
import zlib
from pathlib import Path
from zipfile import BadZipFile

from pandas.io.common import get_handle

MAX_TABLE_BYTES = 2 * 10**9  # reading takes about eight times as much memory
MAX_MARKUP_BYTES = 2 * 10**8  # of formats that become Python objects, at tens of times their size
COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
UNREADABLE = (BadZipFile, EOFError, OSError, ValueError, lzma.LZMAError, tarfile.TarError, zlib.error)


def read_text(path: Path, limit: int = MAX_TABLE_BYTES) -> str:
    """UTF-8 text, which may be compressed, with plain line ends."""
    check_size(path, path.stat().st_size, limit)
    try:
        with get_handle(path, "r", encoding="utf-8-sig", compression="infer") as handles:
            text = handles.handle.read(limit + 1)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except UNREADABLE as error:
        raise ValueError(f"{path} cannot be read: {error}") from error
    check_size(path, len(text), limit)
    if "\0" in text:
        raise ValueError(f"{path} holds NUL bytes, so it is not UTF-8 text: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        remedy = "pass the graph as tensors" if limit == MAX_TABLE_BYTES else "save it as a table of text"
        raise ValueError(f"{path} holds more than {limit / 1e6:,.0f} MB, the limit for its format: {remedy}")


def suffix_of(path: Path) -> str:
    """The file's suffix in lower case, past that of its compression."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()
