"""`@kernel`: Numba compilation with a disk cache that is never stale."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from pipeline.kernel_cache import KernelCache

# Fused multiply-add only: sums keep their order, so results do not depend on how loops are vectorised.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_fingerprints: dict[str, str] = {}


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
            elif isinstance(value, np.ndarray | np.number) and not value.dtype.hasobject:
                digest.update(value.tobytes())
            elif isinstance(value, type) and issubclass(value, tuple):
                digest.update(repr(getattr(value, "_fields", ())).encode())
        _fingerprints[module_name] = digest.hexdigest()[:16]
    return _fingerprints[module_name]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result on disk."""
    dispatcher = numba.jit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, f"{_fingerprint(function.__module__)} {_OPTIONS}")
    return cast(Function, dispatcher)
