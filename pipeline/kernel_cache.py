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
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps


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
    """`version` changes with everything that is compiled into the function."""

    def __init__(self, function: Callable[..., Any], version: str) -> None:
        self._function, self._version = function, version

    def _name(self, signature: Any, context: Any) -> Path:
        function = self._function
        closure = dumps([cell.cell_contents for cell in function.__closure__]) if function.__closure__ else b""
        target = numba.__version__, sys.implementation.cache_tag, context.codegen().magic_tuple()
        key = self._version, function.__code__.co_firstlineno, closure, str(signature), target
        return Path(function.__module__, f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that compiled code needs; the compiler's own tables take 0.3 s to load
        for folder in _folders():
            with suppress(OSError):
                stored = (folder / self._name(signature, context)).read_bytes()
                if hashlib.sha256(stored[32:]).digest() == stored[:32]:  # a machine that crashed may leave half a file
                    stored_signature, code = pickle.loads(stored[32:])
                    if stored_signature == signature:
                        return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if (folder := cache_folder()) is None or compiled.library.has_dynamic_globals:
            return
        path, content = folder / self._name(signature, compiled.target_context), dumps((signature, compiled._reduce()))
        draft = path.with_name(f".{secrets.token_hex(8)}.part")
        with suppress(OSError):  # a full or read-only cache costs only time
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
