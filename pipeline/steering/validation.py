"""What can be checked before the processors are in order: the plug-ins, and the job's own settings."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import pydantic

from pipeline.base.errors import InputError, SteeringError, suggestion
from pipeline.base.logs import level_name
from pipeline.base.shard import Shard
from pipeline.events.cellid import parse_encoding
from pipeline.io.flat.layout import TableLayout
from pipeline.io.locations import Location, as_url
from pipeline.model.registry import Registry
from pipeline.steering.includes import as_list
from pipeline.steering.options import Options
from pipeline.steering.substitution import Steering, Value
from pipeline.steering.yaml_file import Place, complaint

_TYPES: dict[str, Any] = {
    "seed": pydantic.NonNegativeInt,
    "skip": pydantic.NonNegativeInt,
    "max_events": pydantic.NonNegativeInt | None,
    "shard": Annotated[Any, pydantic.AfterValidator(Shard.parse)],
    "histograms": Path | None,
    "encodings": dict[str, str],
    "table": TableLayout,
}
_LIST_SUFFIXES = (".txt", ".list")


def load_plugins(steering: Steering, options: Options) -> Registry:
    registry = Registry()
    for value in steering.plugins:
        with steering.problems.noting():
            for name in as_list(value.read()):
                try:
                    registry.load(str(name), value.folder)
                except SteeringError as error:
                    raise value.place.error(error) from None
    for plugin in options.plugins:
        with steering.problems.noting():
            registry.load(plugin)
    return registry


def checked_level(value: Value) -> str:
    text, place = str(value.read()), value.place
    if (name := level_name(text)) is None:
        levels = ("debug", "info", "warning", "error", "silent")
        raise place.error(f"unknown log level '{text}'; {suggestion(text, levels)}")
    return name


def _matches(name: str, folder: Path, place: Place) -> Sequence[Location]:
    if url := as_url(name):
        return [url]
    path = folder / (given := Path(name).expanduser())
    if path.exists() or glob.escape(name) == name:
        return [path]
    if not (found := sorted(glob.glob(str(given), root_dir=folder, recursive=True))):  # noqa: PTH207
        raise place.error(f"no file matches {path}")
    return [folder / match for match in found]


def expanded(name: str, folder: Path, place: Place) -> Iterator[Location]:
    """A file, the matches of a pattern in order of name, or what a text file lists."""
    for path in _matches(name, folder, place):
        if not isinstance(path, Path) or path.suffix.lower() not in _LIST_SUFFIXES or not path.is_file():
            yield path
            continue
        text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        lines = [(n, line) for n, line in enumerate(map(str.strip, text.splitlines()), 1) if line and line[0] != "#"]
        if not lines or "\0" in text:
            raise place.error(f"{path} is no list of files, one a line in UTF-8")
        for number, line in lines:
            yield from _matches(line, path.parent, Place(f"{path}:{number}"))


def _inputs(steering: Steering, options: Options) -> list[Location]:
    named = [(str(name), Path(), Place("--input")) for name in options.inputs]
    for value in () if options.inputs else steering.inputs:
        with steering.problems.noting():
            named += [(str(name), value.folder, value.place) for name in as_list(value.read())]
    paths: list[Location] = []
    for name, folder, place in named:
        with steering.problems.noting():
            paths += expanded(name, folder, place)
    return paths


def _setting(key: str, value: Any, place: Place) -> Any:
    try:
        if isinstance(value, bool):
            raise place.error(f"'{key}' cannot be true or false")
        value = pydantic.TypeAdapter(_TYPES[key]).validate_python(value)
        for encoding in value.values() if key == "encodings" else ():
            parse_encoding(encoding)
    except pydantic.ValidationError as error:
        raise place.error(f"'{key}': {complaint(error.errors()[0])}, not {value!r}") from None
    except InputError as error:
        raise place.error(error) from None
    return value.expanduser() if isinstance(value, Path) else value


def job_settings(steering: Steering, options: Options) -> dict[str, Any]:
    """Fields of a `Plan`."""
    values: dict[str, Any] = {"inputs": _inputs(steering, options)}
    for key in (*_TYPES, "log_level"):
        with steering.problems.noting():
            if (given := steering.settings.get(key)) and (given.read() is not None or key == "histograms"):
                values[key] = checked_level(given) if key == "log_level" else _setting(key, given.read(), given.place)
    if "shard" in values and (values.get("skip") or "max_events" in values):
        place = steering.settings["shard"].place
        steering.problems.append(place.error("a shard cannot be combined with skip or max_events"))
    return values
