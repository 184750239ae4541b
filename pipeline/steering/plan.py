"""From a steering file and options to configured processors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic
import yaml

from pipeline.declarations import declarations
from pipeline.errors import SteeringError, suggestion
from pipeline.processor import Processor
from pipeline.registry import Registry
from pipeline.steering.document import Document, as_list, read_document
from pipeline.steering.files import locate, shipped_folder
from pipeline.steering.yaml_file import Place, Section

OUTPUT_CONSTANT = "output"


@dataclass(frozen=True)
class Options:
    """The command line's options. Those that are given win over the steering file."""

    inputs: Sequence[str] = ()
    output: str | None = None
    max_events: int | None = None
    skip: int | None = None
    seed: int | None = None
    assignments: Sequence[str] = ()
    plugins: Sequence[Path] = ()


@dataclass(frozen=True)
class Plan:
    processors: list[Processor]
    inputs: list[Path]
    seed: int
    skip: int
    max_events: int | None

    def files(self, role: str) -> list[Path]:
        """The data files or output files of all processors."""
        return [
            path
            for processor in self.processors
            for key, declared in declarations(type(processor)).items()
            if declared.role == role and (path := getattr(processor, key))
        ]

    def resolved(self) -> str:
        """The job as one steering file, with every default written out."""
        content = {
            "input": [str(path.absolute()) for path in self.inputs],
            "seed": self.seed,
            "skip": self.skip,
            "max_events": self.max_events,
            "execute": [processor.name for processor in self.processors],
            "processors": {processor.name: _block(processor) for processor in self.processors},
        }
        return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _block(processor: Processor) -> dict[str, Any]:
    block = {"type": type(processor).__name__} | processor.settings.model_dump(mode="json")
    for key, declared in declarations(type(processor)).items():
        if declared.role == "data file" and (path := getattr(processor, key)):
            is_shipped = path.parent == shipped_folder() / declared.folder
            block[key] = path.stem if is_shipped else str(path.absolute())
    return block


def _assignments(options: Options) -> tuple[Section, Section]:
    """The constants and the `Processor.parameter` values of the command line."""
    constants, parameters = Section(), Section()
    for text in options.assignments:
        place = Place(f"--set {text}")
        name, equals, value = text.partition("=")
        if not equals:
            raise place.error("expected NAME=VALUE")
        try:
            (parameters if "." in name else constants).put(name, yaml.safe_load(value), place)
        except yaml.YAMLError:
            raise place.error("the value is not valid YAML") from None
    return constants, parameters


def _configure(name: str, document: Document, registry: Registry) -> Processor:
    block, place = document.processors[name], document.processors.places[name]
    if "type" not in block:
        raise place.error(f"{name} has no 'type'")
    type_name = str(document.fill(block["type"], block.places["type"]))
    try:
        processor_type = registry[type_name]
    except SteeringError as error:
        raise block.places["type"].error(error) from None
    declared = declarations(processor_type)
    given = Section()
    for key, declaration in declared.items():
        if declaration.constant in document.constants:
            given.put(key, f"${{{declaration.constant}}}", document.constants.places[declaration.constant])
    given.overlay(block)
    values = {}
    for key in (key for key in given if key != "type"):
        here = given.places[key]
        if key not in declared:
            raise here.error(f"{name} ({type_name}) has no parameter '{key}'; {suggestion(key, declared)}")
        values[key] = document.fill(given[key], here)
        if values[key] is not None and declared[key].role == "data file":
            try:
                values[key] = locate(str(values[key]), here.folder, declared[key].folder)
            except SteeringError as error:
                raise here.error(f"{name}.{key}: {error}") from None
        elif values[key] is not None and declared[key].role == "output file":
            values[key] = Path(str(values[key])).expanduser()
    try:
        return processor_type(name, **values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        found = f", not {values[key]!r}" if key in values else ""
        raise given.places.get(key, place).error(f"{name}.{key}: {first['msg'].lower()}{found}") from None


def _count(document: Document, key: str, option: int | None) -> int | None:
    if option is not None or document.settings.get(key) is None:
        return option
    place = document.settings.places[key]
    value = document.fill(document.settings[key], place)
    try:
        return pydantic.TypeAdapter(pydantic.NonNegativeInt).validate_python(value)
    except pydantic.ValidationError:
        raise place.error(f"'{key}' must be a whole number, zero or more, not {value!r}") from None


def _executed(document: Document, path: Path) -> list[str]:
    if not document.settings.get("execute"):
        raise SteeringError(f"{path}: 'execute' must list the processors to run")
    place = document.settings.places["execute"]
    # A constant may stand for a list of names.
    filled = as_list(document.fill(document.settings["execute"], place))
    names = [str(name) for item in filled for name in as_list(item)]
    for name in names:
        if name not in document.processors:
            raise place.error(f"no processor is called '{name}'; {suggestion(name, document.processors)}")
        if names.count(name) > 1:
            raise place.error(f"{name} is listed twice")
    return names


def make_plan(steering: str | Path, options: Options) -> Plan:
    path = locate(steering)
    overrides, parameters = _assignments(options)
    if options.output is not None:
        overrides.put(OUTPUT_CONSTANT, options.output, Place("--output"))
    document = read_document(path, overrides)
    names = _executed(document, path)
    for target, value in parameters.items():
        name, _, key = target.partition(".")
        if name not in names:
            raise parameters.places[target].error(f"no processor '{name}' runs; {suggestion(name, names)}")
        document.processors[name].put(key, value, parameters.places[target])
    registry = Registry(options.plugins)
    processors = [_configure(name, document, registry) for name in names]
    inputs = [Path(name).expanduser() for name in options.inputs]
    if not inputs and (place := document.settings.places.get("input")):
        named = as_list(document.fill(document.settings["input"], place))
        inputs = [place.folder / Path(str(name)).expanduser() for name in named]
    plan = Plan(
        processors,
        inputs,
        seed=_count(document, "seed", options.seed) or 0,
        skip=_count(document, "skip", options.skip) or 0,
        max_events=_count(document, "max_events", options.max_events),
    )
    for name in overrides:
        if name not in document.used:
            problem = f"nothing in {path.name} uses the constant '{name}'; {suggestion(name, document.used)}"
            raise overrides.places[name].error(problem)
    return plan
