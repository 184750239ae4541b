"""The processor that simulates a test beam."""

import os
import tempfile
import weakref
from importlib.util import find_spec
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from pipeline import Batch, Collection, Generator, MakairaError, Output, Parameter, Port, SteeringError
from pipeline.execution.children import start_server
from processors.detector.description import STACK_CHECKSUM, DetectorProcessor
from processors.digitization.simulated import contributions_name
from processors.testbeam.simulation.datasets import data_variables
from processors.testbeam.simulation.hits import simulated_hits
from processors.testbeam.simulation.messages import PRIMARY, STEP, Setup, Shot, Showers

Energy = Annotated[PositiveFloat, Field(le=10_000)]
Angle = Annotated[float, Field(ge=0, le=80)]
GUN_DISTANCE = 1.0  # mm before the face
_ENERGY_RANGE = 1, 60  # GeV


class _Geant4:
    """A Geant4 process of the process that made this object."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.owner, self._log = os.getpid(), tempfile.TemporaryFile("w+")  # noqa: SIM115
        streams = {"stdout": self._log, "stderr": self._log}
        self._process, self._pipe = start_server(
            "processors.testbeam.simulation.geant4", os.environ | data_variables(), **streams
        )
        self.close = weakref.finalize(self, self._end, self.owner, self._process, self._pipe, self._log)

    @staticmethod
    def _end(owner: int, process: Any, *files: Any) -> None:
        if os.getpid() == owner:  # and not a forked worker
            process.kill()
            process.wait()
            for file in files:
                file.close()

    def simulate(self, setup: Setup, shots: list[Shot]) -> Showers:
        try:
            self._pipe.send((setup, shots))
            answer = self._pipe.recv()
        except EOFError, OSError:
            self._log.seek(0)
            last_words = "".join(self._log.readlines()[-15:]).rstrip()
            raise MakairaError(f"Geant4 ended with code {self._process.wait()}:\n{last_words}") from None
        if isinstance(answer, str):
            raise SteeringError(answer)
        self.seconds += answer.seconds
        return answer


class Geant4Source(DetectorProcessor, Generator):
    """Fires one particle per event at a test-beam stack in Geant4, and gives the hits and steps in its sensors.

    It needs the extra "sim" and Geant4's data sets. Only the gun's particle is kept, and every step points to it.
    """

    detector = "RPWELL_DHCAL"  # type: ignore[assignment]
    particles: list[str] = Parameter(
        ["pi-"],
        "Each event draws one of these particles, which have Geant4's names.",
        min_length=1,
        constant="particles",
    )
    energy_range: tuple[Energy, Energy] = Parameter(
        _ENERGY_RANGE, "The gun draws its energy from this range.", unit="GeV", constant="energy_range"
    )
    spectrum: Literal["uniform", "logarithmic"] = Parameter(
        "uniform", "The gun's spectrum is flat in the energy, or in its logarithm."
    )
    energies: list[Energy] = Parameter(
        [],
        "The gun draws from these beam energies, if there are any, in place of the range.",
        unit="GeV",
        constant="energies",
    )
    kinetic: bool = Parameter(True, "The gun's energies are kinetic if this is true, and else total.")
    angle_range: tuple[Angle, Angle] = Parameter(
        (0, 0),
        "The angle to the layers' normal is flat in this range, at any azimuth.",
        unit="deg",
        constant="angle_range",
    )
    spot: float = Parameter(40.0, "The beam meets the face in a square with this side.", unit="mm", ge=0)
    physics_list: str = Parameter("QGSP_BERT", "Geant4 uses the reference physics list of this name.")
    range_cut: float = Parameter(0.7, "No electron or photon of a shorter range is made.", unit="mm", gt=0)
    neutron_time_limit: float = Parameter(150.0, "Neutrons are followed for this long.", unit="ns", gt=0)
    mc_particles: str = Output("MCParticle", "MCParticles", "The gun's particle goes into this collection.")

    def outputs(self) -> list[Port]:
        part = self.geometry.calorimeter("hcal").parts[0]
        own = [Port(part.sim_hits, "SimCalorimeterHit"), Port(contributions_name(part.sim_hits), "CaloHitContribution")]
        return super().outputs() + own

    def run_parameters(self) -> dict[str, list[str]]:
        detector = {"detectorName": [self.geometry.name], STACK_CHECKSUM: [self.geometry.stack.checksum]}
        return detector | {"physicsList": [self.physics_list]}

    def init(self) -> None:
        stack, self._hcal = self.geometry.stack, self.geometry.calorimeter("hcal")
        if any(low > high for low, high in (self.energy_range, self.angle_range)):
            raise SteeringError("a range is [lowest, highest]")
        if self.energies and (self.spectrum != "uniform" or self.energy_range != _ENERGY_RANGE):
            raise SteeringError("energy_range and spectrum have no effect where `energies` are given")
        if self.spot > stack.width:
            raise SteeringError(f"the spot is wider than the stack's {stack.width:g} mm")
        if find_spec("geant4_pybind") is None:
            raise SteeringError(
                'the simulation needs geant4-pybind; install Makaira with the extra "sim", on Python 3.14'
            )
        data_variables()
        physics = self.physics_list, self.range_cut, self.neutron_time_limit
        self._setup = Setup(stack.model_dump(), self._hcal.endcap_z, *physics, self.kinetic)
        self._geant4: _Geant4 | None = None

    def outside_seconds(self) -> float:
        return self._geant4.seconds if self._geant4 else 0.0

    def _shot(self, key: np.uint64) -> Shot:
        random = np.random.default_rng(key)
        seeds, particle = random.integers(1, 2**31, 2).tolist(), str(random.choice(self.particles))
        if self.energies:
            energy = random.choice(self.energies)
        elif self.spectrum == "uniform":
            energy = random.uniform(*self.energy_range)
        else:
            energy = np.exp(random.uniform(*np.log(self.energy_range)))
        theta, phi = np.radians(random.uniform(*self.angle_range)), random.uniform(0, 2 * np.pi)
        direction = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
        aim = np.append(self.spot * random.uniform(-0.5, 0.5, 2), self._hcal.endcap_z)
        return Shot(particle, float(energy), (aim - GUN_DISTANCE * direction).tolist(), direction.tolist(), seeds)

    def _simulate(self, shots: list[Shot]) -> Showers:
        if not shots:
            return Showers(np.zeros(0, PRIMARY), np.zeros(0, STEP), np.zeros(0, int))
        if self._geant4 is None or self._geant4.owner != os.getpid():
            self._geant4 = _Geant4(self.outside_seconds())
        return self._geant4.simulate(self._setup, shots)

    def process(self, batch: Batch) -> dict[str, Collection]:
        shots = [self._shot(key) for key in batch.random_keys()]
        primaries, steps, counts, _ = self._simulate(shots)
        vertex, direction = np.reshape([(shot.vertex, shot.direction) for shot in shots], (-1, 2, 3)).swapaxes(0, 1)
        columns = {name: primaries[name] for name in ("PDG", "charge", "mass", "endpoint")}
        columns |= {"generatorStatus": np.ones(len(shots)), "vertex": vertex}
        columns["momentum"] = primaries["momentum"][:, None] * direction
        particles = Collection.of("MCParticle", np.arange(len(shots) + 1), columns).named(self.mc_particles)
        return {self.mc_particles: particles} | simulated_hits(self.geometry, particles, steps, counts)

    def end(self) -> None:
        if self._geant4:
            self._geant4.close()
