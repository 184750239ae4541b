"""What a processor declares: parameters, the collections that it reads and writes, and its files.

Each declaration is the value of an annotated class attribute, and the annotation is its type.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

import pydantic

Role = Literal["parameter", "input", "output", "data file", "output file"]


class Port(NamedTuple):
    """A collection that a processor reads or writes."""

    name: str
    type: str
    optional: bool = False


@dataclass(frozen=True)
class Declaration:
    role: Role
    default: Any  # Ellipsis where the steering must give a value
    help: str
    unit: str = ""
    limits: dict[str, Any] = field(default_factory=dict)
    constant: str | None = None  # a steering constant that, if defined, replaces the default
    collection_type: str = ""
    optional: bool = False
    folder: str = ""


def Parameter(default: Any = ..., help: str = "", *, unit: str = "", constant: str | None = None, **limits: Any) -> Any:
    """A setting. `limits` are pydantic's: `ge`, `gt`, `le`, `lt`, `min_length` and so on."""
    return Declaration("parameter", default, help, unit, limits, constant)


def Input(type: str, default: Any = ..., help: str = "", *, optional: bool = False, constant: str | None = None) -> Any:
    """The name, or a list of names, of collections to read. Null reads nothing; an optional one may be absent."""
    return Declaration("input", default, help, collection_type=type, optional=optional, constant=constant)


def Output(type: str, default: Any = ..., help: str = "") -> Any:
    """The name of a collection to make. Null makes none."""
    return Declaration("output", default, help, collection_type=type)


def DataFile(folder: str, default: Any = ..., help: str = "", *, constant: str | None = None) -> Any:
    """A `Path` to read, given as a path or as the name of a shipped file in `folder`."""
    return Declaration("data file", default, help, folder=folder, constant=constant)


def OutputFile(default: Any = ..., help: str = "", *, constant: str | None = None) -> Any:
    """A `Path` to write, through `self.job.outputs.draft(path)`."""
    return Declaration("output file", default, help, constant=constant)


@cache
def declarations(processor_type: type) -> dict[str, Declaration]:
    return {
        name: value
        for base in reversed(processor_type.__mro__)
        for name, value in vars(base).items()
        if isinstance(value, Declaration)
    }


@cache
def settings_model(processor_type: type) -> type[pydantic.BaseModel]:
    """The model that validates a processor's settings."""
    hints = get_type_hints(processor_type, include_extras=True)
    fields: dict[str, Any] = {
        name: (Annotated[hints.get(name, Any), pydantic.Field(description=d.help, **d.limits)], d.default)
        for name, d in declarations(processor_type).items()
    }
    config = pydantic.ConfigDict(extra="forbid", validate_default=True, allow_inf_nan=False)
    return pydantic.create_model(processor_type.__name__, __config__=config, **fields)
