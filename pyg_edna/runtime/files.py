"""Write a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def check_output(path: Path, inputs: Iterable[str | Path] = (), suffix: str | None = None) -> None:
    """Refuse a path that cannot be written, that lacks ``suffix``, or that would replace an input."""
    for other in map(Path, inputs):
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise ValueError(f"{path} would replace {other}: choose another name")
    if suffix and path.suffix.lower() != suffix:
        raise ValueError(f"{path}: the name of this output has to end in {suffix}")
    if not os.access(path.resolve().parent, os.W_OK) or not path.resolve().parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist or cannot be written to")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")


@contextmanager
def drafted(path: str | Path, inputs: Iterable[str | Path] = (), suffix: str | None = None) -> Iterator[Path]:
    """A file to write, which takes the place of ``path`` once the block ends without an error."""
    check_output(path := Path(path), inputs, suffix)
    final = path.resolve()
    try:
        with TemporaryDirectory(dir=final.parent, prefix=".pyg-edna-") as folder:
            yield (draft := Path(folder) / path.name)
            if final.exists():
                draft.chmod(final.stat().st_mode)  # a private file stays private
            draft.replace(final)
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror or error}, so nothing was written", str(path)) from error
