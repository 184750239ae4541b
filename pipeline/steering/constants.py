"""Filling in `${name}`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeline.base.errors import suggestion
from pipeline.steering.yaml_file import MAX_DEPTH, MAX_VALUES, Place, Section

REFERENCE = re.compile(r"\$\$\{|\$\{([^}]*)(\}?)")  # `$${` stands for the text `${`


def escape(value: Any) -> Any:
    """A value that filling gives back as it is."""
    if isinstance(value, list | tuple):
        return [escape(item) for item in value]
    if isinstance(value, Mapping):
        return {key: escape(item) for key, item in value.items()}
    return str(value).replace("${", "$${") if isinstance(value, str | Path) else value


class Constants(Section):
    def __init__(self) -> None:
        super().__init__()
        self.used: set[str] = set()  # those that were filled in since it was last emptied
        self._budget = 0
        self.work = 0  # values that were written out, in all

    def fill(self, value: Any, place: Place) -> Any:
        """`value` with each `${name}` replaced. One that stands alone keeps its type."""
        self._budget = MAX_VALUES
        return self._fill(value, place, (), 0)

    def _fill(self, value: Any, place: Place, within: tuple[str, ...], depth: int) -> Any:
        def constant(match: re.Match[str]) -> Any:
            if (name := match[1]) is None:
                return "${"
            if not match[2]:
                raise place.error(f"'{match[0]}' lacks its closing brace; write $${{ for the text ${{")
            if name in within:
                raise place.error(f"the constant '{name}' is defined by itself: {' -> '.join((*within, name))}")
            if name not in self:
                raise place.error(f"undefined constant '{name}'; {suggestion(name, self)}")
            self.used.add(name)
            return self._fill(self[name], self.places[name], (*within, name), depth + 1)

        def as_text(match: re.Match[str]) -> str:
            if (found := constant(match)) is None or isinstance(found, list | Mapping):
                raise place.error(f"{match[0]} is {'null' if found is None else 'a list or mapping'}, not text")
            return str(found).lower() if isinstance(found, bool) else str(found)

        size = 1 + (len(value) // 100 if isinstance(value, str) else 0)
        self._budget, self.work = self._budget - size, self.work + size
        if self._budget < 0 or depth > MAX_DEPTH:
            raise place.error(f"with its constants filled in, this has over {MAX_VALUES} values or {MAX_DEPTH} levels")
        if isinstance(value, list):
            return [self._fill(item, place, within, depth + 1) for item in value]
        if isinstance(value, Mapping):
            return {key: self._fill(item, place, within, depth + 1) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        whole = REFERENCE.fullmatch(value)
        return constant(whole) if whole else REFERENCE.sub(as_text, value)

    def folder_of(self, value: Any, place: Place) -> Path:
        """Where a relative path starts: at the file that wrote its beginning, which may be a constant's."""
        for _ in range(MAX_DEPTH):
            if not isinstance(value, str) or not (start := REFERENCE.match(value)) or start[1] not in self:
                break
            value, place = self[start[1]], self.places[start[1]]
        return place.folder
