"""Safe YAML that remembers where each key stands."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from pipeline.errors import SteeringError

Model = TypeVar("Model", bound=pydantic.BaseModel)


class Section(dict[str, Any]):
    """A mapping; `places[key]` says where the key was written."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, Place] = {}

    def put(self, key: str, value: Any, place: "Place") -> None:
        self[key], self.places[key] = value, place

    def overlay(self, other: "Section") -> None:
        self.update(other)
        self.places.update(other.places)


class Place:
    """A line of a file, or a command-line option. Relative paths start from its `folder`."""

    def __init__(self, text: str, folder: Path = Path()) -> None:
        self.text, self.folder = text, folder

    def error(self, problem: object) -> SteeringError:
        return SteeringError(f"{self.text}: {problem}")


class _Loader(yaml.SafeLoader):
    path: Path

    def place(self, mark: yaml.Mark) -> Place:
        return Place(f"{self.path}:{mark.line + 1}", self.path.parent)

    def construct_section(self, node: yaml.MappingNode) -> Iterator[Section]:
        section = Section()
        yield section
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.place(key.start_mark).error("a key must be a name")
            if key.value in seen:
                raise self.place(key.start_mark).error(f"the key '{key.value}' appears twice")
            seen.add(key.value)
        self.flatten_mapping(node)
        for key, value in node.value:
            section.put(key.value, self.construct_object(value), self.place(key.start_mark))


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_section)


def load_yaml(path: Path) -> Section:
    """A file that holds one mapping."""
    try:
        loader = _Loader(path.read_bytes())
        loader.path = path
        content = loader.get_single_data()
    except OSError as error:
        raise SteeringError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SteeringError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise SteeringError(f"{path}: not a YAML text file: {error.reason}") from None
    if not isinstance(content, Section):
        raise SteeringError(f"{path}: expected 'key: value' lines")
    return content


def load_model(path: Path, model: type[Model]) -> Model:
    """A data file, checked against its model."""
    content = load_yaml(path)
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place, node = Place(str(path)), content
        for key in first["loc"]:
            if isinstance(node, Section) and key in node:
                place, node = node.places[str(key)], node[str(key)]
            elif isinstance(node, list) and isinstance(key, int) and key < len(node):
                node = node[key]
        raise place.error(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None
