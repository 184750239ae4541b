"""Writing a table in the format that its file's name asks for."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeline import SteeringError


def check_suffix(path: Path, *known: str) -> None:
    if path.suffix.lower() not in known:
        raise SteeringError(f"the name {path} must end in one of {', '.join(known)}")


def write_table(columns: Mapping[str, Any], name: Path, draft: Path) -> None:
    """As Parquet, CSV or JSON (a list of rows)."""
    import pyarrow as pa
    from pyarrow import compute, csv, parquet

    table = pa.table(dict(columns))
    if name.suffix.lower() == ".parquet":
        parquet.write_table(table, draft)
    elif name.suffix.lower() == ".json":
        lines = (json.dumps(row, ensure_ascii=False) for row in table.to_pylist())
        draft.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
    else:
        for i, field in enumerate(table.schema):
            if pa.types.is_string(field.type) or pa.types.is_dictionary(field.type):
                # A spreadsheet would run a text that starts like a formula.
                text = compute.replace_substring_regex(table[i].cast(pa.string()), r"^([=+\-@\t\r])", r"'\1")
                table = table.set_column(i, field.name, text)
        csv.write_csv(table, draft)
