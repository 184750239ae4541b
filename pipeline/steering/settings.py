"""The job's own settings: those of the command line, or else of the steering."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import pydantic

from pipeline.base.errors import InputError, suggestion
from pipeline.base.logs import level_name
from pipeline.base.shard import Shard
from pipeline.events.cellid import parse_encoding
from pipeline.io.locations import Location, as_url
from pipeline.steering.document import Document, as_list, placed_items
from pipeline.steering.options import Options
from pipeline.steering.yaml_file import Place, Section, complaint

_TYPES: dict[str, Any] = {
    "seed": pydantic.NonNegativeInt,
    "skip": pydantic.NonNegativeInt,
    "max_events": pydantic.NonNegativeInt | None,
    "shard": Annotated[Any, pydantic.AfterValidator(Shard.parse)],
    "histograms": Path | None,
    "encodings": dict[str, str],
}
_LIST_SUFFIXES = (".txt", ".list")


def checked_level(document: Document, block: Section) -> str:
    place = block.places["log_level"]
    text = str(document.constants.fill(block["log_level"], place))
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


def _inputs(document: Document, options: Options) -> list[Location]:
    named = [(str(name), Path(), Place("--input")) for name in options.inputs]
    if not named and "input" in document.settings:
        for item, place in placed_items(document.settings["input"], document.settings.places["input"]):
            with document.problems.noting():
                names, folder = as_list(document.constants.fill(item, place)), document.constants.folder_of(item, place)
                named += [(str(name), folder, place) for name in names]
    paths: list[Location] = []
    for name, folder, place in named:
        with document.problems.noting():
            paths += expanded(name, folder, place)
    return paths


def _setting(document: Document, key: str) -> Any:
    place = document.settings.places[key]
    value = document.constants.fill(document.settings[key], place)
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


def job_settings(document: Document, options: Options) -> dict[str, Any]:
    """Fields of a `Plan`."""
    settings = document.settings
    for key in ("seed", "skip", "max_events", "shard", "log_level"):
        if (value := getattr(options, key)) is not None:
            settings.put(key, value, Place(f"--{key.replace('_', '-')}"))
    values: dict[str, Any] = {"inputs": _inputs(document, options)}
    for key in (*_TYPES, "log_level"):
        if settings.get(key) is not None or (key == "histograms" and key in settings):
            with document.problems.noting():
                values[key] = checked_level(document, settings) if key == "log_level" else _setting(document, key)
    if "shard" in values and (values.get("skip") or "max_events" in values):
        document.problems.append(settings.places["shard"].error("a shard cannot be combined with skip or max_events"))
    return values
