"""Laying a second event over each event, at a chosen distance."""

from contextlib import closing
from pathlib import Path

import numpy as np

from pipeline import Batch, Collection, DataFile, InputError, Output, Parameter, Port, SteeringError
from pipeline.io.inputs import open_input
from processors.detector.hits import HitProcessor
from processors.tracking import helix
from processors.tracking.states import at_face
from processors.truth.mixing import PARTICLES, TRUTH_TYPES, Mixture
from processors.truth.symmetry import Moves, all_moves


class Overlay(HitProcessor):
    """Adds to each digitised event one from a file whose first particle meets the calorimeter at a given distance.

    The second event is only turned and mirrored as the detector's symmetry allows, so its showers stay exact. Hits in
    one cell merge: energies add, and the higher of two threshold levels stays. Both events need MCParticles, Tracks,
    TrackMCLinks and HitMCLinks; the mixture takes over these names and those of the hits.
    """

    file: Path = DataFile(
        "data", help="The added events are drawn from this digitised file, which is held in memory.", constant="overlay"
    )
    prefix: str = Parameter(
        "Single", "This is put before the names of the first event's own collections.", min_length=1
    )
    distance: float = Parameter(
        100.0, "The two events' first particles should be this far apart at the face.", unit="mm", ge=0
    )
    tolerance: float = Parameter(
        20.0, "Any event this near the distance may be drawn, or else the nearest.", unit="mm", ge=0
    )
    energy: tuple[float, float] = Parameter(
        (0, 1e9), "The added event's first particle has an energy in this range.", unit="GeV"
    )
    thin: bool = Parameter(False, "Keep a random share of one event's primaries, and the other share of the other's.")
    distances: str = Output("float", "OverlayDistance", "This gets the distance that each event was given.")

    @property
    def _mixed(self) -> list[Port]:
        return super().inputs() + [Port(name, kind) for name, kind in TRUTH_TYPES.items()]

    def renames(self) -> dict[str, str]:
        return {port.name: self.prefix + port.name for port in self._mixed}

    def inputs(self) -> list[Port]:
        return [Port(self.prefix + port.name, port.type) for port in self._mixed]

    def outputs(self) -> list[Port]:
        return super().outputs() + self._mixed

    def init(self) -> None:
        with closing(open_input(self.file)) as file:
            self.check_input(file.origin)
            if missing := [port.name for port in self._mixed if port.name not in file.origin.types]:
                raise SteeringError(f"{self.file} lacks {', '.join(missing)}; make it with ild-label")
            stored = file.read(0, file.entries)
            self._stock = Batch.of({port.name: stored.stored(port.name).loaded() for port in self._mixed})
        points, energies = self._impacts(self._stock.collection(PARTICLES))
        self._usable = np.flatnonzero((energies >= self.energy[0]) & (energies <= self.energy[1]))
        if not len(self._usable):
            raise SteeringError(f"no event of {self.file} has a first particle of {list(self.energy)} GeV")
        self._moves = all_moves(self.geometry.front.sides)
        event, move = np.divmod(np.arange(len(self._usable) * len(self._moves.angle)), len(self._moves.angle))
        x, y, z = points[self._usable][event].T
        self._points = self._moves.of_vectors(x, y, z, move)

    def _impacts(self, particles: Collection) -> tuple[np.ndarray, np.ndarray]:
        """Where each event's first particle is headed on the calorimeter's face, and its energy."""
        if not particles.counts.all():
            raise InputError(f"an event has no {PARTICLES}, and so no direction to overlay on")
        first = particles.take(particles.offsets[:-1], np.arange(len(particles.offsets)))
        vertex, momentum = (np.column_stack(first.xyz(member)) for member in ("vertex", "momentum"))
        charge = np.where(np.abs(first["charge"]) >= 1, first["charge"], 1e-4)  # a quark's jet goes straight
        path = helix.from_momentum(vertex, momentum, charge, self.geometry.field or 1e-4)
        return at_face(path, self.geometry)[:, :3], np.hypot(np.linalg.norm(momentum, axis=1), first["mass"])

    def _draw(self, point: np.ndarray, generator: np.random.Generator) -> tuple[int, float]:
        distances = np.linalg.norm(self._points - point, axis=1)
        misses = np.where(distances > 0.01, np.abs(distances - self.distance), np.inf)  # never an event on itself
        chosen = generator.choice(np.flatnonzero(misses <= max(self.tolerance, misses.min())))
        return int(chosen), distances[chosen]

    def _chances(self, counts: list[np.ndarray], generators: list[np.random.Generator]) -> np.ndarray:
        """Whether each particle of the mixture stays, should it be a primary."""
        stays = [np.ones(0, bool)]
        for generator, own, added in zip(generators, *counts, strict=True):
            share = generator.random()
            stays += [generator.random(own) < share, generator.random(added) >= share]
        return np.concatenate(stays) | (not self.thin)

    def process(self, batch: Batch) -> dict[str, Collection]:
        own = batch.collection(self.prefix + PARTICLES)
        generators = [
            np.random.default_rng(key) for key in batch.random_keys(*(self.prefix + s.name for s in self.sources))
        ]
        drawn = np.array([*map(self._draw, self._impacts(own)[0], generators, strict=True)]).reshape(-1, 2)
        event, move = np.divmod(drawn[:, 0].astype(int), len(self._moves.angle))
        added = self._stock.take(self._usable[event])
        stays = self._chances([own.counts, added.collection(PARTICLES).counts], generators)
        mixture = Mixture(batch, added, Moves(*(values[move] for values in self._moves)), stays, self.prefix)
        distances = Collection.of("float", np.arange(len(batch) + 1), {"value": drawn[:, 1]})
        return (
            mixture.tracks()
            | mixture.hits(self.sources, self.geometry)
            | {
                PARTICLES: mixture.particles,
                self.distances: distances,
            }
        )
