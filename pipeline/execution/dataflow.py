"""Checking that every processor will find what it reads."""

import re
from collections.abc import Iterator, Mapping

from pipeline.base.errors import MakairaError, Problems, SteeringError, suggestion
from pipeline.events.batch import HEADER, Origin
from pipeline.events.model import ANY, DataType, data_type, foreign_type, type_name
from pipeline.execution.guard import named_errors
from pipeline.model.declarations import Port, declarations
from pipeline.model.processor import Processor, Writer
from pipeline.steering.plan import Plan

# Other names would be taken for the fields of relations or parameters.
_COLLECTION_NAME = re.compile(r"(?!_|GP\w+(Keys|Values)$|.*_objIdx$)[^\s.#/]+")


def port_type(port: Port) -> DataType:
    """Of another model's type only the name is known."""
    name = type_name(port.type)
    kind = foreign_type(name, name, name, 1) if "::" in name or name == ANY else data_type(name)
    return kind.subset() if port.subset else kind


def needed_types(plan: Plan) -> dict[str, DataType]:
    """The collections that an input must bring."""
    needed, made = {HEADER: data_type(HEADER)}, set()
    for processor in plan.processors:
        old_names = {new: old for old, new in processor.renames().items()}
        ports = [port for port in processor.inputs() if not port.optional]
        wanted = {old: port_type(Port(old, ANY)) for old in old_names.values()}
        wanted |= {old_names.get(port.name, port.name): port_type(port) for port in ports}
        needed = {name: kind for name, kind in wanted.items() if name not in made} | needed
        made |= {*old_names, *(port.name for port in processor.outputs())}
    return needed


def _ways_out(processor: Processor, names: list[str]) -> Iterator[str]:
    """For each parameter that names a missing collection: how to set it, and its help if it may be null."""
    for key, declared in declarations(type(processor)).items():
        if declared.role == "input" and f"'{getattr(processor, key)}'" in names:
            yield f". To name another, give --set {declared.constant or f'{processor.name}.{key}'}=NAME"
            if "null" in declared.help:
                yield f". See its parameter `{key}`: {declared.help}"


class _Flow:
    def __init__(self, origin: Origin, problems: Problems) -> None:
        self._origin, self._problems = origin, problems
        self._types = dict(origin.types)
        self._makers = dict.fromkeys(self._types, f"the input {origin.name}")
        self._missed: set[str] = set()  # each is reported for the first processor that needs it
        self.has_gaps = False  # an earlier processor could not be set up, so what it makes is not known

    def _note(self, processor: Processor, problem: str) -> None:
        self._problems.append(SteeringError(f"{processor.name} {problem}"))

    def _rename(self, processor: Processor, new_names: Mapping[str, str]) -> None:
        for old in (old for old in new_names if old not in self._types and not self.has_gaps):
            self._note(processor, f"needs the collection '{old}', which does not exist; {suggestion(old, self._types)}")
        moved = [(new, self._types.pop(old)) for old, new in new_names.items() if old in self._types]
        for name, kind in moved:
            self._add(processor, name, kind)

    def _add(self, processor: Processor, name: str, kind: DataType) -> None:
        if name in self._types:
            self._note(processor, f"makes the collection '{name}', which {self._makers[name]} already has")
        elif not _COLLECTION_NAME.fullmatch(name) or name in processor.flag_names:
            self._note(processor, f"makes a collection called '{name}', which is no usable name")
        self._types[name], self._makers[name] = kind, processor.name

    def follow(self, processor: Processor) -> None:
        types = self._types
        self._rename(processor, new_names := processor.renames())
        processor.choose_inputs(types)
        missing: dict[str, list[str]] = {}
        for port in processor.inputs():
            wanted = type_name(port.type)
            if port.name not in types:
                is_excused = port.optional or self.has_gaps or port.name in new_names.values()
                if not is_excused and f"'{port.name}'" not in self._missed:
                    missing.setdefault(wanted, []).append(f"'{port.name}'")
            elif wanted not in (found := types[port.name].name, ANY) and found != ANY:
                self._note(processor, f"needs {wanted} objects, but '{port.name}' holds {found} objects")
        for wanted, names in missing.items():
            others = ", ".join(sorted(name for name, kind in types.items() if wanted in (kind.name, ANY)))
            self._note(
                processor,
                f"needs the collection{'s' * (len(names) > 1)} {', '.join(names)}, which neither {self._origin.name} "
                f"has nor an earlier processor makes; {wanted} collections that exist: {others or 'none'}"
                + "".join(_ways_out(processor, names)),
            )
            self._missed |= set(names)
        if isinstance(processor, Writer) and not self.has_gaps:
            with self._problems.noting(), named_errors(processor):
                processor.check_selection(types, self._origin)
        for port in processor.outputs():
            if not (port.optional and port.name in types):
                self._add(processor, port.name, port_type(port))


def check_dataflow(plan: Plan, origin: Origin, problems: Problems) -> None:
    flow = _Flow(origin, problems)
    for position, processor in enumerate(plan.processors):
        flow.has_gaps |= position in plan.broken.values()
        try:
            with named_errors(processor):
                flow.follow(processor)
        except MakairaError as error:
            problems.append(error)
            flow.has_gaps = True


def check_input(plan: Plan, origin: Origin, problems: Problems) -> None:
    """If a processor refuses the input as a whole, the collections that it lacks are beside the point."""
    for processor in plan.processors:
        before = len(problems)
        with problems.noting(), named_errors(processor):
            processor.check_input(origin)
        if len(problems) > before:
            return
    check_dataflow(plan, origin, problems)
