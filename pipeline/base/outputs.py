"""A job's output files, which appear under their names only when the job has succeeded."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pipeline.base.errors import SteeringError


class Outputs:
    """Leaving the `with` block publishes the drafts or, after an exception, deletes them.

    Drafts stand beside their outputs, or in the folder `drafts` on the same file system.
    """

    def __init__(
        self,
        inputs: Iterable[Path] = (),
        overwrite: bool = False,
        replaceable: Path | None = None,
        drafts: Path | None = None,
    ) -> None:
        self._inputs = list(inputs)
        self._overwrite, self._replaceable, self._folder = overwrite, replaceable, drafts
        self._drafts: dict[Path, Path] = {}
        self._reserved: set[Path] = set()
        self._drafted: set[Path] = set()
        self._retired: list[Path] = []

    def _check(self, path: Path) -> None:
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in self._inputs):
                raise SteeringError(f"{path} is an input, and an input is never overwritten")
            if not path.is_file():
                raise SteeringError(f"the output {path} is not a plain file")
            if not self._overwrite and path != self._replaceable:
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
            self._drafts[path] = (
                self._folder or path.resolve().parent
            ) / f".{path.name[:100]}.{secrets.token_hex(4)}.part"
        return self._drafts[path]

    def retire(self, path: Path) -> None:
        """Have a part of an earlier output deleted, once the output that replaces it stands."""
        self._check(path)
        self._retired.append(path)

    @property
    def drafted(self) -> list[Path]:
        """The names that the drafts are to get."""
        return list(self._drafts)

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
        for path in self._retired:
            if path.resolve() not in self._drafted:
                path.unlink(missing_ok=True)


def write_text(path: Path, text: str, drafts: Path | None = None) -> None:
    """Replace a file in one step."""
    with Outputs(overwrite=True, drafts=drafts) as outputs:
        outputs.draft(path).write_text(text, encoding="utf-8")
