"""The columns of a TTree, an RNTuple, a Parquet file or a CSV file, as numbers."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from pipeline.base.errors import InputError, suggestion
from pipeline.events.offsets import offsets_of
from pipeline.io.flat.text import numbers_in, read_csv
from pipeline.io.formats import Bytes, Format
from pipeline.io.tables import RootFile

type Loader = Callable[[], ak.Array]


class Column(NamedTuple):
    values: np.ndarray
    offsets: np.ndarray | None  # by row, if a row holds a list


class Table(NamedTuple):
    rows: int
    columns: dict[str, Loader]
    has_lists: bool
    uuid: str | None = None

    def column(self, name: str) -> Column:
        array = self.columns[name]()
        for axis in range(array.ndim):
            if ak.any(missing := ak.is_none(array, axis=axis)):
                row = ak.argmax(ak.any(missing, axis=1) if axis else missing)
                raise InputError(f"the column {name} has no value in row {row + 1} of the data")
        if array.ndim > 2 or (values := ak.to_numpy(ak.ravel(array), allow_missing=False)).dtype.kind not in "biuf":
            raise InputError(f"the column {name} must hold numbers or lists of them, not {array.type.content}")
        return Column(values, offsets_of(ak.to_numpy(ak.num(array))) if array.ndim == 2 else None)


def _short_names(columns: Mapping[str, Loader]) -> dict[str, Loader]:
    """A member of a split object goes by its own name, where no other has that."""
    leaves = {name: re.split(r"[./]", name)[-1] for name in columns}
    counts = Counter(leaves.values())
    return {
        re.sub(r"[\s.#/]+", "_", leaves[name] if counts[leaves[name]] == 1 else name): value
        for name, value in columns.items()
    }


def _of_root(file: RootFile, tree: str | None) -> Table:
    if tree is None and len(file.tables) != 1:
        found = ", ".join(file.tables)
        raise InputError(f"name one of its trees under `table.tree`: {found}" if found else "it holds no tree")
    if (tree := tree or next(iter(file.tables))) not in file.tables:
        raise InputError(f"it has no tree '{tree}'; {suggestion(tree, file.tables)}")
    table = file.tables[tree]
    types = table.typenames(recursive=True)
    has_lists = any(re.search(r"\[|vector<|RVec<", kind) for kind in types.values())
    return Table(table.num_entries, _short_names({name: table[name].array for name in types}), has_lists, file.uuid)


def _of_parquet(file: Bytes) -> Table:
    from pyarrow import parquet, types

    stored = parquet.ParquetFile(file, page_checksum_verification=True)

    def load(name: str) -> Any:
        return ak.from_arrow(stored.read([name], use_threads=False)[name].combine_chunks())

    fields = stored.schema_arrow
    columns = {name: partial(load, name) for name in fields.names}
    return Table(stored.metadata.num_rows, _short_names(columns), any(map(types.is_nested, fields.types)))


def _of_csv(file: Bytes) -> Table:
    table, delimiter = read_csv(file.read())
    columns = {name: partial(numbers_in, table, name, delimiter) for name in table.column_names}
    has_lists = any(str(column[0]).lstrip().startswith("[") for column in table.columns if len(column))
    return Table(len(table), _short_names(columns), has_lists)


def read_table(file: Bytes, kind: Format, tree: str | None) -> Table:
    file.seek(0)
    return (
        _of_root(RootFile(file), tree) if kind == "root" else _of_parquet(file) if kind == "parquet" else _of_csv(file)
    )
