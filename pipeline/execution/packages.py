"""Checksums of the code behind a job: the packages of its processors, and all that its plug-ins import."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

from pipeline.base.installation import PHYSICS, file_of, is_installed, is_shipped


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum(path.absolute(), status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=10_000)
def _checksum(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _dependencies() -> set[str]:
    """Makaira's own libraries, which are large and go by their versions."""
    return {"yaml", *(re.split(r"[^\w-]", line)[0].replace("-", "_") for line in requires("makaira") or ())}


def _sources(package: str) -> list[Path]:
    file, folders = file_of(package), getattr(sys.modules.get(package), "__dict__", {}).get("__path__")
    if package not in sys.modules and (spec := find_spec(package)):  # one that is imported only when it is needed
        file, folders = spec.origin, spec.submodule_search_locations
    found = [path for folder in folders or () for path in sorted(Path(folder).rglob("*.py"))]
    return [path for path in found or map(Path, filter(None, [file])) if path.is_file()]


@lru_cache(maxsize=10_000)
def _imports(path: Path, _: str) -> frozenset[str]:
    """From the source, since an import may stand in a function that has not run yet."""
    names: list[str] = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return frozenset(name.partition(".")[0] for name in names)


def _imported(sources: Iterable[Path]) -> Iterator[str]:
    return (name for path in sources if path.suffix == ".py" for name in _imports(path, checksum(path)))


def _sum_of(sources: list[Path]) -> str:
    return hashlib.sha256(json.dumps(list(map(checksum, sources))).encode()).hexdigest()


@cache
def shipped_checksum(folder: str) -> str:
    return _sum_of(sorted(PHYSICS.with_name(folder).rglob("*.py")))


def plugin_checksums(modules: Iterable[str], files: Iterable[Path]) -> dict[str, str]:
    """Of the packages of these modules, and of what they and these files import. A library's imports are its own."""
    roots = {name.partition(".")[0] for name in modules if not name.startswith("makaira_plugin_")}
    left, seen, found = {*roots, *_imported(files)}, {*sys.stdlib_module_names, *_dependencies()}, dict[str, str]()
    while left := left - seen:
        seen.add(name := left.pop())
        if not is_shipped(name) and (sources := _sources(name)) and not sources[0].resolve().is_relative_to(PHYSICS):
            found[f"package {name}" + " (not Makaira's)" * (name == PHYSICS.name)] = _sum_of(sources)
            left.update(_imported(sources) if name in roots or not is_installed(sources[0]) else ())
    return dict(sorted(found.items()))
