"""A detector file, and the base of the processors that use one."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
import pydantic

from pipeline import Collection, DataFile, InputError, Parameter, Processor, SteeringError
from pipeline.base.files import shipped_folder
from pipeline.events.batch import Origin
from pipeline.events.cellid import BitField, bit_field
from pipeline.steering.yaml_file import load_model

CalorimeterName = Literal["ecal", "hcal", "muon", "lumical", "lhcal"]
CALORIMETERS: tuple[CalorimeterName, ...] = get_args(CalorimeterName)
ECAL, HCAL, MUON, LUMICAL, LHCAL = range(5)
Length = Annotated[float, pydantic.Field(ge=-1e9, le=1e9)]  # in mm; bounded, so that depths stay finite
STACK_CHECKSUM = "stackChecksum"  # among the parameters of a run
_MAX_STAVES = 4096


class Data(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Progression(Data):
    first: float = 0.0
    step: float = 0.0

    def at(self, number: np.ndarray) -> np.ndarray:
        return self.first + self.step * number


def _directions(degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rounded, so that a stave along an axis has exact zeros."""
    angle = np.radians(degrees)
    return np.cos(angle).round(15), np.sin(angle).round(15), np.zeros_like(angle)


class Part(Data):
    """A barrel, endcap or ring of a calorimeter: one collection of hits."""

    layout: Literal["barrel", "endcap", "ring"]
    sim_names: list[str] = pydantic.Field(alias="sim_hits", min_length=1)
    hits: str
    gap_hits: str | None = None
    hits_in_gev: str | None = None
    encoding: str
    stave_angle: Progression = Progression()
    back_stave_angle: Progression | None = None
    faces_inward: bool = False
    layers: Progression | None = None
    scale: dict[int, pydantic.PositiveFloat] = pydantic.Field({0: 1.0}, min_length=1)
    mip_deposit: pydantic.PositiveFloat | None = None  # if it differs from its calorimeter's

    @pydantic.field_validator("sim_names", mode="before")
    @classmethod
    def _takes_one_name(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @property
    def sim_hits(self) -> str:
        """For readouts that take only one collection for each part."""
        return self.sim_names[0]

    def encoding_of(self, hits: Collection) -> str:
        """The file's own encoding, where it has one."""
        return hits.encoding or self.encoding

    def bit_field(self, hits: Collection, name: str) -> BitField:
        return bit_field(self.encoding_of(hits), name)

    def decode(self, hits: Collection, name: str) -> np.ndarray:
        return self.bit_field(hits, name).decode(hits["cellID"])

    def frames(self, hits: Collection) -> tuple[np.ndarray, np.ndarray]:
        """A table of frames, and each hit's row in it. A frame holds the axes of cell x, cell y and the normal."""
        staves = self.decode(hits, "stave") if self.stave_angle.step else np.zeros(len(hits), np.int64)
        first = staves.min(initial=0)
        if int(staves.max(initial=0)) - int(first) > _MAX_STAVES:
            raise InputError(f"the cell IDs of {hits.name} span over {_MAX_STAVES} staves; is their encoding right?")
        numbers = np.arange(first, staves.max(initial=0) + 1)
        angle = self.stave_angle.at(numbers)
        if self.layout == "barrel":
            cos, sin, zero = _directions(angle)
            table = np.array([[sin, -cos, zero], [zero, zero, zero + 1], [cos, sin, zero]]).transpose(2, 0, 1)
            return np.ascontiguousarray(table), staves - first
        back = self.back_stave_angle.at(numbers) if self.back_stave_angle else 180 - angle
        (cos, sin, zero), side = _directions(np.append(angle, back)), np.repeat([1, -1], len(numbers))
        hand = -side if self.faces_inward else side
        table = np.array([[cos, sin, zero], [-hand * sin, hand * cos, zero], [zero, zero, side]]).transpose(2, 0, 1)
        return np.ascontiguousarray(table), staves - first + len(numbers) * (hits["position.z"] < 0)


class Material(Data):
    density: pydantic.PositiveFloat  # g/cm³
    elements: dict[str, pydantic.PositiveFloat] = pydantic.Field(min_length=1)  # shares of the mass, in any unit


class Slice(Data):
    material: str  # one of the stack's own, or Geant4's name of a NIST material
    thickness: pydantic.PositiveFloat
    sensitive: bool = False


class Stack(Data):
    """A test-beam calorimeter: equal square layers along +z, each made of the same slices."""

    layers: int = pydantic.Field(ge=1, le=255)
    width: float = pydantic.Field(gt=0, le=10_000)
    slices: list[Slice] = pydantic.Field(max_length=50)
    materials: dict[str, Material] = {}

    @pydantic.model_validator(mode="after")
    def _has_one_sensor(self) -> Self:
        if sum(piece.sensitive for piece in self.slices) != 1:
            raise ValueError("exactly one slice must be sensitive")
        return self

    @property
    def pitch(self) -> float:
        return sum(piece.thickness for piece in self.slices)

    @property
    def checksum(self) -> str:
        """A simulation stores it, since hits do not show what lies between the sensors."""
        return hashlib.sha256(json.dumps(self.model_dump(), sort_keys=True).encode()).hexdigest()[:16]

    def sensors(self, face: float) -> Progression:
        """The z of the sensitive slice's middle, by layer. Layers count from 1."""
        place = [piece.sensitive for piece in self.slices].index(True)
        within = sum(piece.thickness for piece in self.slices[:place]) + self.slices[place].thickness / 2
        return Progression(first=face + within - self.pitch, step=self.pitch)


class Calorimeter(Data):
    barrel_radius: Length = 1e9
    endcap_z: Length
    outer_radius: Length = 1e9  # where its barrel ends
    outer_z: Length = 1e9  # and its endcap
    gaps_z: list[float] = []  # |z| of the dead planes between its barrel's wheels
    sides: int = pydantic.Field(1, ge=1, le=64)
    first_side_angle: float = 0.0
    cell_size: float = pydantic.Field(gt=0)
    level_energies: tuple[pydantic.PositiveFloat, pydantic.PositiveFloat, pydantic.PositiveFloat] | None = None
    # What a minimum-ionising particle leaves in a cell. The default is for 0.5 mm of silicon.
    mip_deposit: pydantic.PositiveFloat = 1.525e-4
    parts: list[Part]
    joined_hits: str | None = None  # the one collection in which the experiment's files hold all parts' hits
    stack: Stack | None = None

    @pydantic.model_validator(mode="after")
    def _has_no_idle_key(self) -> Self:
        if self.level_energies and any(part.gap_hits or part.scale != {0: 1.0} for part in self.parts):
            raise ValueError("`scale` and `gap_hits` have no effect where there are level_energies")
        if not self.level_energies and any(part.hits_in_gev for part in self.parts):
            raise ValueError("`hits_in_gev` has no effect without level_energies")
        if self.level_energies and any(len(part.sim_names) > 1 for part in self.parts):
            raise ValueError("where there are level_energies, a part has one collection of `sim_hits`")
        return self

    def prefixed(self, prefix: str) -> Calorimeter:
        """With other names for its digitised hits."""
        keys = "hits", "gap_hits", "hits_in_gev"
        parts = [
            part.model_copy(update={key: prefix + name for key in keys if (name := getattr(part, key))})
            for part in self.parts
        ]
        return self.model_copy(update={"parts": parts, "joined_hits": None})

    @property
    def mip_energy(self) -> float:
        """What a hit of a minimum-ionising particle reads in its first layers, in GeV."""
        if self.level_energies:
            return self.level_energies[0]
        scale = self.parts[0].scale
        return self.mip_deposit * scale[min(scale)]

    @property
    def side_normals(self) -> np.ndarray:
        """The outward (x, y) normals of the barrel's inner polygon."""
        angles = np.radians(self.first_side_angle) + 2 * np.pi * np.arange(self.sides) / self.sides
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def depth(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """How far points lie behind its face."""
        radius = np.max([normal_x * x + normal_y * y for normal_x, normal_y in self.side_normals], axis=0)
        return np.maximum(radius - self.barrel_radius, np.abs(z) - self.endcap_z)

    def encloses(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.depth(x, y, z) < 0


class Tracker(Data):
    radius: float
    half_length: float
    silicon: list[str] = []
    gas: list[str] = []
    hit_number_order: list[str] = []
    tracks: str | None = None  # the experiment's own, and their links to the simulated particles
    track_links: str | None = None


class Detector(Data):
    name: str
    recorded_as: list[str] = []  # other names that files give it
    field: float
    tracker: Tracker | None = None
    calorimeters: dict[CalorimeterName, Calorimeter]
    steering: dict[str, Any] = {}  # its digitisers, calibration and weights, which chains/detector.yaml includes

    @pydantic.model_validator(mode="after")
    def _has_levels_only_in_the_hcal(self) -> Self:
        if any(own.level_energies for name, own in self.calorimeters.items() if name != "hcal"):
            raise ValueError("only the hcal can have level_energies")
        return self

    def is_called(self, name: str) -> bool:
        return name in (self.name, *self.recorded_as, "", "unknown")  # the last two are LCIO's for no name

    def calorimeter(self, name: CalorimeterName) -> Calorimeter:
        if name not in self.calorimeters:
            raise SteeringError(f"the detector {self.name} has no {name}; it has {', '.join(self.calorimeters)}")
        return self.calorimeters[name]

    @property
    def stack(self) -> Stack:
        hcal = self.calorimeter("hcal")
        if not hcal.stack or [part.layout for part in hcal.parts] != ["endcap"]:
            raise SteeringError(f"the hcal of {self.name} is no test-beam stack: it needs `stack` and one endcap part")
        return hcal.stack

    @property
    def cell_sizes(self) -> np.ndarray:
        """By ECAL, HCAL and so on."""
        return np.array([self.calorimeters[n].cell_size if n in self.calorimeters else 1.0 for n in CALORIMETERS])

    @property
    def front(self) -> Calorimeter:
        """The calorimeter that particles reach first."""
        return self.calorimeter("ecal" if "ecal" in self.calorimeters else "hcal")


def shipped_for(recorded: str) -> list[str]:
    """The shipped descriptions of a detector that files or jobs call so."""
    shipped = sorted((shipped_folder() / "detectors").glob("*.yaml"))
    return [path.stem for path in shipped if load_model(path, Detector).is_called(recorded)]


def _way_to_name(recorded: str) -> str:
    if names := [f"--set detector={name}" for name in shipped_for(recorded)]:
        return f"give {' or '.join(names)}"
    return "name its description with --set detector=FILE.yaml, which `makaira detector` can draft"


class DetectorProcessor(Processor):
    detector: Path = DataFile(
        "detectors", "ILD_l2_v02", "The description of the detector is this file.", constant="detector"
    )

    prefixes: dict[CalorimeterName, str] = Parameter(
        {}, "These go before the names of calorimeters' digitised hits, as in {hcal: My}.", constant="prefixes"
    )

    @cached_property
    def geometry(self) -> Detector:
        detector = load_model(self.detector, Detector)
        renamed = {name: detector.calorimeter(name).prefixed(prefix) for name, prefix in self.prefixes.items()}
        return detector.model_copy(update={"calorimeters": detector.calorimeters | renamed})

    def check_input(self, origin: Origin) -> None:
        for run in origin.runs:
            for name in run.get("detectorName", ()):
                if not self.geometry.is_called(name):
                    raise SteeringError(
                        f"{origin.name} was simulated in the detector {name}, but the steering is for "
                        f"{self.geometry.name}; {_way_to_name(name)}"
                    )
            stack = (hcal := self.geometry.calorimeters.get("hcal")) and hcal.stack
            if stack and any(checksum != stack.checksum for checksum in run.get(STACK_CHECKSUM, ())):
                raise SteeringError(
                    f"{origin.name} was simulated in a stack of other layers or materials than those of "
                    f"{self.detector}; name its description with --set detector=FILE.yaml"
                )
