"""Where tasks run. Records come back as the tasks end."""

import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Protocol

from pipeline.production.folder import Record
from pipeline.production.runner import Orders
from pipeline.production.supervisor import retire_runners, see_through
from pipeline.production.tasks import Task


class Place(Protocol):
    def run(self, orders: Orders, tasks: Sequence[Task]) -> Generator[Record]:
        """Closing the generator stops the tasks that are under way."""


@dataclass(frozen=True)
class Local:
    jobs: int = 1

    def run(self, orders: Orders, tasks: Sequence[Task]) -> Generator[Record]:
        orders = replace(orders, jobs=max(self.jobs // len(tasks), 1))
        ending, threads = threading.Event(), ThreadPoolExecutor(self.jobs)
        try:
            for future in as_completed(threads.submit(see_through, orders, task, ending.is_set) for task in tasks):
                yield future.result()
        finally:
            ending.set()
            threads.shutdown(cancel_futures=True)
            retire_runners()
