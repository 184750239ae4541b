"""An input's bytes, and the format that they are in."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import UUID

from pipeline.base.errors import InputError, MakairaError
from pipeline.io.locations import Location, Url
from pipeline.io.remote import RemoteFile

type Format = Literal["root", "lcio", "parquet", "csv"]
type Bytes = io.BufferedReader | RemoteFile

_SIO_RECORD_MARK = bytes.fromhex("abadcafe")
_SAMPLED_BYTES = 65536


def open_bytes(location: Location) -> Bytes:
    return RemoteFile(location) if isinstance(location, Url) else location.open("rb")


def format_of(file: Bytes, name: str) -> Format:
    """By the first bytes of a file that has just been opened. Text has no mark, so there its name decides."""
    head = file.read(8)
    file.seek(0)
    if head[4:] == _SIO_RECORD_MARK:
        return "lcio"
    if head and name.lower().endswith((".csv", ".tsv")):
        return "csv"
    if head.startswith(b"PAR1"):
        return "parquet"
    if not head.startswith(b"root"):
        raise InputError("this is not a ROOT file, nor an LCIO file" if head else "the file is empty (0 bytes)")
    return "root"


def fingerprint(file: Bytes) -> str:
    """For a format without a UUID. A file's ends stand in: they hold its events' numbers, times and places."""
    length, digest = file.seek(0, io.SEEK_END), hashlib.sha256()
    for start in (0, max(length - _SAMPLED_BYTES, 0)):
        file.seek(start)
        digest.update(file.read(_SAMPLED_BYTES) + length.to_bytes(8))
    return str(UUID(bytes=digest.digest()[:16]))


@contextmanager
def reading(location: Location) -> Iterator[None]:
    """Any failure becomes an error that names the input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    except MakairaError, MemoryError:
        raise
    except Exception as error:  # uproot and the decompressors fail on damage in many ways
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{location}: cannot be read, and may be damaged: {cause}") from None
