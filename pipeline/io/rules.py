"""Key4hep's output rules: `keep PATTERN`, `drop PATTERN`, `keep type TYPE`, `drop type TYPE`."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from pipeline.events.model import DataType

_RULE = re.compile(r"\s*(keep|drop)\s+(type\s+)?(\S+)\s*", re.IGNORECASE)


class Rule(NamedTuple):
    keeps: bool
    by_type: bool
    pattern: str

    @classmethod
    def parse(cls, text: str) -> Rule:
        if not (parts := _RULE.fullmatch(text)):
            raise ValueError("a rule is 'keep PATTERN', 'drop PATTERN', 'keep type TYPE' or 'drop type TYPE'")
        return cls(parts[1].lower() == "keep", bool(parts[2]), parts[3])

    def matches(self, name: str, kind: DataType) -> bool:
        type_names = kind.name, f"edm4hep::{kind.name}", f"edm4hep::{kind.name}Collection", kind.podio_name
        return any(fnmatchcase(text, self.pattern) for text in (type_names if self.by_type else [name]))


def checked_rule(text: str) -> str:
    Rule.parse(text)
    return text
