"""Processor types by name: from installed entry points, plug-in files and import paths."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from pipeline.base.errors import SteeringError, own_traceback, suggestion
from pipeline.model.processor import Processor
from pipeline.model.shadowing import redirect_imports, unshadowed

GROUP = "makaira.processors"


@contextmanager
def _loading(source: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith((f"{error.name}.", f"{error.name}:")):
            raise SteeringError(f"the plug-in {source} is neither a .py file nor an installed module") from None
        raise SteeringError(f"cannot load the plug-in {source}:\n{own_traceback(error)}") from None


def load_file(path: Path) -> ModuleType:
    # Loaded by path under a name of its own: sys.path stays as it is, and no installed module is hidden.
    name = f"makaira_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None:
        raise SteeringError(f"the plug-in {path} {'is not a Python file' if path.exists() else 'does not exist'}")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    redirect_imports(module)
    with _loading(path):
        # From the source: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _entry(found: EntryPoint) -> EntryPoint:
    module, colon, rest = found.value.partition(":")
    return EntryPoint(found.name, unshadowed(module.strip()) + colon + rest, GROUP)


class Registry:
    def __init__(self) -> None:
        self._types: dict[str, dict[str, EntryPoint | type[Processor]]] = {}  # by name and source
        self.loaded: list[str] = []  # the plug-in files and modules
        for entry in entry_points(group=GROUP):
            self._types.setdefault(entry.name, {})[entry.value] = entry

    def load(self, plugin: str | Path | type[Processor], folder: Path = Path()) -> None:
        """Add a class, or all that a `.py` file or a module defines."""
        if isinstance(plugin, type):
            return self._add(plugin, f"{plugin.__module__}:{plugin.__qualname__}")
        is_file = str(plugin).endswith(".py") or not all(map(str.isidentifier, str(plugin).split(".")))
        source = str((folder / Path(plugin).expanduser()).resolve() if is_file else plugin)
        if source in self.loaded:
            return
        if is_file:
            module = load_file(Path(source))
        else:
            with _loading(source):
                module = importlib.import_module(source)
        classes = (value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Processor))
        own = [cls for cls in classes if f"{cls.__module__}.".startswith(f"{module.__name__}.")]
        if not own:
            raise SteeringError(f"the plug-in {source} defines no subclass of pipeline.Processor")
        self.loaded.append(source)
        for cls in (cls for cls in own if not cls.__name__.startswith("_")):
            self._add(cls, source if is_file else f"{cls.__module__}:{cls.__qualname__}")

    def _add(self, cls: type[Processor], source: str) -> None:
        self._types.setdefault(cls.__name__, {})[source] = cls
        self.source(cls.__name__)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._types))

    def source(self, name: str) -> str:
        if ":" in name:
            return name
        if name not in self._types:
            raise SteeringError(f"unknown processor type '{name}'; {suggestion(name, self._types)}")
        if len(sources := list(self._types[name])) > 1:
            raise SteeringError(f"two processor types are called {name}: {' and '.join(sources)}")
        return sources[0]

    def __getitem__(self, name: str) -> type[Processor]:
        """By its name, or as `package.module:Class`."""
        source = self.source(name)
        found = self._types[name][source] if name in self._types else EntryPoint(name, name, GROUP)
        with _loading(source):
            # Not by EntryPoint: once Dask has imported importlib_metadata, entry points are of that package's class.
            cls = found if isinstance(found, type) else _entry(found).load()
        if not (isinstance(cls, type) and issubclass(cls, Processor)):
            raise SteeringError(f"{source} is not a subclass of pipeline.Processor")
        return cls
