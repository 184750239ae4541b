"""`@kernel`: Numba compilation with a disk cache that is never stale."""

from collections.abc import Callable
from typing import Any, cast

import numba

from pipeline.base.kernel_cache import KernelCache

# Fused multiply-add only: sums keep their order, so results do not depend on how loops are vectorised.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def is_kernel(value: Any) -> bool:
    return isinstance(value, numba.core.dispatcher.Dispatcher) and isinstance(vars(value)["_cache"], KernelCache)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result on disk."""
    dispatcher = numba.jit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, repr(_OPTIONS))
    return cast(Function, dispatcher)
