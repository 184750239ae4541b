"""Taking processors to a new interpreter as they are here, be they from a notebook, a script or a plug-in file."""

import io
import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from pipeline.base.installation import file_of, is_library, is_shipped
from pipeline.base.kernels import is_kernel, kernel
from pipeline.model.processor import Processor


def _own_modules(processors: Iterable[Processor]) -> set[str]:
    """Those whose globals a script or an `init` may have set, which importing them again would not bring back."""
    bases = (base for processor in processors for base in type(processor).__mro__ if issubclass(base, Processor))
    if not (plugins := {base.__module__ for base in bases if not is_shipped(base.__module__)}):
        return set()
    local = (name for name in list(sys.modules) if (file_of(name) or "").endswith(".py") and not is_library(name))
    return {name for name in (*plugins, *local) if name in sys.modules and not is_shipped(name)}


@contextmanager
def _by_value(names: set[str]) -> Iterator[None]:
    names -= cloudpickle.list_registry_pickle_by_value()
    modules = [module for name in names if (module := sys.modules[name]).__name__ == name]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _kernel_again(function: FunctionType) -> Any:
    with suppress(ImportError):
        import_module(function.__module__)
    sys.modules.setdefault(function.__module__, ModuleType(function.__module__))  # Numba looks it up
    return kernel(function)


class _Packer(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, replaced: Mapping[int, Any]) -> None:
        super().__init__(stream)
        self._replaced = replaced
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._replaced:
            return next, (iter([self._replaced[id(value)]]),)
        if is_kernel(value):  # Numba's own way would lose the cache
            is_at_home = is_shipped(value.__module__) and "." not in value.__qualname__
            return value.__qualname__ if is_at_home else (_kernel_again, (value.py_func,))
        if (reduced := super().reducer_override(value)) is not NotImplemented and isinstance(value, type):
            self.classes.append(value)
        return reduced


def pack(value: Any, processors: Iterable[Processor], replaced: Mapping[int, Any]) -> tuple[bytes, list[type]]:
    """A pickle, and the classes that went into it whole. `replaced` gives what stands in for objects, by their ids."""
    with io.BytesIO() as stream, _by_value(_own_modules(processors)):
        (packer := _Packer(stream, replaced)).dump(value)
        packer.dump(classes := list(packer.classes))
        return stream.getvalue(), classes


def unpack(packed: bytes) -> tuple[Any, list[type]]:
    reader = pickle.Unpickler(io.BytesIO(packed))
    return reader.load(), reader.load()
