"""What fitted constants depend on: the content of a description, and the settings of the digitisers.

Names and collections are no part of it, so a renamed copy of a description is the same detector.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from pipeline import Collection, InputError
from pipeline.base.files import shipped_folder
from processors.detector.description import CALORIMETERS, Calorimeter, Detector

type Record = dict[str, Any]  # of plain values, which JSON and YAML can hold
# In the metadata of digitised hits:
SETTINGS = "DigitizerSettings"
DESCRIPTION = "DigitizerDescription"  # the field and the calorimeter that the digitiser was given, and has checked


class Difference(NamedTuple):
    key: str
    recorded: Any
    used: Any

    def __str__(self) -> str:
        return f"{self.key} = {as_text(self.recorded)}, not {as_text(self.used)}"


def _plain(value: Any) -> Any:
    """The loader of data files has list and dict types of its own."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [*map(_plain, value)] if isinstance(value, list | tuple) else json.loads(json.dumps(value, default=str))


def as_text(value: Any) -> str:
    """On one line, as a steering file or `--set` would have it."""
    return yaml.safe_dump(_plain([value]), default_flow_style=True, sort_keys=False, width=100_000).strip()[1:-1]


def calorimeter_content(calorimeter: Calorimeter) -> Record:
    parts = [
        part.model_dump(include={"layout", "stave_angle", "mip_deposit"}, exclude_none=True)
        | {"gap_hits": bool(part.gap_hits), "scale": [list(item) for item in sorted(part.scale.items())]}
        for part in calorimeter.parts
    ]
    return calorimeter.model_dump(mode="json", exclude={"joined_hits"}) | {"parts": parts}


def geometry_content(detector: Detector, calorimeters: Iterable[str]) -> Record:
    tracker = detector.tracker and detector.tracker.model_dump(include={"radius", "half_length"})
    chosen = {name: calorimeter_content(own) for name, own in detector.calorimeters.items() if name in calorimeters}
    return {"field": detector.field, "tracker": tracker} | {n: chosen[n] for n in CALORIMETERS if n in chosen}


def geometry_by_name(name: str) -> Record | None:
    """For files that record only their detector's name: the description that was shipped when they were written."""
    known = _parsed((shipped_folder() / "detectors" / "recorded" / "by-name.yaml").read_text(encoding="utf-8"))
    return known.get(name)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Any:
    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return None


def record_of(hits: Collection, key: str) -> Record | None:
    """What the digitiser noted under SETTINGS or DESCRIPTION. Hits from elsewhere have neither."""
    if not (texts := hits.metadata.get(key)):
        return None
    if not isinstance(record := _parsed(texts[0]), dict):
        raise InputError(f"the metadata {key} of {hits.name} is damaged: {texts[0][:60]!r}")
    return record


def differences(recorded: Any, used: Any, key: str = "") -> Iterator[Difference]:
    """Only recorded keys count, so a file stays valid when a description or a digitiser gains one."""
    if isinstance(recorded, Mapping) and isinstance(used, Mapping):
        for name, value in recorded.items():
            yield from differences(value, used.get(name), f"{key}.{name}" if key else name)
    elif _are_tables(recorded, used):
        for place, pair in enumerate(zip(recorded, used, strict=True)):
            yield from differences(*pair, f"{key}[{place}]")
    elif recorded != used:
        yield Difference(key, recorded, used)


def _are_tables(one: Any, other: Any) -> bool:
    """Whether both are lists of equally many mappings."""
    are_lists = isinstance(one, list) and isinstance(other, list) and len(one) == len(other)
    return are_lists and all(isinstance(item, Mapping) for item in (*one, *other))
