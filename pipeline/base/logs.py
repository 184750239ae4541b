"""Log levels, and the lines that the command prints for log records."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

ROOT = logging.getLogger("makaira")
LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "silent": logging.CRITICAL + 1,
}
_MARLIN_NAMES = {"message": "info", "verbose": "debug"}
_SHOWN_REPEATS, _REMEMBERED = 3, 10_000


def level_name(text: str) -> str | None:
    """Marlin's names, such as MESSAGE or DEBUG5, are taken too."""
    name = text.lower().rstrip("0123456789")
    return name if name in LEVELS else _MARLIN_NAMES.get(name)


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._seen: Counter[str] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{record.name.removeprefix('makaira.')}: {record.levelname.lower()}: {self.format(record)}"
        if record.levelno >= logging.WARNING:
            if len(self._seen) > _REMEMBERED:
                self._seen.clear()
            self._seen[line] += 1
            if self._seen[line] > _SHOWN_REPEATS:
                return
            line += " (further repeats are not shown)" * (self._seen[line] == _SHOWN_REPEATS)
        print(line, file=sys.stderr)


@contextmanager
def silence() -> Iterator[None]:
    previous = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(previous)


def print_logs() -> None:
    ROOT.handlers[:] = [_Lines()]
