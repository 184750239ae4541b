"""SIO, the container of LCIO: a row of records, each perhaps compressed, of named blocks. Numbers are big-endian."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import deflate
import numpy as np

from pipeline.base.errors import InputError
from pipeline.io.formats import Bytes

type Version = tuple[int, int]

MAX_RECORD_BYTES = 1_000_000_000
_RECORD_MARK, _BLOCK_MARK = 0xABADCAFE, 0xDEADBEEF
_RECORD_HEAD, _BLOCK_HEAD = struct.Struct(">6I"), struct.Struct(">IIHHI")
_MAX_NAME = 64
_BEST_RATIO = 1032  # that zlib can reach
OLDEST = (1, 4)


class Record(NamedTuple):
    name: bytes
    start: int  # of its data in the file
    stored: int
    size: int  # once unpacked
    is_compressed: bool


class Block(NamedTuple):
    version: Version
    start: int  # of its data in the record
    stop: int


def _padded(size: int) -> int:
    return (size + 3) & ~3


def records_of(file: Bytes, length: int) -> Iterator[Record]:
    position = 0
    while position < length:
        file.seek(position)
        head = file.read(_RECORD_HEAD.size + _MAX_NAME)
        if len(head) < _RECORD_HEAD.size:
            raise InputError(f"it is cut off, within the head of the record at byte {position}")
        head_size, mark, options, stored, size, name_size = _RECORD_HEAD.unpack_from(head)
        if mark != _RECORD_MARK or name_size > _MAX_NAME or head_size != _RECORD_HEAD.size + _padded(name_size):
            raise InputError(f"it is damaged: no record starts at byte {position}")
        if position + head_size + stored > length:
            raise InputError(f"it is cut off: the record at byte {position} has {stored} bytes, which it cannot hold")
        if size % 4 or (size > _BEST_RATIO * stored if options & 1 else size != stored):
            raise InputError(f"it is damaged: the record at byte {position} cannot unpack to {size} bytes")
        if size > MAX_RECORD_BYTES:
            raise InputError(f"the record at byte {position} has {size} bytes, and the limit is {MAX_RECORD_BYTES}")
        name = head[_RECORD_HEAD.size : _RECORD_HEAD.size + name_size]
        yield Record(name, position + head_size, stored, size, bool(options & 1))
        position += head_size + _padded(stored)


def stored_bytes(file: Bytes, record: Record) -> bytes:
    file.seek(record.start)
    if len(stored := file.read(record.stored)) < record.stored:
        raise InputError("it has become shorter since it was opened")
    return stored


def unpacked(record: Record, stored: bytes) -> bytes | bytearray:
    if not record.is_compressed:
        return stored
    try:
        if len(data := deflate.zlib_decompress(stored, record.size)) == record.size:
            return data
    except deflate.DeflateError:
        pass
    raise InputError(f"it is damaged: the record at byte {record.start} does not unpack, or fails its checksum")


def blocks_of(data: bytes | bytearray, start: int, stop: int) -> dict[bytes, Block]:
    blocks = {}
    while start < stop:
        size, mark, major, minor, name_size = _BLOCK_HEAD.unpack_from(data, start)
        name_start = start + _BLOCK_HEAD.size
        if mark != _BLOCK_MARK or size % 4 or not name_start + _padded(name_size) <= start + size <= stop:
            raise InputError("it is damaged: a block has no mark, or a length that its record cannot hold")
        if (major, minor) < OLDEST:
            raise InputError(f"it is of LCIO {major}.{minor}; only {OLDEST[0]}.{OLDEST[1]} and later can be read")
        name = bytes(data[name_start : name_start + name_size])
        blocks[name], start = Block((major, minor), name_start + _padded(name_size), start + size), start + size
    return blocks


class Cursor:
    """Reads through one block, and never past it."""

    def __init__(self, data: bytes | bytearray, block: Block) -> None:
        self._data, self.version, self.position, self._stop = data, block.version, block.start, block.stop

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + _padded(size)
        if self.position > self._stop:
            raise InputError(f"it is damaged: a length of {size} bytes reaches past the end of its block")
        return bytes(self._data[start : start + size])

    def skips(self, known: bytes) -> bool:
        """Step over these bytes if they come next. Most events repeat the names and parameters of the one before."""
        if is_next := bool(known) and self._data.startswith(known, self.position, self._stop):
            self.position += len(known)
        return is_next

    def since(self, position: int) -> bytes:
        return bytes(self._data[position : self.position])

    def count(self) -> int:
        return int.from_bytes(self.take(4))

    def integer(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), signed=True)

    def text(self) -> str:
        return self.take(self.count()).decode(errors="replace")

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.count())]

    def parameters(self) -> dict[str, Any]:
        """A key that has values of several types gets the type's name after it from the second on."""
        found: dict[str, Any] = {}
        for kind in ("int32", "float32", *["float64"] * (self.version > (2, 16)), "str"):
            for _ in range(self.count()):
                key = self.text()
                key += f"_{kind}" * (key in found)
                if kind == "str":
                    found[key] = self.texts()
                else:
                    stored = np.dtype(kind).newbyteorder(">")
                    found[key] = np.frombuffer(self.take(self.count() * stored.itemsize), stored).astype(kind)
        return found
