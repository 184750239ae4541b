"""Reading the steps in a gaseous calorimeter, and finding their avalanches."""

import numpy as np

from pipeline import Batch, Collection, EventError
from processors.detector.description import Part
from processors.digitization.avalanches import CHARGE, Cells, Response, Steps, find_avalanches
from processors.digitization.simulated import NO_DETAILS, contributions_of

_BY_CHANCE = 2  # this many steps of an event may have no length, though no others have one
_REACH = 3.0  # cell sizes from its cell's centre, beyond which a step is damaged
_MAX_LENGTH = 100_000.0  # mm


def _bad_step(steps: Collection, row: int, problem: str) -> EventError:
    event = steps.events[row]
    return EventError(event, f"step {row - steps.offsets[event]} of {steps.name} {problem}")


def check_steps(batch: Batch, parts: list[Part]) -> None:
    """Steps without positions or lengths would silently give no hits."""
    every = [contributions_of(batch, part.sim_hits)[0] for part in parts]
    for steps in every:
        x, y, z = steps.xyz("stepPosition")
        if (unplaced := (x == 0) & (y == 0) & (z == 0)).any():
            problem = f"the steps in {steps.name} have no positions; {NO_DETAILS}"
            raise EventError(steps.events[unplaced.argmax()], problem)
    measured = sum(np.diff(np.searchsorted(np.flatnonzero(steps["stepLength"]), steps.offsets)) for steps in every)
    counts = np.array([steps.counts for steps in every])
    if (unmeasured := (measured == 0) & (counts.sum(axis=0) > _BY_CHANCE)).any():
        event = int(unmeasured.argmax())
        problem = f"the steps in {every[counts[:, event].argmax()].name} have no lengths; {NO_DETAILS}"
        raise EventError(event, f"{problem}, with EDM4hep 0.99.3 or later and a DD4hep after June 2025")


def read_cells(part: Part, hits: Collection) -> Cells:
    return Cells(hits.offsets, np.column_stack(hits.xyz("position")), *part.frames(hits))


def avalanches_in(
    batch: Batch, part: Part, cells: Cells, response: Response, keys: np.ndarray, cell_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of each simulated hit's avalanches, and the table that holds them."""
    contributions, rows = contributions_of(batch, part.sim_hits)
    x, y, z = (contributions[f"stepPosition.{axis}"] for axis in "xyz")
    steps = Steps(
        batch.collection(part.sim_hits)["contributions.offsets"],
        rows,
        x,
        y,
        z,
        contributions.finite("stepLength"),
        contributions.finite("time"),
        contributions["PDG"],
    )
    if (wrong := (steps.length < 0) | (steps.length > _MAX_LENGTH)).any():
        raise _bad_step(contributions, int(wrong.argmax()), f"is {steps.length[wrong.argmax()]:g} mm long")
    avalanches = np.empty((len(steps.rows), CHARGE + 1))
    scratch = np.empty((np.diff(steps.offsets).max(initial=0), CHARGE + 1))
    offsets, stray = find_avalanches(steps, cells, response, _REACH * cell_size, keys, scratch, avalanches)
    if stray >= 0:
        raise _bad_step(
            contributions, stray, f"lies at ({x[stray]:g}, {y[stray]:g}, {z[stray]:g}) mm, outside its cell"
        )
    return offsets, avalanches[: offsets[-1]]
