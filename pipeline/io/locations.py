"""Where an input is: a local path, or a URL that uproot can open."""

import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Url:
    """As text it lacks its password and its query, which may hold a token: that text goes into logs and outputs."""

    address: str = field(repr=False)

    def __str__(self) -> str:
        return without_secrets(self.address.partition("?")[0])

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    def absolute(self) -> str:
        return str(self)


def without_secrets(text: str) -> str:
    """Its URLs lose their user, password and query."""
    return re.sub(r"://[^/\s]*@", "://", re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text))


Location = Path | Url


def as_url(name: str) -> Url | None:
    return Url(name) if re.match(r"[A-Za-z][\w+.-]+://", name) else None


def stamp(location: Location) -> str | None:
    """A text that changes when the file does, found without opening it. None if it cannot be reached."""
    if isinstance(location, Path):
        try:
            status = location.stat()
        except OSError:
            return None
        return f"{status.st_size} bytes, modified {status.st_mtime_ns}"
    import fsspec

    try:
        system, path = fsspec.url_to_fs(location.address)
        found = {key.lower(): value for key, value in system.info(path).items()}
    except Exception:  # each protocol fails in its own way; opening the file will tell the cause
        return None
    marks = (f"{key} {found[key]}" for key in ("etag", "mtime", "lastmodified", "last-modified") if key in found)
    return ", ".join([f"{found['size']} bytes", *marks])
