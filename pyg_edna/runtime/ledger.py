"""Remember finished work, so that an interrupted job resumes where it stopped."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyg_edna import __version__
from pyg_edna.runtime.files import drafted


@dataclass(frozen=True)
class Ledger:
    """A folder with a small record for each piece of work. It counts only while its files are unchanged."""

    folder: Path

    def get(self, work: Any, files: Iterable[Path]) -> Any:
        """What :meth:`put` recorded for this description of the work, or ``None``."""
        try:
            record = json.loads(self._path(work).read_bytes())
            return record["result"] if record["files"] == stamps(files) else None
        except FileNotFoundError:
            return None

    def put(self, work: Any, stamped: list[Any], result: Any) -> None:
        """``stamped`` is :func:`stamps` of the files, with the inputs as they were before the work."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with drafted(self._path(work)) as draft:
            draft.write_text(json.dumps({"files": stamped, "result": result}))

    def _path(self, work: Any) -> Path:
        text = json.dumps([__version__, work], sort_keys=True, default=str)
        return self.folder / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.json"


def stamps(files: Iterable[Path]) -> list[Any]:
    return [[status.st_size, status.st_mtime_ns] for status in (file.stat() for file in files)]
