"""Processor types by name, from installed entry points and from plug-in files."""

import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from pipeline.errors import SteeringError, suggestion
from pipeline.processor import Processor

GROUP = "makaira.processors"


def _types_in(path: Path) -> list[type[Processor]]:
    # Loaded by path under a name of its own: sys.path stays as it is, and no installed module is hidden.
    name = f"makaira_plugin_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise SteeringError(f"the plug-in {path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    classes = (value for value in vars(module).values() if isinstance(value, type))
    return [cls for cls in classes if issubclass(cls, Processor) and cls.__module__ == name]


class Registry:
    def __init__(self, plugins: Iterable[Path] = ()) -> None:
        self._types: dict[str, EntryPoint | type[Processor]] = {}
        self._sources: dict[str, str] = {}
        for entry in entry_points(group=GROUP):
            self._add(entry.name, entry, entry.value)
        for path in plugins:
            for cls in _types_in(path):
                self._add(cls.__name__, cls, str(path))

    def _add(self, name: str, found: EntryPoint | type[Processor], source: str) -> None:
        if self._sources.setdefault(name, source) != source:
            raise SteeringError(f"two processor types are called {name}: {self._sources[name]} and {source}")
        self._types[name] = found

    def __getitem__(self, name: str) -> type[Processor]:
        if name not in self._types:
            raise SteeringError(f"unknown processor type '{name}'; {suggestion(name, self._types)}")
        found = self._types[name]
        return found.load() if isinstance(found, EntryPoint) else found
