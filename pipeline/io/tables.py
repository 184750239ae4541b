"""The TTrees and RNTuples of a ROOT file, with all that the file offers against damage in force."""

import io
from operator import attrgetter
from typing import Any

import uproot

from pipeline.base.errors import InputError
from pipeline.io import checksums
from pipeline.io.formats import Bytes
from pipeline.io.remote import Prefetch, RemoteFile
from pipeline.io.rntuple import RNTupleStorage
from pipeline.io.storage import Storage
from pipeline.io.ttree import TTreeStorage

_KEY = attrgetter("fName", "fClassName", "fCycle", "fSeekKey", "fNbytes", "fObjlen", "fKeylen")


class RootFile:
    def __init__(self, file: Bytes) -> None:
        self._prefetch: Prefetch = file.prefetch if isinstance(file, RemoteFile) else lambda _: None
        # An open file, not a name: uproot would take a colon in the name for a path within the file.
        root = uproot.ReadOnlyFile(file, array_cache=None, use_threads=False)
        if (size := file.seek(0, io.SEEK_END)) < root.fEND:
            raise InputError(f"the file is truncated: it has {size} of its {root.fEND} bytes")
        self._directory = root.root_directory
        self._check_keys()
        self.uuid = str(root.uuid)
        self.classes: dict[str, str] = self._directory.classnames(cycle=False, recursive=False)
        self.tables = {
            name: self._table(name) for name, kind in self.classes.items() if kind in ("TTree", "ROOT::RNTuple")
        }

    def _check_keys(self) -> None:
        """No checksum covers the list of contents, but each entry is repeated in front of its object."""
        keys, root = self._directory._keys, self._directory.file
        self._prefetch((key.fSeekKey, key.fSeekKey + key.fKeylen) for key in keys)
        for key in keys:
            chunk = root.chunk(key.fSeekKey, key.fSeekKey + key.fKeylen)
            twin = uproot.reading.ReadOnlyKey(chunk, uproot.Cursor(key.fSeekKey), {}, root, None, read_strings=True)
            if _KEY(twin) != _KEY(key):
                raise ValueError(f"its list of contents disagrees with the object {twin.fName!r}")

    def _table(self, name: str) -> Any:
        if not isinstance(table := self._directory[name], uproot.TTree):
            checksums.verify_envelopes(table, name, self._prefetch)
            checksums.verify_pages(table, name)
        return table

    def storage(self, name: str) -> Storage:
        table = self.tables[name]
        return (TTreeStorage if isinstance(table, uproot.TTree) else RNTupleStorage)(table, self._prefetch)
