"""Events in a stream without a trigger, found as the SDHCAL collaboration's Trivent does: as peaks in time."""

from typing import NamedTuple

import numpy as np

from pipeline.base.kernels import kernel
from pipeline.events.offsets import owners
from pipeline.io.flat.layout import TableLayout


class Bursts(NamedTuple):
    """Every row belongs to the nearest peak of its readout cycle. A cycle without a peak is one event."""

    order: np.ndarray  # of the rows, by cycle and time
    offsets: np.ndarray  # by event, into that order
    cycles: np.ndarray  # by event
    peaks: np.ndarray  # by event: its time, or NaN


@kernel
def _crowds(times: np.ndarray, reach: float) -> np.ndarray:
    """For each of the rising times, how many lie nearer to it than `reach`."""
    counts, first, last = np.empty(len(times), np.int64), 0, 0
    for row in range(len(times)):
        while times[row] - times[first] >= reach:
            first += 1
        while last < len(times) and times[last] - times[row] < reach:
            last += 1
        counts[row] = last - first
    return counts


@kernel
def _peaks(times: np.ndarray, window: float, min_rows: int, peaks: np.ndarray) -> int:
    """A peak has no higher one within the window after it, nor a peak within that before it."""
    counts, found = _crowds(times, window / 2), 0
    for row in range(len(times)):
        if counts[row] < min_rows:
            continue
        if found == 0 or times[row] - times[peaks[found - 1]] > window:
            peaks[found], found = row, found + 1
        elif counts[row] > counts[peaks[found - 1]]:
            peaks[found - 1] = row
    return found


@kernel
def _cut(times: np.ndarray, cycles: np.ndarray, window: float, min_rows: int, bursts: Bursts) -> int:
    events, rows = 0, np.empty(len(times), np.int64)
    for cycle in range(len(cycles) - 1):
        own, start = times[cycles[cycle] : cycles[cycle + 1]], 0
        found = _peaks(own, window, min_rows, rows)
        for peak in range(max(found, 1)):
            while peak > 0 and 2 * own[start] <= own[rows[peak - 1]] + own[rows[peak]]:
                start += 1
            bursts.offsets[events], bursts.cycles[events] = cycles[cycle] + start, cycle
            bursts.peaks[events] = own[rows[peak]] if found else np.nan
            events += 1
    bursts.offsets[events] = len(times)
    return events


def find_bursts(times: np.ndarray, cycles: np.ndarray, layout: TableLayout) -> Bursts:
    """`cycles` cuts the times into readout cycles, in each of which the clock may start anew."""
    order, room = np.lexsort((times, owners(cycles))), len(times) + len(cycles)
    bursts = Bursts(order, np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
    events = _cut(times[order].astype(float), cycles, layout.window, layout.min_rows, bursts)
    return Bursts(
        order, bursts.offsets[: events + 1].copy(), bursts.cycles[:events].copy(), bursts.peaks[:events].copy()
    )
