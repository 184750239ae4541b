"""Who may work in a production's folder. The kernel holds the locks, so they end with their process.

They are ranges of bytes in one empty file. A shard takes its share of the range, and so excludes
exactly those drivers that have tasks in common with it.
"""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.base.errors import MakairaError
from pipeline.base.shard import Shard

NAME = ".drivers"
_SPACE = 1 << 40
_TAKEN = (errno.EAGAIN, errno.EACCES)


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, (folder / NAME).open("ab")

    def close(self) -> None:
        self._file.close()

    def _lock(self, operation: int, span: range) -> bool:
        try:
            if span:  # a length of zero would mean all the rest
                fcntl.lockf(self._file, operation, len(span), span.start)
        except OSError as error:
            if error.errno in _TAKEN:
                return False
            raise MakairaError(f"cannot lock {self._folder}: {error.strerror}; it must allow POSIX locks") from None
        return True

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Drivers that start together set the folder up one after the other."""
        self._lock(fcntl.LOCK_EX, turn := range(_SPACE, _SPACE + 1))
        try:
            yield
        finally:
            self._lock(fcntl.LOCK_UN, turn)

    def take(self, shard: Shard) -> bool:
        """Hold this share and no more. False if another driver has some of it."""
        if taken := self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB, span := shard.span(_SPACE)):
            self._lock(fcntl.LOCK_UN, range(span.start))
            self._lock(fcntl.LOCK_UN, range(span.stop, _SPACE))
        return taken


def has_driver(folder: Path) -> bool:
    """Not for a driver itself: closing the file would end its own locks."""
    try:
        with (folder / NAME).open("rb") as file:
            os.lockf(file.fileno(), os.F_TEST, _SPACE)
    except OSError as error:
        return error.errno in _TAKEN
    return False
