"""`@kernel`: Numba compilation with a disk cache that is never stale."""

from collections.abc import Callable
from typing import Any, cast

import numba

from pipeline.base.kernel_cache import KernelCache

# No fast maths. Even fused multiply-adds would round a callee differently in each caller that has a copy of it, and
# which copy runs depends on what was loaded from the cache.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def is_kernel(value: Any) -> bool:
    return isinstance(value, numba.core.dispatcher.Dispatcher) and isinstance(vars(value)["_cache"], KernelCache)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result on disk."""
    dispatcher = numba.jit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, repr(_OPTIONS))
    return cast(Function, dispatcher)
