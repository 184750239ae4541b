"""A data set as tasks, each with a name that it keeps from run to run. No input is opened for this."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pipeline.base.errors import SteeringError
from pipeline.base.shard import Shard
from pipeline.execution.provenance import digest, some
from pipeline.io.locations import Location, stamp

MAX_TASKS = 1_000_000
_LONGEST_STEM = 150  # leaves room for an output's own name within a file system's 255 bytes


class Task(NamedTuple):
    name: str
    input: Location
    piece: Shard
    stamp: str | None = None  # of the input


def refuse_repeats(inputs: Sequence[Location]) -> None:
    names = Counter(str(path.resolve() if isinstance(path, Path) else path) for path in inputs)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise SteeringError(f"named more than once, which would repeat their events: {some(repeated)}")


def _stem(location: Location) -> str:
    name = location.name.removesuffix(".root").removesuffix(".edm4hep")
    return re.sub(r"^[.-]|[^A-Za-z0-9.+-]", "_", name)[:_LONGEST_STEM] or "input"


def make_tasks(inputs: Sequence[Location], split: int) -> list[Task]:
    """Inputs whose file names are alike are told apart by a digest of their paths."""
    if len(inputs) * split > MAX_TASKS:
        raise SteeringError(f"this makes {len(inputs) * split} tasks, and the limit for a production is {MAX_TASKS}")
    stems = list(map(_stem, inputs))
    counts, tasks = Counter(map(str.lower, stems)), []
    for location, stem in zip(inputs, stems, strict=True):
        name = stem if counts[stem.lower()] == 1 else f"{stem}-{digest(str(location))[:12]}"
        for number in range(split):
            piece = f".{number:0{len(str(split))}}of{split}" if split > 1 else ""
            tasks.append(Task(name + piece, location, Shard(number, split)))
    return tasks


def stamped(tasks: Sequence[Task]) -> list[Task]:
    inputs = list(dict.fromkeys(task.input for task in tasks))
    with ThreadPoolExecutor(16) as threads:  # a server takes milliseconds for each
        stamps = dict(zip(inputs, threads.map(stamp, inputs), strict=True))
    return [task._replace(stamp=stamps[task.input]) for task in tasks]
