"""A document with every constant filled in, so that no later stage meets a `${name}`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.base.errors import Problems, SteeringError
from pipeline.steering.conditions import parse_condition
from pipeline.steering.constants import REFERENCE
from pipeline.steering.includes import Document, placed_items
from pipeline.steering.yaml_file import MAX_VALUES, Place, Section, as_section

MAX_WORK = 5 * MAX_VALUES
_LISTS_OF_STEPS = ("execute", "then", "else")


@dataclass
class Value:
    """One entry. A fault in it counts only once it is read, since a block that does not run may lack its constants."""

    place: Place
    folder: Path  # where it starts, if it is a relative path
    constants: set[str]  # those that went into it
    content: Any = None
    fault: SteeringError | None = None
    is_set: bool = False  # by a `Processor.parameter` of the command line
    was_read: bool = False

    def read(self) -> Any:
        self.was_read = True
        if self.fault:
            raise self.fault
        return self.content


class Block(dict[str, Value]):
    """A processor, a group or a branch. `if` holds a parsed condition, and a list of steps holds a Value for each."""

    def __init__(self, place: Place, values: Mapping[str, Value]) -> None:
        super().__init__(values)
        self.place = place


@dataclass
class Steering:
    problems: Problems
    processors: dict[str, Block]
    groups: dict[str, Block]
    settings: Block
    inputs: list[Value]
    plugins: list[Value]
    constants: dict[str, Value]  # for the parameters that follow one by default
    mentioned: set[str]  # the constants that any text names, whether or not it runs
    _in_includes: set[str] = field(repr=False)
    _values: list[Value] = field(repr=False)

    def used_constants(self) -> set[str]:
        """Those that went into an include or into a value that was read."""
        return self._in_includes.union(*(value.constants for value in self._values if value.was_read))


class _Filler:
    def __init__(self, document: Document) -> None:
        self._constants, self._set = document.constants, {*document.set_parameters.places.values()}
        self.values: list[Value] = []

    def value(self, written: Any, place: Place, make: Callable[[Any, Place], Any] | None = None) -> Value:
        self._constants.used = used = set[str]()
        value = Value(place, self._constants.folder_of(written, place), used, is_set=place in self._set)
        try:
            value.content = (make or self._constants.fill)(written, place)
        except SteeringError as error:
            value.fault = error
        if self._constants.work > MAX_WORK:
            raise value.fault or place.error(f"with its constants filled in, the steering has over {MAX_WORK} values")
        self.values.append(value)
        return value

    def items(self, written: Any, place: Place) -> list[Value]:
        return [self.value(*placed) for placed in placed_items(written, place)]

    def steps(self, written: Any, place: Place) -> list[Value]:
        return [self.value(item, line, self._step) for item, line in placed_items(written, place)]

    def _step(self, written: Any, place: Place) -> str | Block | list[Value]:
        """A name, a branch, or the steps that a constant stands for."""
        if isinstance(written, Section):
            return self.block(written, place, _LISTS_OF_STEPS)
        filled = self._constants.fill(written, place)
        is_list = filled is None or isinstance(filled, list | dict)
        return self.steps(as_section(filled, place), place) if is_list else str(filled)

    def _condition(self, written: Any, place: Place) -> Any:
        return parse_condition(written, self._constants, place)

    def block(self, section: Section, place: Place, lists: Sequence[str] = ()) -> Block:
        makers: dict[str, Any] = {"if": self._condition} | dict.fromkeys(lists, self.steps)
        return Block(place, {key: self.value(section[key], section.places[key], makers.get(key)) for key in section})

    def blocks(self, sections: Section, lists: Sequence[str] = ()) -> dict[str, Block]:
        return {name: self.block(section, sections.places[name], lists) for name, section in sections.items()}


def substitute(document: Document) -> Steering:
    constants, settings, in_includes = document.constants, document.settings, document.constants.used
    filler, top = _Filler(document), Place(str(next(iter(document.files), "the pipeline")))
    text = repr([constants, document.processors, document.groups, settings])
    try:
        return Steering(
            document.problems,
            filler.blocks(document.processors),
            filler.blocks(document.groups, ["execute"]),
            filler.block(settings, top, ["execute"]),
            filler.items(settings.get("input"), settings.places.get("input", top)),
            [filler.value(*placed) for placed in document.plugins],
            {name: filler.value(f"${{{name}}}", place) for name, place in constants.places.items()},
            {reference[1] for reference in REFERENCE.finditer(text)},
            in_includes,
            filler.values,
        )
    except RecursionError:
        raise top.error("'execute' is nested too deeply") from None
