"""All that decides a job's events, in a form that can be compared."""

import hashlib
import json
import platform
import sys
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.declarations import declarations
from pipeline.steering.plan import Plan

_LIBRARIES = ("makaira", "awkward", "numba", "numpy", "uproot")


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum(path.absolute(), status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=64)
def _checksum(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def plugin_files(plan: Plan) -> list[Path]:
    return [path for path in map(Path, plan.plugins) if path.is_absolute()]


@cache
def _package_checksum(name: str) -> str | None:
    module = sys.modules[name]
    sources = [file for folder in getattr(module, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))]
    sources += [Path(file) for file in [getattr(module, "__file__", None)] if file and not sources]
    found = [hashlib.sha256(source.read_bytes()).hexdigest() for source in sources if source.is_file()]
    return digest(found) if found else None


def code_hashes(plan: Plan) -> dict[str, str]:
    """Of the Python source of each package that the processors come from."""
    modules = {base.__module__ for processor in plan.processors for base in type(processor).__mro__}
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    names = (name for name in sorted(packages) if name in sys.modules and not name.startswith("makaira_plugin_"))
    return {f"package {name}": found for name in names if (found := _package_checksum(name))}


def hashes(plan: Plan) -> dict[str, str]:
    """SHA-256 of the plug-in files, the data files and the packages."""
    files = (*plugin_files(plan), *plan.files("data file"))
    return {str(path.absolute()): checksum(path) for path in files} | code_hashes(plan)


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def settings(plan: Plan) -> dict[str, Any]:
    """What is done to events, by name. Files count by their content; inputs, outputs and the seed do not count."""
    content = plan.content()
    found = {key: content[key] for key in ("execute", "encodings")}
    found["the plug-ins"] = sorted(map(checksum, plugin_files(plan)))
    for processor in plan.processors:
        roles = {key: declared.role for key, declared in declarations(type(processor)).items()}
        for key, value in content["processors"][processor.name].items():
            if roles.get(key) == "data file" and value:
                value = " ".join(map(checksum, [path := getattr(processor, key), *processor.companions(path)]))
            if key != "log_level" and roles.get(key) != "output file":
                found[f"{processor.name}.{key}"] = value
    return found


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """The names of the settings that differ, as a text for a message."""
    return some([key for key in {**first, **second} if digest(first.get(key)) != digest(second.get(key))])


def some(items: Iterable[object], limit: int = 5) -> str:
    names = list(map(str, items))
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
