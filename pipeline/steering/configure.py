"""From one block of the steering to a processor."""

import reprlib
from pathlib import Path
from typing import Any

import pydantic

from pipeline.base.errors import SteeringError, own_traceback, suggestion
from pipeline.base.files import locate
from pipeline.model.declarations import Declaration, declarations, settings_model
from pipeline.model.processor import STEERING_KEYS, Processor
from pipeline.model.registry import Registry
from pipeline.steering.document import Document
from pipeline.steering.order import Step
from pipeline.steering.yaml_file import Section, complaint


def shared_value(document: Document, step: Step, key: str) -> Section:
    """The block that decides a key for a processor: its own, or else that of its innermost group."""
    blocks = [document.processors[step.name], *(document.groups[group] for group in reversed(step.groups))]
    return next((block for block in blocks if key in block), Section())


def type_of(document: Document, step: Step, registry: Registry) -> tuple[str, type[Processor]]:
    if not (block := shared_value(document, step, "type")):
        raise document.processors.places[step.name].error(f"{step.name} has no 'type'")
    name = str(document.constants.fill(block["type"], block.places["type"]))
    try:
        processor_type = registry[name]
    except SteeringError as error:
        raise block.places["type"].error(error) from None
    return name, processor_type


def _given(document: Document, step: Step, declared: dict[str, Declaration]) -> Section:
    given = Section()
    for key, declaration in declared.items():
        if block := shared_value(document, step, key):
            given.put(key, block[key], block.places[key])
        elif declaration.constant and declaration.constant in document.constants:
            given.put(key, f"${{{declaration.constant}}}", document.constants.places[declaration.constant])
    return given


def _value(document: Document, given: Section, key: str, declared: Declaration, title: str) -> Any:
    place = given.places[key]
    value = document.constants.fill(given[key], place)
    if value is None or isinstance(value, list | dict | bool) or not declared.role.endswith("file"):
        return value
    if declared.role == "output file":
        return Path(str(value)).expanduser()
    try:
        return locate(str(value), document.constants.folder_of(given[key], place), declared.folder)
    except SteeringError as error:
        raise place.error(f"{title}: {error}") from None


def _became_number(given: Any, taken: Any) -> bool:
    """pydantic would take `true` for 1."""
    if isinstance(given, list) and isinstance(taken, list | tuple):
        return any(map(_became_number, given, taken, strict=False))
    return isinstance(given, bool) and not isinstance(taken, bool)


def _complaints(processor_type: type[Processor], values: dict[str, Any]) -> dict[str, str]:
    """What is wrong, by parameter. A single value is taken for a list of one, in place."""
    try:
        settings = settings_model(processor_type)(**values)
    except pydantic.ValidationError as error:
        found = {str(problem["loc"][0]): problem for problem in reversed(error.errors())}
        single = [key for key, p in found.items() if p["type"] == "list_type" and len(p["loc"]) == 1 and key in values]
        if single := [key for key in single if isinstance(values[key], str | int | float)]:
            values |= {key: [values[key]] for key in single}
            return _complaints(processor_type, values)
        return {
            key: ("too few values" if key in values else complaint(p))
            if p["type"] == "missing"
            else f"{complaint(p)}, not {reprlib.repr(p['input'])}"
            for key, p in reversed(found.items())
        }
    wrong = (key for key, value in values.items() if _became_number(value, getattr(settings, key)))
    return dict.fromkeys(wrong, "it should be a number, not true or false")


def configure(document: Document, step: Step, processor_type: type[Processor]) -> Processor | None:
    """Problems are noted. So that checking can go on, a bad value gives way to the default if there is one."""
    name, declared, problems = step.name, declarations(processor_type), document.problems
    block, place = document.processors[name], document.processors.places[name]
    for key in (key for key in block if key not in declared and key not in STEERING_KEYS):
        problem = f"{name} ({processor_type.__name__}) has no parameter '{key}'; {suggestion(key, declared)}"
        problems.append(block.places[key].error(problem))
    given, values = _given(document, step, declared), {}
    for key in given:
        with problems.noting():
            values[key] = _value(document, given, key, declared[key], f"{name}.{key}")
    try:
        for key, problem in _complaints(processor_type, values).items():
            if key in values or key not in given:
                problems.append(given.places.get(key, place).error(f"{name}.{key}: {problem}"))
            values.pop(key, None)
        # With another file or collection in its place, all that follows would be false alarms.
        lost = (key for key in given if key not in values and declared[key].role in ("input", "output", "data file"))
        return None if any(lost) or _complaints(processor_type, values) else processor_type(name, **values)
    except SteeringError as error:
        raise place.error(f"{name}: {error}") from None
    except Exception as error:
        raise place.error(f"{name} cannot be set up:\n{own_traceback(error)}") from None
