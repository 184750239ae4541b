"""Batches of events from a plain table, each of whose columns is a collection of numbers."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.batch import HEADER, Batch
from pipeline.events.collection import Collection
from pipeline.events.model import data_type
from pipeline.events.offsets import owners
from pipeline.events.store import Origin, Store
from pipeline.io.base import InputFile
from pipeline.io.flat.bursts import Bursts, find_bursts
from pipeline.io.flat.columns import read_table
from pipeline.io.flat.layout import TableLayout, pick
from pipeline.io.formats import Bytes, Format, fingerprint
from pipeline.io.locations import Location

IN_TIME = "inTime"  # of a stream: 1 for the rows within the window of their event, and 0 for those between events
_ROW_BYTES = 64  # a guess at the columns in use


class TableFile(InputFile):
    """A row is an event if the table has lists, and else an object. A column in use is held in memory as a whole."""

    def __init__(self, path: Location, file: Bytes, kind: Format, layout: TableLayout) -> None:
        super().__init__(path)
        self._kind = kind
        self._bursts: Bursts | None = None
        self._columns: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # values, and their offsets by event
        with self._reading(), ExitStack() as on_failure:
            self._file = file
            on_failure.callback(file.close)
            self._table = read_table(self._file, kind, layout.tree)
            self.uuid = self._table.uuid or fingerprint(self._file)
            self._cut_rows(layout)
            if layout.stream:
                self._build_events(layout)
            self.entries = len(self._numbers)
            types = {name: data_type("double") for name in (*self._table.columns, *self._columns)}
            self.origin = Origin(str(path), {**types, HEADER: data_type(HEADER)})
            on_failure.pop_all()

    def _needed(self, wanted: Sequence[str], what: str) -> str:
        if (name := pick(wanted, self._table.columns)) is None:
            tried, found = " or ".join(wanted) or "named", ", ".join(self._table.columns)[:500]
            raise InputError(f"it has no column {tried} for {what}; set that under `table`. Its columns are {found}")
        return name

    def _labels(self, name: str | None, otherwise: np.ndarray) -> np.ndarray:
        if name is None:
            return otherwise
        values, lists = self._table.column(name)
        if lists is not None or not ((values >= 0) & (values % 1 == 0)).all():
            raise InputError(f"the column {name} must have one whole number in each row, and none below 0")
        return values.astype(np.int64)

    def _cut_rows(self, layout: TableLayout) -> None:
        """Into events, or into the readout cycles of a stream."""
        table, event = self._table, pick(layout.event, self._table.columns)
        if not (event or table.has_lists or layout.stream):
            self._needed(layout.event, "the event")
        zeros = np.zeros(table.rows, np.int64)
        runs = self._labels(pick(layout.run, table.columns), zeros)
        numbers = self._labels(event, np.arange(table.rows) if table.has_lists else zeros)
        starts = np.flatnonzero(
            table.has_lists | (np.diff(runs, prepend=-1) != 0) | (np.diff(numbers, prepend=-1) != 0)
        )
        self._rows, self._runs, self._numbers = np.append(starts, table.rows), runs[starts], numbers[starts]
        firsts = np.unique(np.column_stack([self._runs, self._numbers]), axis=0, return_index=True)[1]
        if not table.has_lists and len(again := np.setdiff1d(np.arange(len(starts)), firsts)):
            raise InputError(
                f"{event} {self._numbers[again[0]]} comes again in row {starts[again[0]] + 1} of the data, after other "
                "events. Sort the rows by event if it is the same one, or else name the runs' column under `table`"
            )

    def _build_events(self, layout: TableLayout) -> None:
        times, self._cycles = self._column(name := self._needed(layout.time, "the time"))
        if not np.isfinite(times).all():
            raise InputError(f"the column {name} has a time that is not finite")
        self._bursts = bursts = find_bursts(times, self._cycles, layout)
        in_time = np.abs(times[bursts.order] - bursts.peaks[owners(bursts.offsets)]) <= layout.window
        self._columns = {IN_TIME: (in_time, bursts.offsets)}
        self._runs, self._numbers = self._runs[bursts.cycles], np.arange(len(bursts.cycles))

    def _column(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        if name not in self._columns:
            values, lists = self._table.column(name)
            offsets = self._rows if lists is None else lists
            if (bursts := self._bursts) and np.array_equal(offsets, self._cycles):
                values, offsets = values[bursts.order], bursts.offsets
            elif bursts and lists is None:  # of the whole cycle
                values, offsets = values[bursts.cycles], np.arange(len(bursts.cycles) + 1)
            elif bursts:
                raise InputError(f"the column {name} does not have a value for each time")
            self._columns[name] = values, offsets
        return self._columns[name]

    def format(self) -> list[str]:
        return [f"a plain table ({self._kind})"]

    def close(self) -> None:
        self._file.close()

    def sizes(self, names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        with self._reading():
            rows = [self._column(name)[1] for name in names if name in self._table.columns]
        return np.arange(self.entries + 1.0), _ROW_BYTES * np.max([np.zeros(self.entries + 1), *rows], axis=0)

    def totals(self, names: Sequence[str]) -> dict[str, tuple[int, float | None]]:
        batch = self.read(0, self.entries)
        return {name: (len(batch.stored(name)), None) for name in names}

    def read(self, start: int, stop: int) -> Batch:
        def fetch(name: str) -> Collection:
            if name == HEADER:
                header = {"runNumber": self._runs[start:stop], "eventNumber": self._numbers[start:stop]}
                return Collection.of(HEADER, np.arange(stop - start + 1), header | {"weight": np.ones(stop - start)})
            with self._reading():
                values, offsets = self._column(name)
            own = offsets[start : stop + 1]
            return Collection.of("double", own - own[0], {"value": values[own[0] : own[-1]]})

        return Batch(Store(self.origin.types, fetch), np.arange(start, stop), self.origin)
