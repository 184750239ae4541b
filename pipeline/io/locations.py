"""Where an input is: a local path, or a URL that fsspec can open."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.base.errors import SteeringError

_SCHEME = r"[A-Za-z][\w+.-]+://"


def _public(link: str) -> str:
    if not (parts := re.fullmatch(rf"({_SCHEME})([^/?#]*)(.*)", link, re.DOTALL)):
        return link  # a protocol's name alone, such as `simplecache`
    scheme, authority, rest = parts.groups()
    is_web = scheme.lower() in ("http://", "https://")
    # Before a later @ there may stand the rest of a password or token, which a request would send to a wrong host.
    is_unclear = "@" in rest and (re.search("[:@]", authority) or (is_web and "." not in authority))
    if is_unclear or "::" in authority.rpartition("@")[0] + rest.partition("?")[2]:  # fsspec cuts an address at ::
        raise SteeringError(
            f"in a URL that starts with {scheme}, it is unclear where a password or token ends; within one, "
            "write / ? # @ : as %2F %3F %23 %40 %3A, and write any @ after the host as %40"
        )
    return scheme + authority.rpartition("@")[2] + re.split("[?#]" if is_web else "[?]", rest)[0]


@dataclass(frozen=True)
class Url:
    """As text it lacks its user, password and query, which may hold a token: that text goes into logs and outputs."""

    address: str = field(repr=False)

    def __post_init__(self) -> None:
        str(self)  # refuses an address whose secrets cannot be told from the rest

    def __str__(self) -> str:
        return "::".join(map(_public, re.split(f"::(?={_SCHEME})", self.address)))  # as fsspec chains URLs

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    def absolute(self) -> str:
        return str(self)


def before_secrets(text: str) -> str:
    """A library's message up to the first word that may be part of an address, in whichever way it is quoted."""
    return re.sub(r"\S*(://|[?@]).*", "", text, flags=re.DOTALL)


def without_secrets(text: str) -> str:
    """A message that may quote an address which was never taken for one, even as a path, with one slash less."""
    text = re.sub(r"(\w://?)\S*@", r"\1...@", text)
    return re.sub(r"(\w:/[^\s?#]*)[?#]\S*?(?=[\"');:]*(\s|$))", r"\1", text)


Location = Path | Url


def as_url(name: str) -> Url | None:
    return Url(name) if re.match(rf"(\w+::)*{_SCHEME}", name) else None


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
