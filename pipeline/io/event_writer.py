"""The processor that writes events."""

import glob
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from pipeline.base.errors import InputError, Problems, SteeringError, suggestion
from pipeline.base.ledger import LEDGER_KEY
from pipeline.events.batch import HEADER, Batch, Origin, Parameters
from pipeline.events.collection import ENCODING
from pipeline.events.model import DataType
from pipeline.io.inputs import open_input
from pipeline.io.relations import following_copies, sound_relations
from pipeline.io.rules import Rule, checked_rule
from pipeline.io.writer import PodioFile
from pipeline.model.declarations import OutputFile, Parameter, Role
from pipeline.model.processor import Writer

CONFIGURATION, STEERING_KEY, VERSION_KEY = "configuration_metadata", "makairaSteering", "makairaVersion"
RECIPE_KEY = "makairaRecipe"
_LONG_INPUT_LIST = re.compile(r"^input:.{300,}?(?=^seed:)", re.DOTALL | re.MULTILINE)


def _is_retired(kind: DataType) -> bool:
    """No EDM4hep that opens our files still has such a type."""
    return kind.name.startswith("edm4hep::")


def _is_piece(path: Path) -> bool:
    """Whether a job wrote it as one of several; another file may only look like that by its name."""
    with suppress(InputError, KeyError), closing(open_input(path)) as file:
        steering = file.origin.frames[CONFIGURATION][0][STEERING_KEY][0]
        return bool(re.search(r"^ +events_per_file: \d", steering, re.MULTILINE))
    return False


class EventWriter(Writer):
    """Writes events to a podio RNTuple file.

    It takes `collections` and all that they point to, and then applies `rules` in order. A reference into
    a collection that is not written is removed. `EventHeader` is always written.
    """

    file: Path = OutputFile("output.edm4hep.root", "The events go into this file; --output sets it.", constant="output")
    collections: list[str] = Parameter(["*"], "The collections of these names are written; * and ? are wildcards.")
    rules: list[Annotated[str, AfterValidator(checked_rule)]] = Parameter(
        [], "Of these rules, such as 'drop *', 'keep PFOs' or 'drop type MCParticle', the last that matches decides."
    )
    full_subsets: list[str] = Parameter(
        [], "These subsets are written as copies of their objects, to which references then point."
    )
    events_per_file: int | None = Parameter(
        None, "The output is split after this many events, into NAME_000, NAME_001 and so on.", ge=1
    )
    compression: int = Parameter(1, "The file is compressed at this zstd level; 0 does not compress.", ge=0, le=19)

    def init(self) -> None:
        self._file: PodioFile | None = None
        self._paths: list[Path] = []
        self._origins: dict[str, Origin] = {}  # of the open file's events
        self._entries: dict[str, range] = {}  # from the first to the last of them, by input
        self._input_lists: set[str] = set()  # that the steering of their earlier jobs holds
        self._metadata: dict[str, Any] = {}
        self._events = 0
        self._cut: Counter[str] = Counter()
        self._said: set[str] = set()

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.log.warning(message)

    def _piece(self, number: str, escape: Callable[[str], str] = str) -> str:
        ending = next((end for end in (".edm4hep.root", ".root") if self.file.name.endswith(end)), "")
        return f"{escape(self.file.name.removesuffix(ending))}_{number}{ending}"

    def files(self, role: Role) -> list[Path]:
        if role != "output file" or not self.events_per_file:
            return super().files(role)
        pattern = re.compile(self._piece("([0-9]{3}|[1-9][0-9]{3,})", re.escape))
        alike = (path for path in self.file.parent.glob(self._piece("*", glob.escape)) if pattern.fullmatch(path.name))
        existing = (path for path in alike if len(path.name) == len(self._piece("000")) or _is_piece(path))
        return sorted({self.file.with_name(self._piece("000")), *existing})

    def selection(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if any(fnmatchcase(name, p) for p in (HEADER, *self.collections))}

    def _chosen(self, types: Mapping[str, DataType], targets: Callable[[str], Iterable[str]]) -> set[str]:
        chosen = self.selection(types)
        while missing := {target for name in chosen for target in targets(name)} - chosen:
            chosen |= missing
        for rule in map(Rule.parse, self.rules):
            matched = {name for name, kind in types.items() if rule.matches(name, kind)}
            chosen = chosen | matched if rule.keeps else chosen - (matched - {HEADER})
        return chosen

    def written(self, types: Mapping[str, DataType]) -> set[str]:
        return self._chosen(types, lambda name: types[name].targets_among(types))

    def check_selection(self, types: Mapping[str, DataType], origin: Origin) -> None:
        problems, subsets = Problems(), [name for name, kind in types.items() if kind.is_subset]
        for pattern in self.collections:
            if not any(fnmatchcase(name, pattern) for name in types):
                problems.append(SteeringError(f"no collection matches '{pattern}'; {suggestion(pattern, types)}"))
        for name in (name for name in self.full_subsets if name not in subsets):
            problems.append(SteeringError(f"'{name}' in full_subsets is no subset; {suggestion(name, subsets)}"))
        for text, rule in ((text, Rule.parse(text)) for text in self.rules):
            if not any(rule.matches(name, kind) for name, kind in types.items() if rule.keeps or name != HEADER):
                known = [kind.name for kind in types.values()] if rule.by_type else types
                hint = f"{HEADER} is always written" if rule.pattern == HEADER else suggestion(rule.pattern, known)
                self._warn(f"the rule '{text}' matches nothing; {hint}")
        for name in sorted(self._chosen(types, lambda _: ())):
            if _is_retired(types[name]):
                self._warn(f"{name} is written only as event parameters: today's EDM4hep has no {types[name].name}")
        if problems:
            raise problems.joined()

    def collect(self, batch: Batch) -> Mapping[str, Any]:
        def fetch(name: str) -> Any:
            return batch.collection(name) if name in self.full_subsets else batch.stored(name)

        types = batch.store.types
        chosen = (
            name for name in self._chosen(types, lambda name: fetch(name).targets) if not _is_retired(types[name])
        )
        collections = {name: fetch(name) for name in sorted(chosen)}
        for name in (name for name in self.full_subsets if name in collections):
            lost = [batch.stored(owner) for owner in sorted(types[name].targets_among(types) - set(collections))]
            if lost:
                collections = following_copies(collections, name, batch.stored(name), lost)
        collections, cut = sound_relations(collections, len(batch))
        events = {"collections": collections, "parameters": batch.parameters, "entries": batch.entries}
        return events | {"cut": cut, "origin": batch.origin}

    def merge(self, part: Mapping[str, Any]) -> None:
        self._cut += part["cut"]
        start, size, limit = 0, len(part["parameters"]), self.events_per_file
        while start < size or self._file is None:
            if self._file is None or (limit and self._events == limit * len(self._paths)):
                self._next_file()
            stop = min(size, start + limit - self._events % limit) if limit else size
            self._append(part, start, stop)
            self._events, start = self._events + stop - start, stop

    def _next_file(self) -> None:
        if self._file is not None:
            self._close()
        number = f"{len(self._paths):03}"
        self._paths.append(self.file.with_name(self._piece(number)) if self.events_per_file else self.file)
        self._file = PodioFile(self.job.outputs.draft(self._paths[-1]), self.compression)

    def _as_earlier(self, frame: Parameters) -> Parameters:
        """The new ledger takes in the old. Shards each list all inputs, which is kept for only the first of them."""

        def once(found: re.Match[str]) -> str:
            is_new = found[0] not in self._input_lists
            self._input_lists.add(found[0])
            return found[0] if is_new else "input: []  # the same list as that of an earlier job in this file\n"

        kept = {key: values for key, values in frame.items() if key != LEDGER_KEY}
        if STEERING_KEY in kept:
            kept[STEERING_KEY] = [_LONG_INPUT_LIST.sub(once, text, 1) for text in kept[STEERING_KEY]]
        return kept

    def _append(self, part: Mapping[str, Any], start: int, stop: int) -> None:
        assert self._file is not None
        collections, origin = part["collections"], part["origin"]
        if stop - start < len(part["parameters"]):
            collections = {name: whole.take_events(np.arange(start, stop)) for name, whole in collections.items()}
        self._file.append(collections, part["parameters"][start:stop])
        if origin.name not in self._origins:
            earlier = list(map(self._as_earlier, origin.frames.get(CONFIGURATION, ())))
            self._origins[origin.name] = replace(origin, frames={**origin.frames, CONFIGURATION: earlier})
        if entries := part["entries"][start:stop].tolist():
            self._entries[origin.name] = range(self._entries.get(origin.name, entries)[0], entries[-1] + 1)
        # A collection's parameters go where the collection goes.
        metadata = {key: value for key, value in origin.metadata.items() if key.split("__")[0] not in origin.types}
        metadata |= {f"{name}__{key}": v for name, c in collections.items() for key, v in c.metadata.items()}
        for key, value in metadata.items():
            first = self._metadata.setdefault(key, value)
            if first is not value and repr(list(first)) != repr(list(value)):
                if self._must_agree(key, collections):
                    raise InputError(f"{origin.name} has another {key} than the inputs before it")
                self._warn(f"the inputs differ in the metadata '{key}'; the first value is written")

    def _must_agree(self, key: str, collections: Container[str]) -> bool:
        """A collection's parameters tell how to read it, so those of one input must not stand for another's."""
        return key.rpartition("__")[0] in collections or key.endswith(ENCODING)

    def _frames_to_write(self, frames: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return frames

    def _close(self) -> None:
        assert self._file is not None, "the job runs at least one batch, if need be an empty one"
        own = {STEERING_KEY: [self.job.steering], VERSION_KEY: [version("makaira")], RECIPE_KEY: [self.job.recipe]}
        ledger = self.job.account.ledger(self.name, self._entries if self.events_per_file else None)
        own[LEDGER_KEY] = [ledger.as_json(events=self._events - (self.events_per_file or 0) * (len(self._paths) - 1))]
        frames: dict[str, list[Any]] = {"runs": [], "metadata": [self._metadata], CONFIGURATION: [own]}
        models: dict[str, str] = {}
        for origin in self._origins.values():
            models |= origin.models
            for category, entries in {"runs": origin.runs, **origin.frames}.items():
                frames.setdefault(category, []).extend(entries)
        self._file.close(self._frames_to_write(frames), models)
        self._origins, self._entries, self._metadata, self._input_lists = {}, {}, {}, set()

    def end(self) -> Mapping[str, Any]:
        self._close()
        for relation, count in sorted(self._cut.items()):
            self.log.warning("%s lost %d references into collections that are not written", relation, count)
        for path in sorted(set(self.files("output file")) - set(self._paths)):
            if _is_piece(path):
                self.log.info("%s is deleted with the rest of the output that this one replaces", path)
                self.job.outputs.retire(path)
            else:
                self.log.warning("%s has the name of a piece of this output, but is none, and so stays", path)
        files = {"files": list(map(str, self._paths))} if self.events_per_file else {"file": str(self.file)}
        return files | {"events": self._events}
