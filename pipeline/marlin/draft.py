"""The steering file that an import puts together. Packages add to it through the entry points `makaira.marlin`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.marlin.job import REFERENCE, MarlinJob, MarlinProcessor


def typed(text: str) -> Any:
    """Marlin's values are words, whatever they mean."""

    def one(word: str) -> Any:
        for kind in (int, float):
            try:
                return kind(word)
            except ValueError:
                continue
        return {"true": True, "false": False}.get(word, word)

    values = list(map(one, text.split()))
    return values[0] if len(values) == 1 else values


@dataclass
class Draft:
    job: MarlinJob
    path: Path
    running: list[MarlinProcessor]  # in the order of <execute>
    includes: list[str] = field(default_factory=list)
    constants: dict[str, Any] = field(default_factory=dict)
    blocks: dict[str, dict[str, Any]] = field(default_factory=dict)
    groups: dict[str, list[Any]] = field(default_factory=dict)
    steps: dict[str, list[str]] = field(default_factory=dict)  # what runs in place of each Marlin processor
    flags: dict[str, str] = field(default_factory=dict)  # that stand for their return values
    needs: list[str] = field(default_factory=list)  # collections that no counterpart makes
    aliases: dict[str, list[str]] = field(default_factory=dict)  # our collections, by the names of Marlin's
    scratch: list[str] = field(default_factory=list)  # collections of ours that no writer of Marlin's would have
    notes: list[str] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)  # that go beside the steering file

    def of_type(self, *types: str) -> Iterator[MarlinProcessor]:
        return (each for each in self.running if each.type in types)

    def replace(self, processor: MarlinProcessor, block: dict[str, Any]) -> None:
        self.blocks[processor.name], self.steps[processor.name] = block, [processor.name]

    def with_constants(self, text: str) -> str:
        """The text as it is. The constants that it names are carried over."""
        self.job.filled(text)  # refuses undefined and circular ones
        for name in (name for name in REFERENCE.findall(text) if name not in self.constants):
            written = self.with_constants(self.job.constants[name])
            self.constants[name] = written if REFERENCE.search(written) else typed(written)
        return text

    def value(self, processor: MarlinProcessor, key: str) -> Any:
        """A parameter that means the same here. If it is just a constant, it stays that."""
        words, written = processor.words(key), processor.parameters[key]
        is_plain_constant = (found := REFERENCE.fullmatch(written)) and "${" not in self.job.constants[found[1]]
        return self.with_constants(written) if is_plain_constant else typed(" ".join(words))
