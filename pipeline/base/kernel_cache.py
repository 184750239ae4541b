"""Compiled kernels on disk: one file for each source, signature and CPU, which appears whole or not at all.

Numba's own cache numbers its files through an index, so two processes that compile at once can give one
signature the code of another. It also refuses a folder that is read-only, as a container's is.
"""

import hashlib
import os
import pickle
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from pipeline.base.fingerprint import fingerprint, layout


def _candidates() -> Iterator[Path]:
    yield Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "makaira"  # noqa: PTH111
    with suppress(FileNotFoundError):
        yield Path(tempfile.gettempdir()) / f"makaira-{os.getuid()}"


@cache
def cache_folder() -> Path | None:
    """MAKAIRA_CACHE, else the user's cache folder, else a private folder among the temporary files."""
    if chosen := os.environ.get("MAKAIRA_CACHE"):
        return Path(chosen)
    for folder in filter(Path.is_absolute, _candidates()):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code, so a folder that someone else made is not trusted.
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
    return None


def _folders() -> Iterator[Path]:
    if prebuilt := os.environ.get("MAKAIRA_PREBUILT"):
        yield Path(prebuilt)
    if folder := cache_folder():
        yield folder


class KernelCache(NullCache):
    """`options` are those that the function is compiled with."""

    def __init__(self, function: Any, options: str) -> None:
        self._function, self._options = function, options

    def _name(self, signature: Any, context: Any) -> Path | None:
        function = self._function
        if (code := fingerprint(function)) is None:
            return None
        versions = numba.__version__, llvmlite.__version__, np.__version__, sys.implementation.cache_tag
        target = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        key = code, self._options, function.__qualname__, list(map(layout, signature)), versions, target
        return Path(function.__module__, f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that compiled code needs; the compiler's own tables take 0.3 s to load
        if (name := self._name(signature, context)) is None:
            return None
        for folder in _folders():
            with suppress(OSError, ImportError, AttributeError):  # the last two if a class that it names has moved
                stored = (folder / name).read_bytes()
                if hashlib.sha256(stored[32:]).digest() == stored[:32]:  # a machine that crashed may leave half a file
                    stored_signature, code = pickle.loads(stored[32:])
                    if stored_signature == signature:
                        return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        name = self._name(signature, compiled.target_context)
        if name is None or (folder := cache_folder()) is None or compiled.library.has_dynamic_globals:
            return
        path, content = folder / name, dumps((signature, compiled._reduce()))
        draft = path.with_name(f".{secrets.token_hex(8)}.part")
        with suppress(OSError):  # a full or read-only cache costs only time
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)


class _CompilationNotice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            kept = f"They are kept in {cache_folder()}" if cache_folder() else "Set MAKAIRA_CACHE to keep them"
            print(f"Compiling kernels, which takes under a minute. {kept}", file=sys.stderr)
            self.said = True

    def on_end(self, _: event.Event) -> None:
        pass


def compilation_notice() -> AbstractContextManager[Any]:
    """While it is open, the first compilation says why the job seems to stand still."""
    return event.install_listener("numba:compile", _CompilationNotice())
