"""An input's bytes, and the format that they are in."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pipeline.base.errors import InputError, MakairaError
from pipeline.io.locations import Location, Url
from pipeline.io.remote import RemoteFile

type Format = Literal["podio", "lcio"]
type Bytes = io.BufferedReader | RemoteFile

_SIO_RECORD_MARK = bytes.fromhex("abadcafe")


def open_bytes(location: Location) -> Bytes:
    return RemoteFile(location) if isinstance(location, Url) else location.open("rb")


def format_of(file: Bytes) -> Format:
    """By the first bytes of a file that has just been opened."""
    head = file.read(8)
    file.seek(0)
    if head[4:] == _SIO_RECORD_MARK:
        return "lcio"
    if not head.startswith(b"root"):
        raise InputError("this is not a ROOT file, nor an LCIO file" if head else "the file is empty (0 bytes)")
    return "podio"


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
