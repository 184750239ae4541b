"""What a command or a script adds to a steering file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.model.processor import Processor


@dataclass(frozen=True)
class Options:
    """The command line's options. Those that are given win over the steering file."""

    inputs: Sequence[str | Path] = ()
    output: str | Path | None = None
    max_events: int | None = None
    skip: int | None = None
    seed: int | None = None
    assignments: Sequence[str] = ()  # NAME=VALUE
    plugins: Sequence[str | Path | type[Processor]] = ()
    log_level: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # as `assignments`, but typed already
    appended: Sequence[str] = ()  # processors to run after those of `execute`
    shard: str | None = None  # I/N
