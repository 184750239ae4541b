"""Whose code a module is: Makaira's, an installed library's, or the user's own."""

import sys
from functools import cache
from pathlib import Path

_FRAMEWORK = Path(__file__).resolve().parents[1]
PHYSICS = _FRAMEWORK.with_name("processors")


@cache
def _file_is_shipped(file: str) -> bool:
    return any(map(Path(file).resolve().is_relative_to, (_FRAMEWORK, PHYSICS)))


def file_of(module: str) -> str | None:
    # Not getattr, which would make a lazy module load.
    return getattr(sys.modules.get(module), "__dict__", {}).get("__file__")


def is_shipped(module: str) -> bool:
    """By where it lies, since a user's package may be called `processors` too."""
    return bool(file := file_of(module)) and _file_is_shipped(file)


def is_installed(file: str | Path) -> bool:
    return "/site-packages/" in str(file) or "/dist-packages/" in str(file)


def is_library(module: str) -> bool:
    """Whether it is Python's own or lies among the installed packages."""
    return module.partition(".")[0] in sys.stdlib_module_names or is_installed(file_of(module) or "")
