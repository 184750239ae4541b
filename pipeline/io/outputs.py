"""A job's output files, which appear under their names only when the job has succeeded."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pipeline.errors import SteeringError


class Outputs:
    """Leaving the `with` block publishes the drafts or, after an exception, deletes them."""

    def __init__(self, inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
        self._inputs = list(inputs)
        self._overwrite = overwrite
        self._drafts: dict[Path, Path] = {}
        self._reserved: set[Path] = set()
        self._drafted: set[Path] = set()
        self.published: list[Path] = []

    def _check(self, path: Path) -> None:
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in self._inputs):
                raise SteeringError(f"{path} is an input, and an input is never overwritten")
            if not path.is_file():
                raise SteeringError(f"the output {path} is not a plain file")
            if not self._overwrite:
                raise SteeringError(f"{path} exists; give --overwrite to replace it, or choose another name")
        folder = path.resolve().parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise SteeringError(f"cannot write {path}: its folder is missing or read-only")

    def reserve(self, path: Path) -> None:
        """Refuse a bad path before any work is done."""
        self._check(path)
        if path.resolve() in self._reserved:
            raise SteeringError(f"two outputs of this job are both called {path}")
        self._reserved.add(path.resolve())

    def draft(self, path: Path) -> Path:
        """Where to write the file that is to become `path`."""
        if path not in self._drafts:
            self._check(path)
            if path.resolve() in self._drafted:
                raise SteeringError(f"two outputs of this job are both called {path}")
            self._drafted.add(path.resolve())
            self._drafts[path] = path.resolve().with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
        return self._drafts[path]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._publish()
        finally:
            self.discard()

    def discard(self) -> None:
        """Delete the drafts, so that nothing is published."""
        while self._drafts:
            self._drafts.popitem()[1].unlink(missing_ok=True)

    def _publish(self) -> None:
        for path, draft in self._drafts.items():
            self._check(path)  # another job may have made it meanwhile
            with draft.open("rb") as file:
                os.fsync(file.fileno())
        for path, draft in self._drafts.items():
            draft.replace(path.resolve())
            self.published.append(path)
