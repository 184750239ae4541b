"""A digest of all that Numba compiles into a function: its code, and the functions and values that this reaches."""

import hashlib
import sys
from collections.abc import Iterator
from enum import Enum, EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.types import Type
from numba.core.typing.templates import builtin_registry

_VERSIONED = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # their versions stand for their code
_first_seen: WeakKeyDictionary[FunctionType, bytes] = WeakKeyDictionary()


class _Unknowable(Exception):
    pass


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def _is_versioned(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _VERSIONED


class _Reach:
    """What one function holds and names. Other functions are only listed, in `callees`."""

    def __init__(self, function: FunctionType) -> None:
        self.callees: list[FunctionType] = []
        self._names, self._modules = sorted(set(names_in(function.__code__))), set[str]()
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        held = function.__code__, function.__defaults__, function.__kwdefaults__, cells
        self.digest = hashlib.sha256(repr([self._of(held), self._named(function.__globals__)]).encode()).digest()

    def _named(self, namespace: dict[str, Any]) -> list[Any]:
        return [(name, self._of(namespace[name])) for name in self._names if name in namespace]

    def _of(self, value: Any) -> Any:
        match value:
            case Enum():
                return self._of(type(value)), value.name
            case np.ndarray() | np.generic():
                return repr(value.dtype), value.shape, value.flags.fnc, hashlib.sha256(value.tobytes()).digest()
            case None | int() | float() | complex() | str() | bytes() | slice() | np.dtype() | np.ufunc():
                return repr(value)
            case tuple() | list():
                return self._of(type(value)), list(map(self._of, value))
            case dict():
                return self._of(list(value.items()))
            case frozenset():
                return sorted(repr(self._of(item)) for item in value)
            case CodeType():
                shape = value.co_argcount, value.co_flags, value.co_names, value.co_varnames, value.co_freevars
                return value.co_code, value.co_exceptiontable, shape, self._of(value.co_consts)
            case ModuleType() if _is_versioned(value.__name__) or value.__name__ in self._modules:
                return value.__name__
            case ModuleType():
                self._modules.add(value.__name__)
                return self._named(vars(value))
            case EnumType():
                return [(name, self._of(member.value)) for name, member in value.__members__.items()]  # type: ignore[var-annotated]
            case Type():
                return layout(value)
            case type() if hasattr(value, "class_type"):  # a jitclass, whose compiled code holds addresses
                raise _Unknowable
            case type():
                defaults = list(map(self._of, getattr(value, "_field_defaults", {}).values()))
                return value.__qualname__, repr(getattr(value, "_fields", ())), defaults
        return self._of_callable(value)

    def _of_callable(self, value: Any) -> Any:
        if isinstance(value, Dispatcher) or hasattr(value, "py_func"):
            self.callees.append(value.py_func)
            return value.py_func.__qualname__, repr(sorted(value.locals.items())), self._options(value.targetoptions)
        if isinstance(value, FunctionType) and not _is_versioned(value.__module__):
            # What @overload compiles is another function than the one that is called.
            templates = (each for key, kind in builtin_registry.globals if key is value for each in kind.templates)
            self.callees += [value, *(each._overload_func for each in templates if hasattr(each, "_overload_func"))]
            return value.__qualname__
        for inner in ("_defn", "_dispatcher"):  # of @intrinsic and of @vectorize
            if _is_versioned(type(value).__module__) and hasattr(value, inner):
                return self._of(getattr(value, inner))
        # A library's function, or else an object that Numba cannot compile in and that only shares a name.
        return getattr(value, "__module__", None), getattr(value, "__qualname__", type(value).__qualname__)

    def _options(self, options: dict[str, Any]) -> Any:
        return self._of({key: frozenset(value) if isinstance(value, set) else value for key, value in options.items()})


def layout(kind: Any) -> Any:
    """A Numba type's name leaves out the fields of named tuples, whose places are compiled in."""
    parts = [*getattr(kind, "types", ()), *filter(None, [getattr(kind, key, None) for key in ("dtype", "type")])]
    return str(kind), list(getattr(kind, "fields", ())), [layout(part) for part in parts if isinstance(part, Type)]


def fingerprint(function: FunctionType) -> str | None:
    """None if it cannot be known, as when a value has changed since a callee was compiled with it."""
    digest, functions = hashlib.sha256(), [function]
    try:
        for each in functions:
            reach = _Reach(each)
            if _first_seen.setdefault(each, reach.digest) != reach.digest:
                return None
            functions += [callee for callee in dict.fromkeys(reach.callees) if callee not in functions]
            digest.update(reach.digest + repr(list(map(functions.index, reach.callees))).encode())
    except _Unknowable, RecursionError, ValueError:  # the last for a closure's variable that is not yet set
        return None
    return digest.hexdigest()
