"""Several processes give what one gives, whatever a plug-in keeps and whatever threads the caller has."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline import MakairaError, Pipeline, Processor, StopRun
from pipeline.base import errors
from pipeline.execution.job import run_job
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan

KEEPERS = """
    import os
    from dataclasses import dataclass
    from types import SimpleNamespace
    from pipeline import Accumulator, Flag, Histogram, Input, Output, Processor, SkipEvent, StopRun

    CALLS, SCALE = [], 1

    class Where(Processor):
        may_spread = True
        pids = Output("int64_t", "Before")

        def process_event(self, event):
            self.log.info("at %d", event.number)
            return {self.pids: [os.getpid()]}

    class Keeper(Processor):
        clusters = Input("Cluster", "Clusters")
        sums = Output("float", "Sums")
        odd = Flag()
        numbers = Histogram(40, 0, 40)

        def init(self):
            self.seen, self.nested, self.file = (), SimpleNamespace(energy=0), open("seen.txt", "w")

        def check_input(self, origin):
            CALLS.append(origin.name)

        def begin_run(self, number, origin):
            CALLS.append(f"run {number}")

        def process_event(self, event):
            if event.number == 20:
                raise StopRun
            self.seen += (event.number,)
            self.nested.energy += sum(hit.energy for hit in event[self.clusters][0].hits)
            self.numbers.fill(event.number)
            CALLS.append(event.number)
            print(event.number, file=self.file)
            if event.number == 9:
                raise SkipEvent
            return {self.sums: [self.nested.energy], self.odd: event.number % 2 == 1}

        def end(self):
            self.file.close()
            return {"seen": self.seen, "energy": self.nested.energy, "calls": CALLS, "filled": self.numbers.sum().value}

    @dataclass
    class Row:
        number: int
        pids: tuple

    class Rows(Accumulator):
        inputs_ = Input("int64_t", ["Before", "After"])

        def init(self):
            global SCALE
            SCALE = 10

        def process_event(self, event):
            return {"rows": [Row(SCALE * event.number, tuple(int(event[name].value[0]) for name in self.inputs_))]}

        def end(self):
            assert all(isinstance(row, Row) for row in self.total["rows"])
            return {row.number: row.pids for row in self.total["rows"]}

    class Lister(Accumulator):
        def init(self):
            self.file = open("odd.txt", "w")

        def process_event(self, event):
            return {"numbers": [event.number]}

        def end(self):
            with self.file:
                print(*self.total["numbers"], file=self.file)
"""


def test_a_plugin_sees_every_event_in_order_while_the_rest_is_spread(write, toy, read, caplog):
    inputs = [toy("a.root", 12, run=lambda number: number // 5), toy("b.root", 20, first=12, run=lambda _: 7)]
    blocks = {
        "Before": {"type": "Where"},
        "Keeper": {"type": "Keeper"},
        "After": {"type": "Where", "pids": "After", "log_level": "silent"},
        "Rows": {"type": "Rows"},
        "Lister": {"type": "Lister", "if": "Keeper.odd"},
        "Writer": {"type": "EventWriter", "collections": "Sums"},
    }
    options = Options(inputs, plugins=[write("keepers.py", KEEPERS)])
    with caplog.at_level(logging.INFO):
        report = run_job(make_plan({"execute": list(blocks), "processors": blocks}, options), jobs=2, batch_bytes=3000)
    numbers, kept = list(range(20)), report.results["Keeper"]
    sums = [sum([0, 1, 3, 6][earlier % 4] for earlier in range(number + 1)) for number in numbers]
    assert (kept["seen"], kept["energy"], kept["filled"]) == (tuple(numbers), sums[-1], 20)
    first = ["a.root", "run 0", *numbers[:5], "run 1", *numbers[5:10], "run 2", 10, 11]
    assert kept["calls"] == [*first, "b.root", "run 7", *numbers[12:]]
    assert Path("seen.txt").read_text().split() == list(map(str, numbers))
    assert Path("odd.txt").read_text() == "1 3 5 7 11 13 15 17 19\n"
    assert read("output.edm4hep.root")["Sums"].tolist() == [[value] for value in sums[:9] + sums[10:]]
    assert list(report.results["Rows"]) == [10 * number for number in numbers if number != 9]
    for pids in zip(*report.results["Rows"].values(), strict=True):
        assert len(set(pids) - {os.getpid()}) == 2
    assert [line.split()[0] for line in caplog.messages if " is serial" in line] == ["Keeper", "Lister"]
    assert {f"at {number}" for number in numbers} <= set(caplog.messages)


NOTEBOOK = """
import logging, os, threading, tempfile
import settings
from pipeline import Accumulator, Input, Pipeline, kernel

os.register_at_fork(before=lambda: print("forked"))
taken = threading.Event()
hold = lambda: (tempfile._once_lock.acquire(), taken.set(), threading.Event().wait())
threading.Thread(target=hold, daemon=True).start()
taken.wait()
PARENT, settings.factor = os.getpid(), 3

@kernel
def total(values):
    return values.sum()

class Sum(Accumulator):
    hits = Input("CalorimeterHit", "Hits")

    def collect(self, batch):
        in_worker = os.getpid() != PARENT
        if in_worker and not tempfile._once_lock.acquire(blocking=False):
            raise RuntimeError("this would wait for ever")
        return {"sum": settings.factor * total(batch.collection(self.hits)["energy"]), "in workers": int(in_worker)}

print(Pipeline().add(Sum).run(["a.root", "b.root"], jobs=2).processors["Sum"].total)
"""


def test_workers_get_a_notebooks_code_and_values_but_not_the_locks_of_its_threads(write, toy):
    toy("a.root", 4), toy("b.root", 3), write("settings.py", "factor = 1")
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], capture_output=True, text=True)
    assert done.stdout == "{'sum': 42.0, 'in workers': 1}\n", done.stderr


class Tally(Processor):
    count = 0

    def process(self, batch):
        self.count += len(batch)

    def end(self):
        return {"count": self.count}


def test_a_serial_plugin_sees_no_event_past_a_later_stop(toy):
    class Halt(Processor):
        def process_event(self, event):
            if event.number == 2:
                raise StopRun

    class Hidden(Processor):
        def process_event(self, event):
            raise vars(errors)["StopRun"]

    assert Pipeline().add(Tally).add(Halt).run(toy(), jobs=2).report.results == {"Tally": {"count": 3}}
    with pytest.raises(MakairaError, match="Tally has already seen later events"):
        Pipeline().add(Tally).add(Hidden).run("in.root")
