"""CSV as programs and spreadsheets write it."""

import io
import re
from collections import Counter
from typing import Any

import awkward as ak

from pipeline.base.errors import InputError

_NO_DATA = re.compile(r'^[ \t,;"]*(#+([ \t].*)?)?\n', re.MULTILINE)  # but a spreadsheet's #REF! is data
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def read_csv(content: bytes) -> tuple[Any, str]:
    """A pyarrow table, and its delimiter. Empty rows and those that start with "# " are left out."""
    from pyarrow import ArrowInvalid, csv

    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError("a CSV file must be saved as UTF-8") from None
    text = _NO_DATA.sub("", text + "\n")
    header = text[: text.find("\n")]
    if (delimiter := max(",;\t|", key=header.count)) not in header:
        text, delimiter = re.sub(r"(?<=\S) +(?=\S)", "\t", text), "\t"
    try:
        reading, parsing = csv.ReadOptions(use_threads=False, block_size=1 << 24), csv.ParseOptions(delimiter=delimiter)
        table = csv.read_csv(io.BytesIO(text.encode()), reading, parsing)
    except ArrowInvalid as error:
        raise InputError(f"its first line must name the columns, and each row fill them: {str(error)[:200]}") from None
    names = [name.strip() for name in table.column_names]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"it has several columns called {twice[0]}")
    return table.rename_columns(names).select([place for place, name in enumerate(names) if name]), delimiter


def numbers_in(table: Any, name: str, delimiter: str) -> ak.Array:
    """A cell may hold a list in square brackets. Unless commas part the cells, one may be a decimal point."""
    import pyarrow as pa
    from pyarrow import compute

    if not pa.types.is_string((cells := table[name].combine_chunks()).type):
        return ak.from_arrow(cells.cast(pa.float64()) if pa.types.is_null(cells.type) else cells)
    cells, lists = compute.utf8_trim_whitespace(cells), None
    if cells[0].as_py().startswith("["):
        inner = compute.utf8_trim(compute.replace_substring(cells, ",", " "), "[] ")
        lists = compute.utf8_split_whitespace(compute.if_else(compute.equal(inner, ""), None, inner))
        cells = lists.flatten()
    elif delimiter != "," and compute.any(commas := compute.match_substring(cells, ",")).as_py():
        if compute.all(compute.match_substring_regex(example := cells.filter(commas), _GROUPED)).as_py():
            raise InputError(f"in the column {name}, the comma of {example[0]} may part thousands; write it without")
        cells = compute.replace_substring(cells, ",", ".")
    if (wrong := compute.index(compute.match_substring_regex(cells, _NUMBER), False).as_py()) >= 0:
        row = wrong if lists is None else compute.list_parent_indices(lists)[wrong].as_py()
        raise InputError(f"the column {name} has {cells[wrong].as_py()[:40]!r} in row {row + 1} of the data: no number")
    values = ak.from_arrow(cells.cast(pa.float64()))
    return values if lists is None else ak.unflatten(values, lists.value_lengths().fill_null(0).to_numpy())
