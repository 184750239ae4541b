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
from pipeline.steering.order import Step
from pipeline.steering.substitution import Steering, Value
from pipeline.steering.yaml_file import complaint


def type_of(steering: Steering, step: Step, registry: Registry) -> tuple[str, type[Processor]]:
    if not (given := step.value_of("type", steering)):
        raise steering.processors[step.name].place.error(f"{step.name} has no 'type'")
    name = str(given.read())
    try:
        return name, registry[name]
    except SteeringError as error:
        raise given.place.error(error) from None


def _given(steering: Steering, step: Step, declared: dict[str, Declaration]) -> dict[str, Value]:
    return {
        key: value
        for key, declaration in declared.items()
        if (value := step.value_of(key, steering) or steering.constants.get(declaration.constant or ""))
    }


def _value(given: Value, declared: Declaration, title: str) -> Any:
    value = given.read()
    if value is None or isinstance(value, list | dict | bool) or not declared.role.endswith("file"):
        return value
    if declared.role == "output file":
        return Path(str(value)).expanduser()
    try:
        return locate(str(value), given.folder, declared.folder)
    except SteeringError as error:
        raise given.place.error(f"{title}: {error}") from None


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


def configure(steering: Steering, step: Step, processor_type: type[Processor]) -> Processor | None:
    """Problems are noted. So that checking can go on, a bad value gives way to the default if there is one."""
    name, declared, problems = step.name, declarations(processor_type), steering.problems
    block, place = steering.processors[name], steering.processors[name].place
    for key in (key for key in block if key not in declared and key not in STEERING_KEYS):
        problem = f"{name} ({processor_type.__name__}) has no parameter '{key}'; {suggestion(key, declared)}"
        problems.append(block[key].place.error(problem))
    given, values = _given(steering, step, declared), {}
    for key in given:
        with problems.noting():
            values[key] = _value(given[key], declared[key], f"{name}.{key}")
    try:
        for key, problem in _complaints(processor_type, values).items():
            if key in values or key not in given:
                problems.append((given.get(key) or block).place.error(f"{name}.{key}: {problem}"))
            values.pop(key, None)
        # With another file or collection in its place, all that follows would be false alarms.
        lost = (key for key in given if key not in values and declared[key].role in ("input", "output", "data file"))
        return None if any(lost) or _complaints(processor_type, values) else processor_type(name, **values)
    except SteeringError as error:
        raise place.error(f"{name}: {error}") from None
    except Exception as error:
        raise place.error(f"{name} cannot be set up:\n{own_traceback(error)}") from None
