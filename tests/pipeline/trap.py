"""The plug-in of the production tests, which can be told to misbehave."""

import errno
import os
import signal
import time
from pathlib import Path

from pipeline import Accumulator, DataFile, Histogram, Input, Output, Parameter, Processor


class Trap(Processor):
    """Does what the file `trap` says, at the end of the job that has event 13: its output is a draft by then."""

    may_spread = True
    folder: str = Parameter()
    table: Path = DataFile("data")
    hits: str = Input("CalorimeterHit", "Hits")
    values: str = Output("double", "Values")
    numbers = Histogram(30, 0, 30, label="event")

    def init(self):
        self._scale, self._seen = float(self.table.read_text()), ()

    def process_event(self, event):
        self.numbers.fill(event.number)
        self._seen += (event.number,)
        if event.number == 13:
            self.spring("early")
        return {self.values: [self._scale * event.number, event.random.random()]}

    def end(self):
        if 13 in self._seen:
            self.spring("late")

    def spring(self, moment):
        trap = Path(self.folder, "trap")
        words = trap.read_text().split() if trap.exists() else []
        if not words or ("early" in words) != (moment == "early"):
            return
        with Path(self.folder, "sprung").open("a") as file:
            print(os.getpid(), file=file)
        if "once" in words:
            trap.unlink()
        while "wait" in words and trap.exists():
            time.sleep(0.05)
        if "hang" in words:
            time.sleep(600)
        if "die" in words:
            os.kill(os.getpid(), signal.SIGKILL)
        if "raise" in words:
            raise ZeroDivisionError("a bug")
        if "hiccup" in words:
            raise OSError(errno.ESTALE, "Stale file handle")


class Seen(Accumulator):
    def process_event(self, event):
        return {"numbers": [event.number]}

    def end(self):
        return {"numbers": self.total["numbers"]}
