"""What a network is to predict, and how well it does."""

from typing import NamedTuple

import numpy as np

from pipeline import Batch
from pipeline.events.offsets import filtered
from pipeline.events.random import absorb
from processors.common.particles import available_energy
from processors.common.statistics import mean_rms_90
from processors.flow.clusters import Members
from processors.testbeam.neural.settings import Linearisation

type Figures = dict[str, float]
BIN_EVENTS = 200  # the fewest that a bin of energy needs
SQUEEZED = 4.0, 1.25  # a regression pulls in the energies within these factors of its lowest and highest


class Examples(NamedTuple):
    """The truth of each shower."""

    energy: np.ndarray
    species: np.ndarray  # its place in the model's list
    early: np.ndarray  # whether it starts in the first layers; only those set the energy scale, since others leak
    lot: np.ndarray  # between 0 and 1

    def balance(self) -> np.ndarray:
        """Weights that make the species equally frequent at each energy, so that none is guessed from that."""
        bins = int(np.clip(len(self.energy) // (10 * BIN_EVENTS), 1, 12))
        place = np.digitize(self.energy, np.quantile(self.energy, np.arange(1, bins) / bins))
        counts = np.zeros((bins, self.species.max() + 1))
        np.add.at(counts, (place, self.species), 1)
        return counts.mean(axis=1)[place] / counts[place, self.species]


def read_examples(
    batch: Batch, name: str, species: list[int], hits: Members, early: float
) -> tuple[np.ndarray, Examples]:
    """The events that have hits and start with a particle of these species, and their truth."""
    particles = batch.collection(name)
    events = np.flatnonzero((particles.counts > 0) & (np.diff(hits.offsets) > 0))
    first = particles.take(particles.offsets[events], filtered(np.arange(len(batch) + 1), events))
    mass, matches = first.finite("mass"), first["PDG"][:, None] == species
    energy = available_energy(first["PDG"], np.linalg.norm([mass, *first.xyz("momentum")], axis=0), mass)
    keys = batch.event_numbers[events].astype(np.uint64)
    for axis in first.xyz("vertex"):
        absorb(keys, np.arange(len(keys) + 1), axis.view(np.uint64))
    columns = energy, matches.argmax(axis=1), first.finite("endpoint.z") <= early, keys / 2.0**64
    used = matches.any(axis=1) & (energy > 0)
    return events[used], Examples(*(column[used] for column in columns))


def relative_sigma(energy: np.ndarray) -> np.ndarray:
    """A typical resolution, which only weighs the showers."""
    return np.hypot(0.42 / np.sqrt(energy), 0.05)


def linearise(raw: np.ndarray, true: np.ndarray) -> Linearisation:
    """A regression is right on average for a given shower. This makes it right for a given true energy."""
    inner = np.flatnonzero((true > true.min(initial=1e9) * SQUEEZED[0]) & (true < true.max(initial=0) / SQUEEZED[1]))
    if (count := min(len(inner) // BIN_EVENTS, 12)) < 2:
        return Linearisation()
    bins = np.array_split(inner[np.argsort(true[inner], kind="stable")], count)
    centres = np.array([np.log(true[rows]).mean() for rows in bins])
    means, spreads = np.array([mean_rms_90(raw[rows] / true[rows]) for rows in bins]).T
    degree = min(count // 3, 3, len(np.unique(centres.round(1))) - 1)
    curve = np.polynomial.polynomial.polyfit(centres, np.log(means), degree, w=1 / spreads.clip(1e-6))
    places = np.unique(np.linspace(centres[0], centres[-1], 12).round(2))
    ratios = np.exp(np.polynomial.polynomial.polyval(places, curve))
    if (np.diff(energies := np.exp(places) * ratios) <= 0).any():  # it has not learnt the energy at all
        return Linearisation()
    return Linearisation(energies=energies.round(4).tolist(), factors=(1 / ratios).round(5).tolist())


def electron_scale(pads: np.ndarray, true: np.ndarray) -> Linearisation | None:
    """A curve through the mean number of pads at each energy, turned round. None if the electrons are too few."""
    if len(true) < BIN_EVENTS or len(np.unique(np.log(true).round(1))) < 3:
        return None
    energies = np.geomspace(true.min() / 2, 2 * true.max(), 16)
    means = np.exp(np.polyval(np.polyfit(np.log(true), np.log(pads), 2), np.log(energies)))
    if (np.diff(means.round(2)) <= 0).any():
        return None
    return Linearisation(energies=means.round(2).tolist(), factors=(energies / means).round(5).tolist())


def energy_figures(energy: np.ndarray, true: np.ndarray) -> Figures:
    mean, rms = mean_rms_90(energy / true)
    return {"Mean90 of E / true": round(mean, 4), "RMS90 of E / true": round(rms, 4)}


def species_figures(probabilities: np.ndarray, species: np.ndarray) -> Figures:
    shares = [np.mean(probabilities[species == place].argmax(axis=1) == place) for place in np.unique(species)]
    return {"mean share of a species named rightly": round(float(np.mean(shares)), 4)}
