"""Finding steering and data files, the user's own or the shipped ones."""

from importlib.resources import files
from pathlib import Path

from pipeline.base.errors import SteeringError, suggestion


def shipped_folder() -> Path:
    return Path(str(files("makaira_steering")))


def locate(name: str | Path, start: Path = Path(), shipped: str = "") -> Path:
    """The file at `name` from `start`, or else the shipped one of that name, with or without its suffix."""
    path = start / Path(name).expanduser()
    if path.is_file():
        return path
    known = {
        str(file.relative_to(shipped_folder() / shipped).with_suffix(suffix)): file
        for file in (shipped_folder() / shipped).rglob("*.*")
        if file.suffix not in (".py", ".pyc")
        for suffix in ("", file.suffix)
    }
    if str(name) in known:
        return known[str(name)]
    plain = [key for key, file in known.items() if "/" not in key and not key.endswith(file.suffix)]
    raise SteeringError(f"'{name}' is neither a file nor a shipped name; {suggestion(str(name), plain)}")
