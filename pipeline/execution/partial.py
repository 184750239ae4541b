"""A job's accumulated parts and histograms in a file, so that `end` can run once over many jobs.

The file is a zip archive of JSON and NumPy arrays, and holds no pickle.
"""

import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from pipeline.base.errors import InputError, MakairaError
from pipeline.execution.chain import Result

_HEADER = "makaira.json"
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}
_TYPE_NAMES = {kind: name for name, kind in (_SEQUENCES | _MAPPINGS).items()}


class PartialWriter:
    """Takes the results of the batches one by one, and keeps none in memory."""

    def __init__(self, path: Path) -> None:
        self._archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._arrays = self._batches = 0

    def _array(self, array: np.ndarray) -> str:
        self._arrays += 1
        with self._archive.open(name := f"{self._arrays}.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array(file, array, allow_pickle=False)
        return name

    def _encode(self, value: Any, owner: str) -> Any:
        """A plain value as it is, and anything else as [kind, content]."""
        kind = _TYPE_NAMES.get(type(value))
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject and not np.ma.isMaskedArray(value):
            return ["array" if isinstance(value, np.ndarray) else "scalar", self._array(np.asarray(value))]
        if value is None or type(value) in (bool, int, float, str):
            return value
        if kind in _SEQUENCES:
            return [kind, [self._encode(item, owner) for item in value]]
        if kind in _MAPPINGS:
            return [kind, [self._encode(pair, owner) for pair in value.items()]]
        if isinstance(value, ak.Array):
            form, length, buffers = ak.to_buffers(ak.to_packed(value))
            return ["awkward", self._encode((form.to_json(), length, buffers), owner)]
        if hasattr(value, "_to_uhi_"):
            return ["histogram", self._encode(value._to_uhi_(), owner)]
        raise MakairaError(
            f"{owner}: a {type(value).__name__} cannot be stored for merging; collect numbers, texts, NumPy or "
            "awkward arrays and histograms, in plain lists, tuples, sets and dictionaries"
        )

    def add(self, result: Result) -> None:
        groups = result.parts, result.histograms
        content = [[[name, self._encode(dict(part), name)] for name, part in group] for group in groups]
        self._archive.writestr(f"{self._batches}.json", json.dumps(content))
        self._batches += 1

    def finish(self, header: Mapping[str, Any]) -> None:
        self._archive.writestr(_HEADER, json.dumps({**header, "batches": self._batches}))
        self.close()

    def close(self) -> None:
        self._archive.close()


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    if kind in ("array", "scalar"):
        with archive.open(content) as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        return array if kind == "array" else array[()]
    if kind == "awkward":
        return ak.from_buffers(*_decode(content, archive))
    if kind == "histogram":
        import hist

        return hist.Hist(_decode(content, archive))
    items = [_decode(item, archive) for item in content]
    return _MAPPINGS[kind](dict(items)) if kind in _MAPPINGS else _SEQUENCES[kind](items)


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or holds no partial results: {error}") from None


def read_header(path: Path) -> dict[str, Any]:
    with _reading(path) as archive:
        return dict(json.loads(archive.read(_HEADER)))


def contents_of(path: Path) -> tuple[set[str], bool]:
    """The accumulators, which have a part in every batch, and whether there are histograms, which come last."""
    with _reading(path) as archive:
        last = json.loads(archive.read(_HEADER))["batches"] - 1
        parts, histograms = json.loads(archive.read("0.json"))[0], json.loads(archive.read(f"{last}.json"))[1]
        return {name for name, _ in parts}, bool(histograms)


def read_results(path: Path) -> Iterator[Result]:
    with _reading(path) as archive:
        for number in range(json.loads(archive.read(_HEADER))["batches"]):
            groups = json.loads(archive.read(f"{number}.json"))
            parts, histograms = ([(name, _decode(part, archive)) for name, part in group] for group in groups)
            yield Result(parts=parts, histograms=histograms)
