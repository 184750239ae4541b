"""From Geant4 steps in an RPC's gas gap to avalanches. The rules are those of MarlinReco's SimDigital."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import kernel
from pipeline.events.random import gamma, uniform

# A step's columns: its place in the frame of its cell (two pad axes and the normal), and the rest.
U, V, W, LENGTH, TIME, CHARGE = range(6)


class Steps(NamedTuple):
    offsets: np.ndarray  # per simulated hit, into `rows`
    rows: np.ndarray
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    length: np.ndarray
    time: np.ndarray
    pdg: np.ndarray


class Cells(NamedTuple):
    """The simulated hits."""

    offsets: np.ndarray  # per event
    position: np.ndarray
    frames: np.ndarray
    frame: np.ndarray


class Response(NamedTuple):
    link_steps: bool
    centred: float
    min_length: float
    max_off_plane: float
    efficiency: float
    polya_shape: float
    polya_scale: float
    gap: float
    angle_power: float
    min_separation: float


@kernel
def _local_steps(steps: Steps, cells: Cells, hit: int, reach: float, local: np.ndarray) -> int:
    """Fill `local`, and return -1 or the row of a step that lies farther than `reach` from its cell."""
    frame = cells.frame[hit]
    for place in range(steps.offsets[hit + 1] - steps.offsets[hit]):
        row = steps.rows[steps.offsets[hit] + place]
        # In double precision: the cut on W is only two float32 steps wide.
        dx = np.float64(steps.x[row]) - cells.position[hit, 0]
        dy = np.float64(steps.y[row]) - cells.position[hit, 1]
        dz = np.float64(steps.z[row]) - cells.position[hit, 2]
        if not dx * dx + dy * dy + dz * dz <= reach * reach:
            return int(row)
        for axis in range(3):
            along = cells.frames[frame, axis, 0] * dx + cells.frames[frame, axis, 1] * dy
            local[place, axis] = along + cells.frames[frame, axis, 2] * dz
        local[place, LENGTH], local[place, TIME] = steps.length[row], steps.time[row]
        local[place, CHARGE] = steps.pdg[row]  # held here until the charge is drawn
    return -1


@kernel
def _copy_step(source: np.ndarray, row: int, target: np.ndarray, place: int) -> None:
    for column in range(CHARGE + 1):
        target[place, column] = source[row, column]


@kernel
def _link(local: np.ndarray, count: int, centred: float) -> int:
    """Join each run of steps of one particle's crossing into one step, and return how many are left."""
    kept, first = 0, 0
    while first < count:
        last = first
        while (
            last + 1 < count
            and min(abs(local[last, W]), abs(local[last + 1, W])) >= centred
            and local[last + 1, CHARGE] == local[last, CHARGE]
            and local[last + 1, TIME] >= local[last, TIME]
        ):
            last += 1
        total = u = v = w = span = 0.0
        for step in range(first, last + 1):
            length = local[step, LENGTH]
            total += length
            u, v, w = u + length * local[step, U], v + length * local[step, V], w + length * local[step, W]
        for axis in range(3):
            span += (local[last, axis] - local[first, axis]) ** 2
        length = math.sqrt(span) + 0.5 * (local[first, LENGTH] + local[last, LENGTH])
        _copy_step(local, first, local, kept)
        if last > first and total > 0.0:
            local[kept, U], local[kept, V], local[kept, W] = u / total, v / total, w / total
            local[kept, LENGTH] = length
        kept, first = kept + 1, last + 1
    return kept


@kernel
def _full_crossings(local: np.ndarray, count: int, response: Response) -> int:
    """Keep the steps that cross the whole gap or, if none does, the first that is long enough."""
    kept, fallback = 0, -1
    for step in range(count):
        if local[step, LENGTH] >= response.min_length:
            if abs(local[step, W]) <= response.max_off_plane:
                _copy_step(local, step, local, kept)
                kept += 1
            elif fallback < 0:
                fallback = step
    if kept == 0 and fallback >= 0:
        _copy_step(local, fallback, local, 0)
        return 1
    return kept


@kernel
def _draw_charges(local: np.ndarray, count: int, response: Response, stream: np.ndarray) -> None:
    for step in range(count):
        local[step, CHARGE] = 0.0
        if uniform(stream) < response.efficiency:
            local[step, CHARGE] = response.polya_scale * gamma(stream, response.polya_shape)
            if local[step, LENGTH] > response.gap:
                local[step, CHARGE] *= (local[step, LENGTH] / response.gap) ** response.angle_power


@kernel
def _keep_separate(local: np.ndarray, count: int, separation: float, found: np.ndarray, size: int) -> int:
    """Append avalanches from the largest down; each one screens the smaller ones around it."""
    while True:
        largest = 0
        for step in range(count):
            if local[step, CHARGE] > local[largest, CHARGE]:
                largest = step
        if count == 0 or local[largest, CHARGE] == 0.0:
            return size
        _copy_step(local, largest, found, size)
        for step in range(count):
            if (local[step, U] - found[size, U]) ** 2 + (local[step, V] - found[size, V]) ** 2 <= separation**2:
                local[step, CHARGE] = 0.0
        size += 1


@kernel
def find_avalanches(
    steps: Steps, cells: Cells, response: Response, reach: float, keys: np.ndarray, local: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, int]:
    """Fill `found` with avalanches and return their offsets per simulated hit. `local` holds one hit's steps.

    It stops at a step beyond `reach` of its cell, and returns that one's row too, or else -1.
    """
    offsets = np.empty(len(steps.offsets), np.int64)
    offsets[0] = 0
    for event in range(len(keys)):
        stream = keys[event : event + 1]
        for hit in range(cells.offsets[event], cells.offsets[event + 1]):
            count = steps.offsets[hit + 1] - steps.offsets[hit]
            stray = _local_steps(steps, cells, hit, reach, local)
            if stray >= 0:
                return offsets, stray
            if response.link_steps and count > 1:
                count = _link(local, count, response.centred)
            count = _full_crossings(local, count, response)
            _draw_charges(local, count, response, stream)
            offsets[hit + 1] = _keep_separate(local, count, response.min_separation, found, offsets[hit])
    return offsets, -1
