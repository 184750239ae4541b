"""Inputs that the benchmarks make for themselves, in the current folder."""

import os
import shutil
from contextlib import closing
from pathlib import Path
from uuid import UUID, uuid4

import numpy as np

from pipeline import Batch, Collection
from pipeline.io.inputs import open_input
from pipeline.io.writer import PodioFile


def copies(path, folder, count, whole=None):
    """A glob of inputs that count as different files. Past the first `whole` they are just a header and a hole."""
    Path(folder).mkdir()
    first = Path(folder, "0.root")
    with closing(open_input(Path(path))) as file:
        if "configuration_metadata" in file.origin.frames:  # whose ledger would tell that the events are the same
            batch, plain = file.read(0, file.entries), PodioFile(first)
            plain.append({name: batch.stored(name) for name in batch.store.types}, batch.parameters)
            plain.close({"runs": file.origin.runs, "metadata": [file.origin.metadata]})
        else:
            shutil.copyfile(path, first)
    content, status = first.read_bytes(), first.stat()
    with closing(open_input(first)) as file:
        own = UUID(file.uuid).bytes
    for number in range(1, count):
        with (copy := Path(folder, f"{number}.root")).open("wb") as stream:
            stream.write(content[: None if number < (whole or count) else 100].replace(own, uuid4().bytes, 1))
            stream.truncate(len(content))
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    return f"{folder}/*.root"


def _write(path, collections):
    events = len(next(iter(collections.values())).counts)
    header = Collection.of("EventHeader", np.arange(events + 1), {"eventNumber": np.arange(events)})
    file = PodioFile(Path(path))
    file.append(collections | {"EventHeader": header}, [{}] * events)
    file.close({})
    return path


def small_events(path, events, hits):
    energies = np.random.default_rng(0).random(events * hits)
    return _write(path, {"Hits": Collection.of("CalorimeterHit", np.arange(events + 1) * hits, {"energy": energies})})


def piled_up(source, path, factor, events):
    """The simulated hits and tracks of so many events, with every `factor` of them laid over each other."""
    with closing(open_input(source)) as file:
        batch = file.read(0, events)
        kinds = "SimCalorimeterHit", "CaloHitContribution", "Track"
        names = [name for name, kind in batch.store.types.items() if kind.name in kinds]
        own = {name: batch.collection(name) for name in names}
        piled = Batch.of({name: c.take(np.arange(len(c)), c.offsets[::factor]) for name, c in own.items()})
        collections = {name: piled.collection(name) for name in names}
        for name in (name for name in names if own[name].type.name == "SimCalorimeterHit"):
            rows = batch.follow(name, "contributions", steps := f"{name}Contributions")
            collections[name] = collections[name].replace({"contributions": piled.refs(steps, rows)})
        return _write(path, collections)
