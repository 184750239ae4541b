"""All that decides a job's events, in a form that can be compared."""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.base.installation import is_shipped
from pipeline.execution.packages import checksum, plugin_checksums, shipped_checksum
from pipeline.model.declarations import declarations
from pipeline.model.processor import Generator, Writer
from pipeline.steering.plan import Plan

_LIBRARIES = ("makaira", "awkward", "numba", "numpy", "uproot")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def plugin_files(plan: Plan) -> list[Path]:
    return [path for path in map(Path, plan.plugins) if path.is_absolute()]


def _modules(plan: Plan) -> set[str]:
    return {base.__module__ for processor in plan.processors for base in type(processor).__mro__}


def plugin_hashes(plan: Plan) -> dict[str, str]:
    return plugin_checksums((name for name in _modules(plan) if not is_shipped(name)), plugin_files(plan))


def code_hashes(plan: Plan) -> dict[str, str]:
    """Of the Python source of each package that the processors come from, or that their plug-ins import."""
    uses_physics = any(is_shipped(name) and not name.startswith("pipeline.") for name in _modules(plan))
    folders = ["pipeline", *["processors"] * uses_physics]
    return {f"package {folder}": shipped_checksum(folder) for folder in folders} | plugin_hashes(plan)


def hashes(plan: Plan) -> dict[str, str]:
    """SHA-256 of the plug-in files, the data files and the packages."""
    files = (*plugin_files(plan), *plan.files("data file"))
    return {str(path.absolute()): checksum(path) for path in files} | code_hashes(plan)


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def settings(plan: Plan) -> dict[str, Any]:
    """What is done to events, by name. Files count by their content; inputs, outputs and the seed do not count."""
    content = plan.content()
    found: dict[str, Any] = {key: content[key] for key in ("execute", "encodings", "table") if key in content}
    found["the plug-ins"] = sorted(map(checksum, plugin_files(plan)))
    for processor in plan.processors:
        roles = {key: declared.role for key, declared in declarations(type(processor)).items()}
        for key, value in content["processors"][processor.name].items():
            if roles.get(key) == "data file" and value:
                value = " ".join(map(checksum, [path := getattr(processor, key), *processor.companions(path)]))
            if key != "log_level" and roles.get(key) != "output file":
                found[f"{processor.name}.{key}"] = value
    return found


def recipe(plan: Plan) -> str:
    """What jobs must share for their outputs to be merged. The script that runs each may differ, as in its inputs."""
    return digest(settings(plan) | {key: value for key, value in plugin_hashes(plan).items() if "__main__" not in key})


def treatment(plan: Plan) -> str:
    """Jobs that agree in this make the same events of an entry, however they number, batch or write them."""
    moot = {f"{p.name}.{key}" for p in plan.processors if isinstance(p, Writer) for key in declarations(type(p))}
    moot |= {f"{p.name}.{key}" for p in plan.processors if isinstance(p, Generator) for key in ("events", "batch_size")}
    return digest(
        [{key: value for key, value in settings(plan).items() if key not in moot}, plan.seed, plugin_hashes(plan)]
    )


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """The names of the settings that differ, as a text for a message."""
    return some([key for key in {**first, **second} if digest(first.get(key)) != digest(second.get(key))])


def some(items: Iterable[object], limit: int = 5) -> str:
    names = list(map(str, items))
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
