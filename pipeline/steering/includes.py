"""A steering file with its includes merged, and the command line laid over it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.base.errors import Problems, SteeringError, suggestion
from pipeline.base.files import locate
from pipeline.steering.constants import Constants, escape
from pipeline.steering.options import Options
from pipeline.steering.yaml_file import Items, Place, Section, as_section, load_yaml, parse_value

SETTINGS = ("execute", "input", "seed", "skip", "max_events", "shard", "log_level", "histograms", "encodings", "table")
KEYS = ("include", "plugins", "constants", "processors", "groups", *SETTINGS)
MAX_INCLUDES = 200
OUTPUT_CONSTANT = "output"
IN_FOLDER = "steering.yaml"  # what an included folder stands for


def as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def placed_items(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    """The items of a list, or a single value, each with its line."""
    places = value.places if isinstance(value, Items) else [place] * len(as_list(value))
    return zip(as_list(value), places, strict=True)


@dataclass
class Document:
    """A file's own entries replace those of its includes; a processor's parameters do so one by one."""

    problems: Problems
    constants: Constants = field(default_factory=Constants)
    processors: Section = field(default_factory=Section)
    groups: Section = field(default_factory=Section)
    settings: Section = field(default_factory=Section)
    plugins: list[tuple[Any, Place]] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # all that were read
    own_constants: Section = field(default_factory=Section)  # those of the top file
    set_constants: Section = field(default_factory=Section)  # those of the command line
    set_parameters: Section = field(default_factory=Section)  # its `Processor.parameter` values

    def _section(self, parent: Section, key: str) -> Section:
        value = Section() if parent.get(key) is None else parent[key]
        if isinstance(value, Section):
            return value
        self.problems.append(parent.places[key].error(f"'{key}' must hold 'name: value' lines"))
        return Section()

    def _include(self, item: Any, place: Place, constants: Section, chain: tuple[Path, ...]) -> None:
        self.constants.overlay(constants)
        item = item if isinstance(item, Mapping) else {"file": item}
        if "file" not in item or not set(item) <= {"file", "shipped", "section"}:
            raise place.error("an include is a name, or has the key 'file' and perhaps 'shipped' and 'section'")
        if (filled := self.constants.fill(item["file"], place)) is None:
            return
        start, name = self.constants.folder_of(item["file"], place), Path(str(filled)).expanduser()
        if (start / name / IN_FOLDER).is_file():
            name /= IN_FOLDER
        try:
            path = locate(name, start, str(item.get("shipped", "")))
        except SteeringError as error:
            raise place.error(error) from None
        if path.resolve() in chain:
            raise place.error(f"includes form a cycle: {' -> '.join(p.name for p in (*chain, path))}")
        if len(self.files) > MAX_INCLUDES:
            raise place.error(f"over {MAX_INCLUDES} files are included")
        self.files.append(path)
        content = self._section(load_yaml(path), item["section"]) if "section" in item else load_yaml(path)
        self.merge(content, constants, (*chain, path.resolve()))

    def merge(self, content: Section, decided: Section, chain: tuple[Path, ...]) -> None:
        """`decided` holds the constants of the includers and the command line, which win over this file's."""
        for key in content:
            if key not in KEYS and not key.startswith("."):  # a dot marks a place to keep anchors
                self.problems.append(content.places[key].error(f"unknown key '{key}'; {suggestion(key, KEYS)}"))
        constants = Section()
        constants.overlay(own := self._section(content, "constants"))
        constants.overlay(decided)
        if "include" in content:
            for name, place in placed_items(content["include"], content.places["include"]):
                self._include(name, place, constants, chain)
        self.constants.overlay(constants)
        self.own_constants = own
        if "plugins" in content:
            self.plugins += placed_items(content["plugins"], content.places["plugins"])
        # A block with a type, or a group with members, starts afresh; one without adjusts the included one.
        for merged, key, head in ((self.processors, "processors", "type"), (self.groups, "groups", "execute")):
            for name in (blocks := self._section(content, key)):
                block = self._section(blocks, name)
                if name not in merged or head in block:
                    merged.put(name, Section(), blocks.places[name])
                merged[name].overlay(block)
        for key in SETTINGS:
            if key in content:
                self.settings.put(key, content[key], content.places[key])


def _assignments(options: Options, problems: Problems) -> tuple[Section, Section]:
    """The constants and the `Processor.parameter` values of the command line."""
    constants, parameters = Section(), Section()
    for text in options.assignments:
        with problems.noting():
            (name, equals, value), place = text.partition("="), Place(f"--set {text}")
            if not equals or not (name := name.strip()):
                raise place.error("expected NAME=VALUE")
            (parameters if "." in name else constants).put(name, parse_value(value, place), place)
    for name, value in options.values.items():
        (parameters if "." in name else constants).put(name, escape(value), Place(f"the setting {name}"))
    if options.output is not None:
        constants.put(OUTPUT_CONSTANT, escape(options.output), Place("--output"))
    return constants, parameters


def read_document(steering: str | Path | Mapping[str, Any], options: Options, problems: Problems) -> Document:
    """A file that cannot be read at all raises its error."""
    constants, parameters = _assignments(options, problems)
    document = Document(problems, set_constants=constants, set_parameters=parameters)
    if isinstance(steering, Mapping):
        document.merge(as_section(steering, Place("the pipeline")), constants, ())
    else:
        document.files.append(path := locate(steering))
        document.merge(load_yaml(path), constants, (path.resolve(),))
    for target, value in parameters.items():
        name, _, key = target.rpartition(".")
        if name in document.processors or name in document.groups:
            (document.groups.get(name) or document.processors[name]).put(key, value, parameters.places[target])
    for key in ("seed", "skip", "max_events", "shard", "log_level"):
        if (value := getattr(options, key)) is not None:
            document.settings.put(key, value, Place(f"--{key.replace('_', '-')}"))
    return document
