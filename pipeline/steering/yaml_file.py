"""Safe YAML that remembers where each key stands. Plain values are typed as in YAML 1.2: `1e-3` is a number."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import pydantic
import yaml

from pipeline.base.errors import Problems, SteeringError

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 2_000_000, 32, 200_000  # the last two with all aliases written out
_TAG = "tag:yaml.org,2002:"
# A number with a leading zero stays text, as a file number should; a parameter still takes it as a number.
_PLAIN_TYPES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,99})|0x[0-9a-fA-F]{1,99}",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|\.(inf|Inf|INF))|\.(nan|NaN)",
    "merge": r"<<",
}
# The braces of `${name}` are hidden from the parser, so that `[${a}, ${b}]` needs no quotes.
_HIDDEN, _SHOWN = "$\ue000\\1\ue001", str.maketrans("\ue000\ue001", "{}")


class Place(NamedTuple):
    """A line of a file, or a command-line option. Relative paths start from its `folder`."""

    text: str
    folder: Path = Path()

    def error(self, problem: object) -> SteeringError:
        return SteeringError(f"{self.text}: {problem}")


class Section(dict[str, Any]):
    """A mapping; `places[key]` says where the key was written."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, Place] = {}

    def put(self, key: str, value: Any, place: Place) -> None:
        self[key], self.places[key] = value, place

    def overlay(self, other: Section) -> None:
        self.update(other)
        self.places.update(other.places)


class Items(list[Any]):
    """A list; `places[i]` says where an item was written."""

    places: list[Place]


class _Number(float):
    """Keeps its spelling for when it becomes part of a text: version 1.10 is not 1.1."""

    text = ""

    def __str__(self) -> str:
        return self.text


def as_section(value: Any, place: Place) -> Any:
    """Python's dictionaries in the form that loading gives."""
    if isinstance(value, Mapping):
        section = Section()
        for key, item in value.items():
            section.put(str(key), as_section(item, place), place)
        return section
    return [as_section(item, place) for item in value] if isinstance(value, list | tuple) else value


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, text: bytes | str, place: Place) -> None:
        super().__init__(text)
        self.buffer = re.sub(r"\$\{([\w-]+)\}", _HIDDEN, self.buffer)
        self._place, self._has_lines = place, isinstance(text, bytes)
        self._depth = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # values and depth

    def place(self, mark: Any) -> Place:
        return Place(f"{self._place.text}:{mark.line + 1}", self._place.folder) if self._has_lines else self._place

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, self._depth = self.peek_event(), self._depth + 1
        if self._depth > MAX_DEPTH:
            raise self.place(event.start_mark).error(f"nested more than {MAX_DEPTH} levels deep")
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            if node not in self._extents:
                raise self.place(event.start_mark).error(f"the alias *{event.anchor} is inside its own anchor")
        elif isinstance(node, yaml.ScalarNode):
            node.value, self._extents[node] = node.value.translate(_SHOWN), (1 + len(node.value) // 100, 1)
        else:
            is_mapping = isinstance(node, yaml.MappingNode)
            inner = [self._extents[item] for item in (self._values_of(node) if is_mapping else node.value)]
            values, depth = 1 + sum(size for size, _ in inner), 1 + max((depth for _, depth in inner), default=0)
            if values > MAX_VALUES or depth > MAX_DEPTH:
                limits = f"{MAX_VALUES} values or {MAX_DEPTH} levels"
                raise self.place(node.start_mark).error(f"with its aliases written out, this has over {limits}")
            self._extents[node] = values, depth
        return node

    def _values_of(self, mapping: yaml.MappingNode) -> Iterator[yaml.Node]:
        lines: dict[str, int] = {}
        for key, value in mapping.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.place(key.start_mark).error("a key must be a name")
            if key.value in lines:
                problem = f"the key '{key.value}' appears twice; the first is on line {lines[key.value]}"
                raise self.place(key.start_mark).error(problem)
            lines[key.value] = key.start_mark.line + 1
            yield value

    def construct_section(self, node: yaml.MappingNode) -> Section:
        self.flatten_mapping(node)
        section = Section()
        for key, value in node.value:
            section.put(key.value, self.construct_object(value, deep=True), self.place(key.start_mark))
        return section

    def construct_items(self, node: yaml.SequenceNode) -> Items:
        items = Items(self.construct_sequence(node, deep=True))
        items.places = [self.place(item.start_mark) for item in node.value]
        return items

    def construct_number(self, node: yaml.ScalarNode) -> float:
        number = _Number(self.construct_yaml_float(node))
        number.text = node.value
        return number


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


for _name, _pattern in _PLAIN_TYPES.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(_TAG + _name, re.compile(f"^({_pattern})$"), None)
_Loader.add_constructor(_TAG + "map", _Loader.construct_section)
_Loader.add_constructor(_TAG + "seq", _Loader.construct_items)
_Loader.add_constructor(_TAG + "float", _Loader.construct_number)
_Dumper.add_representer(_Number, lambda dumper, number: dumper.represent_float(float(number)))


def dump_yaml(value: Any, flow: bool | None = None) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 1_000_000 if flow else 120}
    return str(yaml.dump(value, Dumper=_Dumper, default_flow_style=flow, **options))


def _load(text: bytes | str, place: Place) -> Any:
    try:
        loader = _Loader(text, place)
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        problem, mark = " ".join(filter(None, [error.context, error.problem])), error.problem_mark
        if "'\\t'" in problem:
            problem = "there is a tab, where YAML allows only spaces"
        elif mark and "\xa0" in "".join((mark.buffer or "").splitlines()[max(mark.line - 1, 0) : mark.line + 1]):
            problem += "; there is a no-break space here or on the line before"
        raise loader.place(mark).error(f"not valid YAML: {problem}") from None
    except yaml.reader.ReaderError as error:
        line = text[: error.position].count(b"\n") + 1 if isinstance(text, bytes) else 1
        raise SteeringError(f"{place.text}:{line}: not text in UTF-8: {error.reason}") from None
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:  # as from `!!int x`
        raise place.error(f"not valid YAML: a value does not suit its tag: {error}") from None


def parse_value(text: str, place: Place) -> Any:
    """A value from the command line: a list, a mapping or quoted text in YAML's form, or else a plain value."""
    is_yaml = text.lstrip().startswith(("[", "{", '"', "'"))
    is_typed = any(re.fullmatch(pattern, text.strip()) for name, pattern in _PLAIN_TYPES.items() if name != "merge")
    return _load(text, place) if is_yaml or is_typed else text


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SteeringError(f"cannot read {path}: {error.strerror}") from None


def load_yaml(path: Path) -> Section:
    """A file that holds one mapping."""
    return _mapping(_read(path), path)


def _mapping(text: bytes, path: Path) -> Section:
    if text.startswith(b"root\0"):
        raise SteeringError(f"{path} is a ROOT file; `makaira dump FILE --steering` prints the steering that made it")
    if text.lstrip().startswith((b"<?xml", b"<marlin")):
        raise SteeringError(f"{path} is XML; steering files are YAML, and docs/manual/marlin.md shows how to translate")
    if len(text) > MAX_BYTES:
        raise SteeringError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB, the limit for a YAML file")
    content = _load(text, Place(str(path), path.parent))
    if not isinstance(content, Section):
        raise SteeringError(f"{path}: expected 'key: value' lines")
    return content


def load_model[Model: pydantic.BaseModel](path: Path, model: type[Model]) -> Model:
    """A data file, checked against its model. Callers share the result, so they must not change it."""
    return cast(Model, _checked(_read(path), path, model))


@lru_cache(maxsize=32)
def _checked(text: bytes, path: Path, model: type[pydantic.BaseModel]) -> pydantic.BaseModel:
    content = _mapping(text, path)
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        problems = Problems()
        for found in error.errors()[:10]:
            place, node = Place(str(path)), content
            for key in found["loc"]:
                if isinstance(node, Section) and str(key) in node:
                    place, node = node.places[str(key)], node[str(key)]
                elif isinstance(node, Items) and isinstance(key, int) and key < len(node):
                    place, node = node.places[key], node[key]
            problems.append(place.error(f"{'.'.join(map(str, found['loc']))}: {complaint(found)}"))
        raise problems.joined() from None


def complaint(found: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as the end of a sentence."""
    message = found["msg"].removeprefix("Value error, ")
    return {"missing": "a value is needed", "extra_forbidden": "unknown key"}.get(
        found["type"], message[:1].lower() + message[1:].replace("nput should", "t should")
    )
