"""The digitiser of calorimeters that measure deposited energy."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, Parameter, Port, SteeringError, kernel
from pipeline.events.offsets import filtered
from pipeline.random import normal
from processors.detector.description import CalorimeterName, DetectorProcessor, Part
from processors.digitization import simulated
from processors.digitization.gaps import gap_hits


class _Readout(NamedTuple):
    opens: float
    closes: float
    pair_energy: float


@kernel
def _measure(
    event_offsets: np.ndarray,
    hit_offsets: np.ndarray,
    rows: np.ndarray,
    energies: np.ndarray,
    times: np.ndarray,
    readout: _Readout,
    keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each hit's deposit within the time window, smeared, and the time of its first contribution."""
    deposits, starts = np.empty(len(hit_offsets) - 1, np.float32), np.empty(len(hit_offsets) - 1, np.float32)
    for event in range(len(keys)):
        stream = keys[event : event + 1]
        for hit in range(event_offsets[event], event_offsets[event + 1]):
            deposit, start = 0.0, readout.closes
            for place in range(hit_offsets[hit], hit_offsets[hit + 1]):
                if readout.opens < times[rows[place]] < readout.closes:
                    deposit, start = deposit + energies[rows[place]], min(start, times[rows[place]])
            if readout.pair_energy > 0.0:
                # Poisson in the number of pairs, of which a hit above any threshold has thousands.
                deposit += math.sqrt(max(deposit, 0.0) * readout.pair_energy) * normal(stream)
            deposits[hit], starts[hit] = deposit, start
    return deposits, starts


class AnalogueDigitizer(DetectorProcessor):
    """Sums a calorimeter's deposits into hits in GeV, with the scales of the detector file, and fills ECAL gaps.

    The defaults are ILD's for its silicon ECAL. Each hit links to its simulated hit, a gap hit to a neighbour's.
    """

    calorimeter: CalorimeterName = Parameter("ecal", "Which of the detector's calorimeters.")
    threshold: float = Parameter(7.625e-5, "Smallest deposit that makes a hit.", unit="GeV", ge=0)
    saturation: float | None = Parameter(0.38125, "Largest deposit that is measured.", unit="GeV", gt=0)
    time_window: tuple[float, float] | None = Parameter((-10, 100), "Only deposits within it count.", unit="ns")
    pair_energy: float = Parameter(3.6e-9, "Deposit per charge pair, for its fluctuation; 0 is none.", unit="GeV", ge=0)

    def inputs(self) -> list[Port]:
        return simulated.input_ports(self.geometry.calorimeter(self.calorimeter).parts)

    def outputs(self) -> list[Port]:
        parts = self.geometry.calorimeter(self.calorimeter).parts
        return simulated.output_ports([name for part in parts for name in (part.hits, part.gap_hits) if name])

    def init(self) -> None:
        self._readout = _Readout(*(self.time_window or (-np.inf, np.inf)), self.pair_energy)
        self._record = simulated.settings_record(self)
        if self._readout.opens >= self._readout.closes:
            raise SteeringError("time_window must open before it closes")

    def process(self, batch: Batch) -> dict[str, Collection]:
        made: dict[str, Collection] = {}
        calorimeter = self.geometry.calorimeter(self.calorimeter)
        keys = batch.random_keys(*(part.sim_hits for part in calorimeter.parts))
        for part in calorimeter.parts:
            made |= self._digitize(batch, part, keys)
            made[part.hits] = made[part.hits].replace({}, self._record)
        return made

    def _digitize(self, batch: Batch, part: Part, keys: np.ndarray) -> dict[str, Collection]:
        hits = batch.collection(part.sim_hits)
        contributions = batch.collection(simulated.contributions_name(part))
        deposits, times = _measure(
            hits.offsets,
            hits["contributions.offsets"],
            simulated.contribution_rows(batch, part),
            contributions.finite("energy"),
            contributions.finite("time"),
            self._readout,
            keys,
        )
        kept = np.flatnonzero(deposits > self.threshold)
        cell_ids = hits["cellID"][kept]
        layers = part.bit_field(hits, "layer").decode(cell_ids)
        first_layers, scales = np.array(sorted(part.scale.items())).T
        scale = scales[np.searchsorted(first_layers[1:], np.arange(layers.max(initial=0) + 1), "right")]
        columns = {
            "cellID": cell_ids,
            "energy": np.minimum(deposits[kept], self.saturation or np.inf) * scale[layers],
            "time": times[kept],
            "type": simulated.hit_type(self.calorimeter, part, layers),
        } | {f"position.{axis}": values[kept] for axis, values in zip("xyz", hits.xyz("position"), strict=True)}
        made = simulated.hits_and_links(batch, part, part.hits, filtered(hits.offsets, kept), columns, kept)
        if part.gap_hits:
            offsets, columns, beside = gap_hits(
                made[part.hits], part, self.geometry.calorimeter(self.calorimeter).cell_size
            )
            made |= simulated.hits_and_links(batch, part, part.gap_hits, offsets, columns, kept[beside])
        return made
