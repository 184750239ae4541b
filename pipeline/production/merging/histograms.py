"""Adding up histogram files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import uproot

from pipeline.base.errors import InputError
from pipeline.base.ledger import LEDGER_KEY, Ledger, Read, Span
from pipeline.base.outputs import Outputs
from pipeline.execution import provenance
from pipeline.execution.identity import holdings, peek
from pipeline.execution.report import DONE, Report
from pipeline.io.writer import write_histograms
from pipeline.production.merging.accounts import FORCE_HINT, MAKING, accounted


def read_histograms(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The histograms, and what the jobs that filled them recorded. Both are empty for any other kind of file."""
    try:
        with path.open("rb") as handle, uproot.open(handle) as file:
            found = file.classnames(cycle=False).items()
            kinds = {name: kind for name, kind in found if kind != "TDirectory" and name != LEDGER_KEY}
            if not all(kind.startswith(("TH1", "TH2", "TH3")) for kind in kinds.values()):
                return {}, []
            records = [json.loads(file[key]) for key in file.keys(filter_name=LEDGER_KEY)]  # several after hadd
            return {name: file[name].to_hist() for name in kinds}, records
    except Exception:  # reading it for events will name the damage
        return {}, []


def merge_histograms(paths: Sequence[Path], output: Path, overwrite: bool, force: bool) -> Report:
    with Outputs(paths, overwrite) as outputs:
        outputs.reserve(output)
        total: dict[str, Any] = {}
        ledgers, recipes = [], dict[str, Path]()
        for path in paths:
            found, records = read_histograms(path)
            if total and (odd := sorted(total.keys() ^ found.keys())):
                raise InputError(f"only one of {paths[0]} and {path} has the histograms {provenance.some(odd)}")
            for name, histogram in found.items():
                if (first := total.setdefault(name, histogram)) is not histogram:
                    if histogram.axes != first.axes or histogram.storage_type != first.storage_type:
                        raise InputError(f"{name} has other bins in {path} than in {paths[0]}")
                    total[name] += histogram
            itself = Span(peek(path) or str(path), "", 0, 1, str(path))
            ledgers += holdings(Read(itself, 1, tuple(map(Ledger.from_dict, records))))
            recipes |= {record["recipe"]: path for record in records if record["recipe"]}
        if len(recipes) > 1 and not force:
            raise InputError(f"{' and '.join(map(str, list(recipes.values())[:2]))} differ in {MAKING}{FORCE_HINT}")
        total[LEDGER_KEY] = accounted(ledgers, force).as_json(recipe=next(iter(recipes), ""))
        write_histograms(outputs.draft(output), total)
    return Report(DONE, outputs=[str(output)])
