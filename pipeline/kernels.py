"""`@kernel`: Numba compilation with a disk cache that is writable and never stale."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add only: sums keep their order, so results do not depend on how loops are vectorised.
_FASTMATH = {"contract"}
_fingerprints: dict[str, str] = {}


@cache
def cache_folder() -> Path:
    """MAKAIRA_CACHE, else the user's cache folder, else a private folder among the temporary files."""
    if chosen := os.environ.get("MAKAIRA_CACHE"):
        return Path(chosen)
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    for folder in (home / "makaira", Path(tempfile.gettempdir()) / f"makaira-{os.getuid()}"):
        try:
            if folder.is_absolute():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                # The cache holds code, so a folder that someone else made is not trusted.
                if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                    return folder
        except OSError:
            continue
    return Path(tempfile.mkdtemp(prefix="makaira-"))


def _fingerprint(module_name: str) -> str:
    """A digest of a module and of the kernels, tuples and constants that it imports.

    Numba watches only a kernel's own file, though it compiles all of these into the kernel.
    """
    if module_name not in _fingerprints:
        module = sys.modules[module_name]
        digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
        for value in vars(module).values():
            if isinstance(value, numba.core.dispatcher.Dispatcher):
                digest.update(_fingerprints.get(value.py_func.__module__, "").encode())
            elif isinstance(value, int | float):
                digest.update(repr(value).encode())
            elif isinstance(value, type) and issubclass(value, tuple):
                digest.update(repr(getattr(value, "_fields", ())).encode())
        _fingerprints[module_name] = digest.hexdigest()[:16]
    return _fingerprints[module_name]


def kernel(function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result on disk."""
    folder = cache_folder() / f"{function.__module__}-{_fingerprint(function.__module__)}"
    # Numba reads this setting while decorating; a user's own kernels keep theirs.
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        options: dict[str, Any] = {"error_model": "numpy", "fastmath": _FASTMATH, "no_cfunc_wrapper": True}
        return cast(Function, numba.jit(cache=True, **options)(function))
    finally:
        config.CACHE_DIR = previous
