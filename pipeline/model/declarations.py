"""What a processor declares: parameters, the collections that it reads and writes, and its files.

Each declaration is the value of an annotated class attribute, and the annotation is its type.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast, get_type_hints

import pydantic

type Role = Literal["parameter", "input", "output", "data file", "output file"]


class Port(NamedTuple):
    """A collection that a processor reads or writes."""

    name: str
    type: str
    optional: bool = False  # an input that may be absent, or an output that is made only if it is
    subset: bool = False  # an output of references to objects that other collections own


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
    subset: bool = False


def Parameter(default: Any = ..., help: str = "", *, unit: str = "", constant: str | None = None, **limits: Any) -> Any:
    """A setting. `limits` are pydantic's: `ge`, `gt`, `le`, `lt`, `min_length` and so on."""
    return Declaration("parameter", default, help, unit, limits, constant)


def Input(type: str, default: Any = ..., help: str = "", *, optional: bool = False, constant: str | None = None) -> Any:
    """The name, or a list of names, of collections to read. Null reads nothing; an optional one may be absent."""
    return Declaration("input", default, help, collection_type=type, optional=optional, constant=constant)


def Output(type: str, default: Any = ..., help: str = "", *, subset: bool = False) -> Any:
    """The name of a collection to make. Null makes none. A subset refers to objects of other collections."""
    return Declaration("output", default, help, collection_type=type, subset=subset)


def DataFile(folder: str, default: Any = ..., help: str = "", *, constant: str | None = None) -> Any:
    """A `Path` to read, given as a path or as the name of a shipped file in `folder`."""
    return Declaration("data file", default, help, folder=folder, constant=constant)


def OutputFile(default: Any = ..., help: str = "", *, constant: str | None = None) -> Any:
    """A `Path` to write, through `self.job.outputs.draft(path)`."""
    return Declaration("output file", default, help, constant=constant)


@dataclass
class Flag:
    """A yes or no for each event, which conditions can test. Return it under its name, beside the collections."""

    help: str = ""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, processor: object, _: type) -> str:
        return self.name


class Histogram:
    """A `hist.Hist` to fill in any hook that sees events. In `end` it holds the sum over all workers.

    Give `(bins, low, high)` or, for anything else, axes of `hist.axis`.
    """

    def __init__(self, *axes: Any, label: str = "") -> None:
        if not 1 <= len(axes) <= 3:
            raise ValueError("a Histogram takes (bins, low, high), or one to three axes, as ROOT files hold no more")
        self.axes, self.label = axes, label

    def empty(self) -> Any:
        import hist

        is_regular = isinstance(self.axes[0], int)
        axes = [hist.axis.Regular(*self.axes, label=self.label)] if is_regular else self.axes
        return hist.Hist(*axes, storage=hist.storage.Weight(), label=self.label)


def declared_as[Marker](processor_type: type, marker: type[Marker]) -> dict[str, Marker]:
    """A processor's class attributes of one kind, the inherited ones first."""
    attributes = {name: value for base in reversed(processor_type.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in attributes.items() if isinstance(value, marker)}


def _cached[Function: Callable[..., Any]](function: Function) -> Function:
    """`functools.cache`, but with the signature kept."""
    return cast(Function, cache(function))


@_cached
def declarations(processor_type: type) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for base in reversed(processor_type.__mro__):
        for name, value in vars(base).items():
            if isinstance(value, Declaration):
                found[name] = value
            elif name in found:  # a plain value in a subclass is a new default
                found[name] = replace(found[name], default=value)
    return found


def _unannotated(declared: Declaration) -> Any:
    """The type that the default suggests."""
    if declared.role != "parameter":
        kind = Path if declared.role.endswith("file") else list[str] if isinstance(declared.default, list) else str
        return kind | None if declared.default is None else kind
    return type(declared.default) if isinstance(declared.default, bool | int | float | str) else Any


@_cached
def settings_model(processor_type: type) -> type[pydantic.BaseModel]:
    """The model that validates a processor's settings."""
    hints = get_type_hints(processor_type, include_extras=True)
    fields: dict[str, Any] = {
        name: (Annotated[hints.get(name) or _unannotated(d), pydantic.Field(description=d.help, **d.limits)], d.default)
        for name, d in declarations(processor_type).items()
    }
    config = pydantic.ConfigDict(extra="forbid", validate_default=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    return pydantic.create_model(processor_type.__name__, __config__=config, **fields)
