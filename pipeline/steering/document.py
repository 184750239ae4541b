"""A steering file with its includes merged and its constants filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.errors import SteeringError, suggestion
from pipeline.steering.files import locate
from pipeline.steering.yaml_file import Place, Section, load_yaml

SETTINGS = ("execute", "input", "seed", "skip", "max_events")
KEYS = ("include", "constants", "processors", *SETTINGS)
_CONSTANT = re.compile(r"\$\{([^}]*)\}")


@dataclass
class Document:
    """A file's own entries replace those of its includes; a processor's parameters do so one by one."""

    constants: Section = field(default_factory=Section)
    processors: Section = field(default_factory=Section)
    settings: Section = field(default_factory=Section)
    used: set[str] = field(default_factory=set)  # the constants that were filled in somewhere

    def fill(self, value: Any, place: Place, within: tuple[str, ...] = ()) -> Any:
        """`value` with each `${name}` replaced. One that stands alone keeps its type."""

        def constant(match: re.Match[str]) -> Any:
            name = match[1]
            if name in within:
                raise place.error(f"the constant '{name}' is defined by itself")
            if name not in self.constants:
                raise place.error(f"undefined constant '{name}'; {suggestion(name, self.constants)}")
            self.used.add(name)
            return self.fill(self.constants[name], self.constants.places[name], (*within, name))

        if isinstance(value, list):
            return [self.fill(item, place, within) for item in value]
        if isinstance(value, Mapping):
            return {key: self.fill(item, place, within) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        if whole := _CONSTANT.fullmatch(value):
            return constant(whole)
        return _CONSTANT.sub(lambda match: str(constant(match)), value)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _section(parent: Section, key: str) -> Section:
    value = parent.get(key) or Section()
    if not isinstance(value, Section):
        raise parent.places[key].error(f"'{key}' must hold 'name: value' lines")
    return value


def _merge(document: Document, path: Path, decided: Section, includers: tuple[Path, ...]) -> None:
    """`decided` holds the constants of the includers and the command line, which win over this file's."""
    content = load_yaml(path)
    for key in content:
        if key not in KEYS:
            raise content.places[key].error(f"unknown key '{key}'; {suggestion(key, KEYS)}")
    constants = Section()
    constants.overlay(_section(content, "constants"))
    constants.overlay(decided)
    for name in as_list(content.get("include")):
        place = content.places["include"]
        document.constants.overlay(constants)
        name = str(document.fill(name, place))
        try:
            included = locate(name, path.parent)
        except SteeringError as error:
            raise place.error(error) from None
        chain = (*includers, path.resolve())
        if included.resolve() in chain:
            raise place.error(f"includes form a cycle: {' -> '.join(p.name for p in (*chain, included))}")
        _merge(document, included, constants, chain)
    document.constants.overlay(constants)
    processors = _section(content, "processors")
    for name in processors:
        block = _section(processors, name)
        # A block with a type starts afresh; one without adjusts the included block.
        if name not in document.processors or "type" in block:
            document.processors.put(name, Section(), processors.places[name])
        document.processors[name].overlay(block)
    for key in SETTINGS:
        if key in content:
            document.settings.put(key, content[key], content.places[key])


def read_document(path: Path, overrides: Section) -> Document:
    """`overrides` are constants from the command line."""
    document = Document()
    _merge(document, path, overrides, ())
    return document
