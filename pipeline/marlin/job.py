"""A Marlin job as its XML gives it, with its includes spliced in and its groups' parameters handed down."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from pipeline.base.errors import SteeringError, suggestion

MAX_BYTES, MAX_FILES, MAX_DEPTH = 5_000_000, 200, 30
REFERENCE = re.compile(r"\$\{([^}]*)\}")


@dataclass
class MarlinProcessor:
    name: str
    type: str
    parameters: dict[str, str]  # as written, with their constants
    job: MarlinJob = field(repr=False)
    used: set[str] = field(default_factory=set)  # the parameters that have found a counterpart

    def words(self, key: str) -> list[str]:
        self.used.add(key)
        return self.job.filled(self.parameters.get(key, "")).split()

    def word(self, key: str, default: str = "") -> str:
        return next(iter(self.words(key)), default)

    def numbers(self, key: str, *default: float) -> list[float]:
        try:
            return [float(word) for word in self.words(key)] or list(default)
        except ValueError:
            raise SteeringError(f"{self.name}.{key} must be numbers, not {' '.join(self.words(key))!r}") from None

    def number(self, key: str, default: float) -> float:
        return self.numbers(key, default)[0]

    def is_on(self, key: str, default: bool) -> bool:
        return self.word(key, str(default)).lower() in ("true", "1", "on", "yes")


class MarlinJob:
    """`settings` are those of the command line: NAME, constant.NAME, global.NAME or Processor.parameter."""

    def __init__(self, path: Path, settings: Mapping[str, str]) -> None:
        self.path, self.files = path, [path]
        self.constants: dict[str, str] = {}
        self._filled: dict[str, str] = {}
        self.processors: dict[str, MarlinProcessor] = {}
        self.groups: dict[str, list[str]] = {}
        self.settings = {key.removeprefix("constant."): value for key, value in settings.items()}
        if (root := _parsed(path).find("marlin")) is None:
            raise SteeringError(f"{path} is no Marlin job: it has no <marlin> element")
        for element in (each for section in root.findall("constants") for each in self.children(section)):
            if element.tag == "constant":
                self.constants[_name(element)] = self.settings.get(_name(element), _value(element))
        sections = list(self.children(root))
        self.execute = next((each for each in sections if each.tag == "execute"), Element("execute"))
        self.globals = {k: v for each in sections if each.tag == "global" for k, v in self._parameters(each).items()}
        for element in sections:
            self._define(element)
        self._override()

    def filled(self, text: str, depth: int = 0) -> str:
        def constant(match: re.Match[str]) -> str:
            if match[1] not in self.constants:
                raise SteeringError(f"undefined constant '{match[1]}'; {suggestion(match[1], self.constants)}")
            if match[1] not in self._filled:
                self._filled[match[1]] = self.filled(self.constants[match[1]], depth + 1)
            size[0] += len(self._filled[match[1]])
            if size[0] > MAX_BYTES:
                raise SteeringError(f"with its constants filled in, a value has over {MAX_BYTES} characters")
            return self._filled[match[1]]

        if depth > MAX_DEPTH:
            raise SteeringError(f"the constants in {text!r} are defined by themselves, or over {MAX_DEPTH} levels deep")
        size = [0]
        return REFERENCE.sub(constant, text)

    def children(self, parent: Element, depth: int = 0) -> Iterator[Element]:
        for element in parent:
            if element.tag != "include":
                yield element
                continue
            self.files.append(path := self.path.parent / self.filled(written := element.get("ref", "")).strip())
            if depth > MAX_DEPTH or len(self.files) > MAX_FILES:
                raise SteeringError(f"the includes form a cycle, or there are over {MAX_FILES} of them")
            if not path.is_file():
                names = " or ".join(self._roots(written))
                raise SteeringError(f"the include {path} does not exist" + f"; give {names} with --set" * bool(names))
            content = _parsed(path)
            yield from self.children(content if (whole := content.find("marlin")) is None else whole, depth + 1)

    def _roots(self, text: str) -> list[str]:
        """The constants in a text that are made of no others."""
        return [root for name in REFERENCE.findall(text) for root in self._roots(self.constants[name]) or [name]]

    def _parameters(self, parent: Element) -> dict[str, str]:
        return {_name(each): _value(each) for each in self.children(parent) if each.tag == "parameter"}

    def _define(self, element: Element, shared: Mapping[str, str] | None = None) -> None:
        if element.tag == "group" and shared is None:
            members = [each for each in self.children(element) if each.tag == "processor"]
            self.groups[_name(element)] = list(map(_name, members))
            for member in members:
                self._define(member, self._parameters(element))
        elif element.tag == "processor":
            if (name := _name(element)) in self.processors:
                raise SteeringError(f"the processor {name} is defined twice")
            parameters = {**(shared or {}), **self._parameters(element)}
            self.processors[name] = MarlinProcessor(name, element.get("type", ""), parameters, self)

    def _override(self) -> None:
        for target, value in self.settings.items():
            owner, dot, key = target.partition(".")
            if dot and (owner == "global" or owner in self.processors):
                (self.globals if owner == "global" else self.processors[owner].parameters)[key] = value
            elif target not in self.constants and target != "detector":
                hint = suggestion(owner, [*self.constants, *self.processors])
                raise SteeringError(f"--set {target}: the job has no such name; {hint}")


def _name(element: Element) -> str:
    if not (name := element.get("name", "").strip()):
        raise SteeringError(f"a <{element.tag}> has no name")
    return name


def _value(element: Element) -> str:
    return " ".join(element.get("value", "".join(element.itertext())).split())


def _parsed(path: Path) -> Element:
    """Marlin's parser takes more than XML allows: several roots, a bare &, and -- within a comment."""
    if path.stat().st_size > MAX_BYTES:
        raise SteeringError(f"{path} has over {MAX_BYTES} bytes, the limit for a steering file")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    text = re.sub(r"<!--.*?(-->|\Z)|<\?.*?(\?>|\Z)", lambda found: "\n" * found[0].count("\n"), text, flags=re.DOTALL)
    try:
        return fromstring(f"<file>{re.sub(r'&(?!(amp|lt|gt|quot|apos|#\w+);)', '&amp;', text)}</file>")
    except ParseError as error:
        raise SteeringError(f"{path} is not well-formed XML: {error}") from None
