"""The digitiser of calorimeters that measure deposited energy."""

import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat

from pipeline import Batch, Collection, Parameter, SteeringError, kernel
from pipeline.events.offsets import filtered
from pipeline.events.random import normal
from processors.detector.description import CalorimeterName, Part
from processors.detector.hits import MM_PER_NS
from processors.digitization import simulated
from processors.digitization.gaps import gap_hits
from processors.digitization.sipm import fired_pixels, light_behind
from processors.digitization.timing import smear
from processors.digitization.window import SLOT, SLOTS, Losses, check_window


class _Readout(NamedTuple):
    opens: float
    closes: float
    pair_energy: float
    threshold: float
    pixels: int  # 0 without a SiPM
    light_yield: float  # photoelectrons per GeV


@kernel
def _read_out(stream: np.ndarray, deposit: float, readout: _Readout) -> float:
    if readout.pixels:
        fired = fired_pixels(stream, max(deposit, 0.0) * readout.light_yield, readout.pixels)
        return light_behind(fired, readout.pixels) / readout.light_yield
    if readout.pair_energy > 0.0:
        # Poisson in the number of pairs, of which a hit above any threshold has thousands.
        return deposit + math.sqrt(max(deposit, 0.0) * readout.pair_energy) * normal(stream)
    return deposit


class _Deposits(NamedTuple):
    event_offsets: np.ndarray
    hit_offsets: np.ndarray
    flights: np.ndarray  # for each hit, the time from which its window counts
    scales: np.ndarray
    rows: np.ndarray  # of its contributions, which have:
    energies: np.ndarray
    times: np.ndarray


@kernel
def _measure(given: _Deposits, readout: _Readout, keys: np.ndarray, losses: Losses) -> tuple[np.ndarray, np.ndarray]:
    """Each hit's deposit within the time window, smeared, and the time of its first contribution.

    What the window cuts is added to `losses`.
    """
    event_offsets, hit_offsets, flights, scales, rows, energies, times = given
    deposits, starts = np.empty(len(scales), np.float32), np.empty(len(scales), np.float32)
    for event in range(len(keys)):
        stream = keys[event : event + 1]
        for hit in range(event_offsets[event], event_offsets[event + 1]):
            deposit, lost, start = 0.0, 0.0, readout.closes + flights[hit]
            for place in range(hit_offsets[hit], hit_offsets[hit + 1]):
                if readout.opens < times[rows[place]] - flights[hit] < readout.closes:
                    deposit, start = deposit + energies[rows[place]], min(start, times[rows[place]])
                else:
                    lost += energies[rows[place]]
                    slot = int(min(abs(times[rows[place]]), 1e15) / SLOT) % SLOTS
                    losses.slots[event, slot] += energies[rows[place]] * scales[hit]
            losses.total[event] += (deposit + lost) * scales[hit]
            losses.hits[event] += deposit <= readout.threshold < deposit + lost
            deposits[hit], starts[hit] = _read_out(stream, deposit, readout), start
    return deposits, starts


class AnalogueDigitizer(simulated.CalorimeterDigitizer):
    """Sums a calorimeter's deposits into hits in GeV, with the scales of the detector file, and fills ECAL gaps.

    The defaults are ILD's for its silicon ECAL. With `pixels` it counts a scintillator's photoelectrons, and undoes the
    SiPM's saturation. Each hit links to its simulated hit, a gap hit to a neighbour's.
    """

    calorimeter: CalorimeterName = Parameter("ecal", "This calorimeter of the detector is digitised.")
    threshold: float = Parameter(7.625e-5, "A cell needs a larger deposit than this to make a hit.", unit="GeV", ge=0)
    part_thresholds: dict[Literal["barrel", "endcap", "ring"], NonNegativeFloat] | None = Parameter(
        None, "These parts have thresholds of their own, as in {endcap: 1e-4}.", unit="GeV"
    )
    saturation: float | None = Parameter(
        0.38125, "A larger deposit is measured as this; null is no limit.", unit="GeV", gt=0
    )
    time_window: tuple[float, float] | None = Parameter(
        (-10, 100), "Only deposits between these two times count; null takes all.", unit="ns"
    )
    after_flight: bool = Parameter(False, "The time window counts from when light from the IP reaches the cell.")
    max_lost_share: float = Parameter(
        0.5,
        "It is an error if the time window cuts a burst with more than this share of an event's energy.",
        gt=0,
        le=1,
    )
    pair_energy: float = Parameter(
        3.6e-9, "The deposit for each charge pair sets the signal's fluctuation; 0 is none.", unit="GeV", ge=0
    )
    pixels: int | None = Parameter(
        None, "A SiPM of this many pixels reads each cell, in place of charge pairs; null is none.", ge=100, le=10**7
    )
    photoelectrons: float = Parameter(
        15.0, "A minimum-ionising particle gives the SiPM this many photoelectrons.", gt=0
    )
    time_resolution: float | None = Parameter(
        None, "Each hit's time is smeared by a Gaussian of this width.", unit="ns", ge=0, constant="time_resolution"
    )

    def init(self) -> None:
        self.require_levels(False)
        window = self.time_window or (-np.inf, np.inf)
        self._readout = _Readout(*window, self.pair_energy, self.threshold, self.pixels or 0, 0.0)
        if not self.pixels and self.photoelectrons != type(self.settings).model_fields["photoelectrons"].default:
            raise SteeringError("photoelectrons has no effect without `pixels`")
        if self._readout.opens >= self._readout.closes:
            raise SteeringError("time_window must open before it closes")

    def process(self, batch: Batch) -> dict[str, Collection]:
        made: dict[str, Collection] = {}
        self.check_description(batch)
        keys = batch.random_keys(*(name for part in self.parts for name in part.sim_names))
        losses = Losses.none(len(batch))
        for part in self.parts:
            made |= self._digitize(batch, part, keys, losses)
            made[part.hits] = made[part.hits].replace({}, self.record)
        window = f"time_window of {self._readout.opens:g} to {self._readout.closes:g} ns"
        check_window(
            losses, self.max_lost_share, window, self.geometry.calorimeter(self.calorimeter) is self.geometry.front
        )
        return made

    def _columns(self, batch: Batch, part: Part, name: str, keys: np.ndarray, losses: Losses) -> dict[str, np.ndarray]:
        """For each simulated hit; one below the threshold has no energy."""
        hits, (steps, rows) = batch.collection(name), simulated.contributions_of(batch, name)
        layers, (x, y, z) = part.decode(hits, "layer"), hits.xyz("position")
        first_layers, factors = np.array(sorted(part.scale.items())).T
        scales = factors[np.searchsorted(first_layers[1:], layers, "right")]
        flights = np.sqrt(x * x + y * y + z * z) / MM_PER_NS if self.after_flight else np.zeros(len(hits), np.float32)
        contributions = rows, steps.finite("energy"), steps.finite("time")
        given = _Deposits(hits.offsets, hits["contributions.offsets"], flights, scales, *contributions)
        mip = part.mip_deposit or self.geometry.calorimeter(self.calorimeter).mip_deposit
        threshold = (self.part_thresholds or {}).get(part.layout, self.threshold)
        readout = self._readout._replace(threshold=threshold, light_yield=self.photoelectrons / mip)
        deposits, times = _measure(given, readout, keys, losses)
        return {
            "cellID": hits["cellID"],
            "energy": np.minimum(deposits, self.saturation or np.inf) * scales * (deposits > threshold),
            "time": times,
            "type": simulated.hit_type(self.calorimeter, part, layers),
        } | {"position.x": x, "position.y": y, "position.z": z}

    def _digitize(self, batch: Batch, part: Part, keys: np.ndarray, losses: Losses) -> dict[str, Collection]:
        pool = batch.pool(*part.sim_names)
        each = [self._columns(batch, part, name, keys, losses) for name in part.sim_names]
        every = {path: pool.interleave([own[path] for own in each]) for path in each[0]}
        kept = np.flatnonzero(every["energy"])
        offsets, columns = filtered(pool.offsets, kept), {path: values[kept] for path, values in every.items()}
        smear(columns["time"], offsets, self.time_resolution, keys)
        made = simulated.hits_and_links(batch, part, part.hits, offsets, columns, kept)
        if part.gap_hits:
            offsets, columns, beside = gap_hits(
                made[part.hits], part, self.geometry.calorimeter(self.calorimeter).cell_size
            )
            made |= simulated.hits_and_links(batch, part, part.gap_hits, offsets, columns, kept[beside])
        return made
