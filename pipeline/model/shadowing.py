"""Makaira's `processors`, for a script or notebook whose folder has a package or module of that name too.

The user's keeps its name. Ours is then loaded under another, and its imports of itself are redirected.
"""

import builtins
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from pipeline.base.installation import PHYSICS, file_of

ALIAS = "makaira_processors"


def _is_shadowed() -> bool:
    if ALIAS in sys.modules:
        return True
    file = file_of(PHYSICS.name) if PHYSICS.name in sys.modules else getattr(find_spec(PHYSICS.name), "origin", None)
    return not file or Path(file).resolve().parent != PHYSICS


def unshadowed(name: str) -> str:
    """The name under which to import a module, so that one of Makaira's is not taken for the user's."""
    top, *below = name.split(".")
    if top != PHYSICS.name or not _is_shadowed():
        return name
    place = PHYSICS.joinpath(*below)
    return ".".join([ALIAS, *below]) if place.is_dir() or place.with_suffix(".py").is_file() else name


def import_shipped(name: str) -> ModuleType:
    return import_module(unshadowed(name))


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
    is_own = name == PHYSICS.name and any(unshadowed(f"{name}.{item}").startswith(name) for item in fromlist or ())
    return __import__(name if level or is_own else unshadowed(name), globals, locals, fromlist, level)


def redirect_imports(module: ModuleType) -> None:
    """Before its code runs."""
    if _is_shadowed():
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        redirect_imports(module)
        super().exec_module(module)


class _Finder:
    """Workers need it too, to load what the parent has pickled."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != ALIAS:
            return None
        spec = PathFinder.find_spec(name, path) if path else spec_from_file_location(name, PHYSICS / "__init__.py")
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder)
