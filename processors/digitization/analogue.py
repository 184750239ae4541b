"""The digitiser of calorimeters that measure deposited energy."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, Parameter, SteeringError, kernel
from pipeline.events.offsets import filtered
from pipeline.events.random import normal
from processors.detector.description import CalorimeterName, Part
from processors.digitization import simulated
from processors.digitization.gaps import gap_hits
from processors.digitization.window import SLOT, SLOTS, Losses, check_window


class _Readout(NamedTuple):
    opens: float
    closes: float
    pair_energy: float
    threshold: float


@kernel
def _measure(
    event_offsets: np.ndarray,
    hit_offsets: np.ndarray,
    rows: np.ndarray,
    energies: np.ndarray,
    times: np.ndarray,
    readout: _Readout,
    keys: np.ndarray,
    scales: np.ndarray,
    losses: Losses,
) -> tuple[np.ndarray, np.ndarray]:
    """Each hit's deposit within the time window, smeared, and the time of its first contribution.

    What the window cuts is added to `losses`.
    """
    deposits, starts = np.empty(len(hit_offsets) - 1, np.float32), np.empty(len(hit_offsets) - 1, np.float32)
    for event in range(len(keys)):
        stream = keys[event : event + 1]
        for hit in range(event_offsets[event], event_offsets[event + 1]):
            deposit, lost, start = 0.0, 0.0, readout.closes
            for place in range(hit_offsets[hit], hit_offsets[hit + 1]):
                if readout.opens < times[rows[place]] < readout.closes:
                    deposit, start = deposit + energies[rows[place]], min(start, times[rows[place]])
                else:
                    lost += energies[rows[place]]
                    slot = int(min(abs(times[rows[place]]), 1e15) / SLOT) % SLOTS
                    losses.slots[event, slot] += energies[rows[place]] * scales[hit]
            losses.total[event] += (deposit + lost) * scales[hit]
            losses.hits[event] += deposit <= readout.threshold < deposit + lost
            if readout.pair_energy > 0.0:
                # Poisson in the number of pairs, of which a hit above any threshold has thousands.
                deposit += math.sqrt(max(deposit, 0.0) * readout.pair_energy) * normal(stream)
            deposits[hit], starts[hit] = deposit, start
    return deposits, starts


class AnalogueDigitizer(simulated.CalorimeterDigitizer):
    """Sums a calorimeter's deposits into hits in GeV, with the scales of the detector file, and fills ECAL gaps.

    The defaults are ILD's for its silicon ECAL. Each hit links to its simulated hit, a gap hit to a neighbour's.
    """

    calorimeter: CalorimeterName = Parameter("ecal", "This calorimeter of the detector is digitised.")
    threshold: float = Parameter(7.625e-5, "A cell needs a larger deposit than this to make a hit.", unit="GeV", ge=0)
    saturation: float | None = Parameter(
        0.38125, "A larger deposit is measured as this; null is no limit.", unit="GeV", gt=0
    )
    time_window: tuple[float, float] | None = Parameter(
        (-10, 100), "Only deposits between these two times count; null takes all.", unit="ns"
    )
    max_lost_share: float = Parameter(
        0.5,
        "It is an error if the time window cuts a burst with more than this share of an event's energy.",
        gt=0,
        le=1,
    )
    pair_energy: float = Parameter(
        3.6e-9, "The deposit for each charge pair sets the signal's fluctuation; 0 is none.", unit="GeV", ge=0
    )

    def init(self) -> None:
        self.require_levels(False)
        self._readout = _Readout(*(self.time_window or (-np.inf, np.inf)), self.pair_energy, self.threshold)
        if self._readout.opens >= self._readout.closes:
            raise SteeringError("time_window must open before it closes")

    def process(self, batch: Batch) -> dict[str, Collection]:
        made: dict[str, Collection] = {}
        self.check_description(batch)
        keys = batch.random_keys(*(part.sim_hits for part in self.parts))
        losses = Losses.none(len(batch))
        for part in self.parts:
            made |= self._digitize(batch, part, keys, losses)
            made[part.hits] = made[part.hits].replace({}, self.record)
        window = f"time_window of {self._readout.opens:g} to {self._readout.closes:g} ns"
        check_window(
            losses, self.max_lost_share, window, self.geometry.calorimeter(self.calorimeter) is self.geometry.front
        )
        return made

    def _digitize(self, batch: Batch, part: Part, keys: np.ndarray, losses: Losses) -> dict[str, Collection]:
        hits = batch.collection(part.sim_hits)
        contributions = batch.collection(simulated.contributions_name(part))
        layers = part.decode(hits, "layer")
        first_layers, steps = np.array(sorted(part.scale.items())).T
        scales = steps[np.searchsorted(first_layers[1:], layers, "right")]
        deposits, times = _measure(
            hits.offsets,
            hits["contributions.offsets"],
            simulated.contribution_rows(batch, part),
            contributions.finite("energy"),
            contributions.finite("time"),
            self._readout,
            keys,
            scales,
            losses,
        )
        kept = np.flatnonzero(deposits > self.threshold)
        columns = {
            "cellID": hits["cellID"][kept],
            "energy": np.minimum(deposits[kept], self.saturation or np.inf) * scales[kept],
            "time": times[kept],
            "type": simulated.hit_type(self.calorimeter, part, layers[kept]),
        } | {f"position.{axis}": values[kept] for axis, values in zip("xyz", hits.xyz("position"), strict=True)}
        made = simulated.hits_and_links(batch, part, part.hits, filtered(hits.offsets, kept), columns, kept)
        if part.gap_hits:
            offsets, columns, beside = gap_hits(
                made[part.hits], part, self.geometry.calorimeter(self.calorimeter).cell_size
            )
            made |= simulated.hits_and_links(batch, part, part.gap_hits, offsets, columns, kept[beside])
        return made
