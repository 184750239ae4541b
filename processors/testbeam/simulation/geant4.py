"""The child process that runs Geant4, which can be set up only once in a process and aborts on an error.

It is sent a setup with a list of shots, and answers with their results or with a problem as text.
"""

import os
import time
from multiprocessing.connection import Connection
from typing import Any

import geant4_pybind as g4
import numpy as np

from pipeline.base.errors import SteeringError, suggestion
from processors.testbeam.simulation.messages import PRIMARY, STEP, Setup, Shot, Showers


class _Recorder(g4.G4VPrimitiveScorer):
    """A scorer, since only those take a filter: it keeps photons and neutrons from calling into Python."""

    def __init__(self, steps: list[tuple[Any, ...]]) -> None:
        super().__init__("steps")
        self.steps, self.charged = steps, g4.G4SDChargedFilter("charged")
        self.SetFilter(self.charged)

    def ProcessHits(self, step: Any, _: Any) -> bool:
        # Steps without a deposit count too: that inefficiency of a thin gas is part of the readout's.
        before, pdg = step.GetPreStepPoint(), step.GetTrack().GetDefinition().GetPDGEncoding()
        a, b, energy = before.GetPosition(), step.GetPostStepPoint().GetPosition(), step.GetTotalEnergyDeposit()
        middle = (a.x + b.x) / 2, (a.y + b.y) / 2, (a.z + b.z) / 2
        self.steps.append((middle, step.GetStepLength(), before.GetGlobalTime(), energy / g4.GeV, pdg))
        return True


def _material(name: str, own: dict[str, Any]) -> Any:
    nist = g4.G4NistManager.Instance()
    if name not in own:
        if not (material := nist.FindOrBuildMaterial(name)):
            raise SteeringError(f"the material '{name}' is neither the stack's own nor one of Geant4's, such as G4_Fe")
        return material
    shares = own[name]["elements"]
    material = g4.G4Material(name, own[name]["density"] * g4.g / g4.cm3, len(shares))
    for symbol, share in shares.items():
        if not (element := nist.FindOrBuildElement(symbol)):
            raise SteeringError(f"'{symbol}' in the material {name} is no element")
        material.AddElement(element, share / sum(shares.values()))
    return material


class _Geometry(g4.G4VUserDetectorConstruction):
    def __init__(self, setup: Setup, steps: list[tuple[Any, ...]]) -> None:
        super().__init__()
        self.setup, self.steps, stack = setup, steps, setup.stack
        names = dict.fromkeys(["G4_Galactic", *(piece["material"] for piece in stack["slices"])])
        self.materials = {name: _material(name, stack["materials"]) for name in names}

    def _box(self, material: str, width: float, length: float) -> Any:
        box = g4.G4Box(material, width / 2, width / 2, length / 2)
        return g4.G4LogicalVolume(box, self.materials[material], material)

    def Construct(self) -> Any:
        stack, z = self.setup.stack, self.setup.face
        slices, width = stack["slices"], stack["width"]
        back = z + stack["layers"] * sum(piece["thickness"] for piece in slices)
        world = self._box("G4_Galactic", 2 * width, 2 * (abs(z) + abs(back) + width))
        volumes = [self._box(piece["material"], width, piece["thickness"]) for piece in slices]
        for layer in range(stack["layers"]):
            for volume, piece in zip(volumes, slices, strict=True):
                centre = g4.G4ThreeVector(0, 0, z + piece["thickness"] / 2)
                g4.G4PVPlacement(None, centre, volume, "slice", world, False, layer)
                z += piece["thickness"]
        self.sensor = volumes[[piece["sensitive"] for piece in slices].index(True)]
        return g4.G4PVPlacement(None, g4.G4ThreeVector(), world, "world", None, False, 0)

    def ConstructSDandField(self) -> None:
        self.detector, self.recorder = g4.G4MultiFunctionalDetector("sensor"), _Recorder(self.steps)
        g4.G4SDManager.GetSDMpointer().AddNewDetector(self.detector)
        self.detector.RegisterPrimitive(self.recorder)
        self.sensor.SetSensitiveDetector(self.detector)


class _FirstTrack(g4.G4UserTrackingAction):
    """Notes where the gun's particle ends, and then steps aside so that no other track calls into Python."""

    def __init__(self, ends: list[tuple[float, float, float]]) -> None:
        super().__init__()
        self.ends = ends

    def PostUserTrackingAction(self, track: Any) -> None:
        end = track.GetPosition()
        self.ends.append((end.x, end.y, end.z))
        g4.G4RunManager.GetRunManager().SetUserAction(g4.G4UserTrackingAction())


class _Gun(g4.G4VUserPrimaryGeneratorAction):
    def __init__(self, steps: list[tuple[Any, ...]], kinetic: bool) -> None:
        super().__init__()
        self.steps, self.kinetic, self.gun = steps, kinetic, g4.G4ParticleGun(1)

    def load(self, shots: list[Shot]) -> None:
        self.shots, self.steps[:] = [], []
        self.starts: list[int] = []
        self.ends: list[tuple[float, float, float]] = []
        for shot in shots:
            if not (particle := g4.G4ParticleTable.GetParticleTable().FindParticle(shot.particle)):
                raise SteeringError(
                    f"Geant4 has no particle '{shot.particle}'; try pi-, proton, neutron, kaon0L or mu-"
                )
            mass = particle.GetPDGMass() / g4.GeV
            if (kinetic := shot.energy - mass * (not self.kinetic)) <= 0:
                raise SteeringError(f"a total energy of {shot.energy:.4g} GeV is below the mass of {shot.particle}")
            self.shots.append((shot, particle, mass, kinetic))

    def GeneratePrimaries(self, event: Any) -> None:
        shot, particle, _, kinetic = self.shots[len(self.starts)]
        self.starts.append(len(self.steps))
        g4.HepRandom.setTheSeeds([*shot.seeds, 0])
        g4.G4RunManager.GetRunManager().SetUserAction(_FirstTrack(self.ends))
        self.gun.SetParticleDefinition(particle)
        self.gun.SetParticleEnergy(kinetic * g4.GeV)
        self.gun.SetParticlePosition(g4.G4ThreeVector(*shot.vertex))
        self.gun.SetParticleMomentumDirection(g4.G4ThreeVector(*shot.direction))
        self.gun.GeneratePrimaryVertex(event)

    def results(self) -> Showers:
        primaries = [
            (particle.GetPDGEncoding(), particle.GetPDGCharge(), mass, np.sqrt(kinetic * (kinetic + 2 * mass)), end)
            for (_, particle, mass, kinetic), end in zip(self.shots, self.ends, strict=True)
        ]
        return Showers(
            np.array(primaries, PRIMARY), np.array(self.steps, STEP), np.diff([*self.starts, len(self.steps)])
        )


def _physics_list(name: str) -> Any:
    base = g4.G4VModularPhysicsList
    known = [key for key, kind in vars(g4).items() if isinstance(kind, type) and base in kind.__bases__]
    if name not in known:
        raise SteeringError(f"Geant4 has no physics list '{name}'; {suggestion(name, known)}")
    return getattr(g4, name)()


def _simulate(pipe: Connection, manager: Any, setup: Setup, shots: list[Shot]) -> None:
    steps: list[tuple[Any, ...]] = []
    manager.SetUserInitialization(_Geometry(setup, steps))
    physics = _physics_list(setup.physics_list)
    physics.SetDefaultCutValue(setup.range_cut)
    manager.SetUserInitialization(physics)
    manager.SetUserAction(gun := _Gun(steps, setup.kinetic))
    commands = g4.G4UImanager.GetUIpointer()
    commands.ApplyCommand("/process/em/applyCuts true")
    manager.Initialize()
    commands.ApplyCommand(f"/physics_engine/neutron/timeLimit {setup.neutron_time_limit} ns")
    booked = 0.0
    while True:
        gun.load(shots)
        manager.BeamOn(len(shots))
        pipe.send(gun.results()._replace(seconds=time.process_time() - booked))
        booked = time.process_time()
        _, shots = pipe.recv()


def serve(pipe: Connection) -> None:
    manager = g4.G4RunManagerFactory.CreateRunManager(g4.G4RunManagerType.Serial)
    try:
        _simulate(pipe, manager, *pipe.recv())
    except SteeringError as error:
        pipe.send(str(error))
    os._exit(0)  # Geant4 does not survive Python's own clean-up
