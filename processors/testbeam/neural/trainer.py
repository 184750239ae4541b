"""The processor that trains a model."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import PositiveFloat

from pipeline import Accumulator, Batch, DataFile, Input, InputError, OutputFile, Parameter, SteeringError
from processors.common.export import check_suffix
from processors.common.particles import ELECTRON, K0L, NEUTRON, PION, PROTON
from processors.common.weights import (
    checksum,
    described_by,
    description_file,
    read_weights,
    require_torch,
    write_weights,
)
from processors.detector.hits import HitProcessor
from processors.flow.clusters import whole_events
from processors.testbeam.neural import targets
from processors.testbeam.neural.features import Clouds, clouds_of
from processors.testbeam.neural.settings import (
    HEADS,
    LAYERS,
    Architecture,
    Design,
    Linearisation,
    Model,
    Target,
)
from processors.testbeam.neural.spool import Spool
from processors.testbeam.neural.targets import Examples, Figures
from processors.testbeam.nodes import readout_of, showers_of
from processors.testbeam.selector import early_limit

if TYPE_CHECKING:
    from processors.testbeam.neural.learning import Training

MIN_SHOWERS = 50
_SAMPLE = 5000  # showers that set the scale of the inputs


class ShowerTrainer(HitProcessor, Accumulator):
    """Trains a network, or fits a baseline, on single particles in a stack. It needs the extra "ml".

    An event's number and vertex decide, as a lot would, whether it is for training, validation or the test, so it
    keeps its part under any readout and order of files.
    A job that is run again goes on from its checkpoint.
    """

    detector = "RPWELL_DHCAL"  # type: ignore[assignment]
    particles: str = Input("MCParticle", "MCParticles", "The first of these particles in each event is the beam's.")
    file: Path = OutputFile("model.safetensors", "The weights go into this file; --output sets it.", constant="output")
    start: Path | None = DataFile(
        "models", None, "Training goes on from this model, which may be of any readout.", constant="start"
    )
    architecture: Architecture = Parameter(
        "deepsets", "The model has this architecture; counting and density are the baselines.", constant="architecture"
    )
    target: Target = Parameter("energy", "The model predicts the energy, the species or both.", constant="target")
    species: list[int] | None = Parameter(
        None,
        "These PDG codes are used, and the first sets the scale. Null is π⁻, with p, n and K0L to tell species apart.",
    )
    width: int = Parameter(48, "A node's state has this size.", ge=HEADS, le=512, multiple_of=HEADS)
    layers: int | None = Parameter(
        None, "The network has this many layers; null is 10 for DeepSets and 4 for attention.", ge=1, le=50
    )
    edges: Literal["box", "nearest"] = Parameter(
        "nearest", "Attention joins a node to its nearest ones, or to those in a box."
    )
    box: tuple[PositiveFloat, PositiveFloat] = Parameter(
        (50, 140), "The box in which attention joins nodes has these half sides across and along the beam.", unit="mm"
    )
    neighbours: int = Parameter(8, "Attention joins a node to this many nearest ones.", ge=1, le=64)
    validation_fraction: float = Parameter(0.05, "This share of the events is judged after each epoch.", gt=0, le=0.4)
    test_fraction: float = Parameter(0.05, "This share of the events is judged once, at the end.", gt=0, le=0.4)
    epochs: int = Parameter(10, "Training makes this many passes over its events.", ge=1, constant="epochs")
    batch_size: int = Parameter(64, "A step of the optimiser takes this many showers.", ge=2)
    learning_rate: float | None = Parameter(
        None, "The learning rate peaks at this; null is 0.003, and 0.03 for a baseline.", gt=0
    )
    weight_decay: float = Parameter(0.05, "The layers' matrices have this weight decay.", ge=0)
    seed: int = Parameter(0, "This seed decides the first weights, the order of events and their symmetries.", ge=0)
    device: Literal["auto", "cpu", "cuda"] = Parameter(
        "auto", "Training runs on this device; auto takes a GPU if there is one."
    )

    def companions(self, path: Path) -> list[Path]:
        return [description_file(path)] if path == self.file else described_by(path) if path == self.start else []

    def init(self) -> None:
        require_torch()
        check_suffix(self.file, ".safetensors")
        self._early = early_limit(self.geometry)
        if self.architecture not in LAYERS and self.target != "energy":
            raise SteeringError(f"{self.architecture} gives only the energy")
        species = self.species or ([-PION] if self.target == "energy" else [-PION, PROTON, NEUTRON, K0L])
        if len(set(species)) < max(len(species), 1 + (self.target != "energy")):
            raise SteeringError("species must name each code once, and two or more to tell them apart")
        layers = (self.layers or LAYERS[self.architecture]) if self.architecture in LAYERS else 0
        own = {key: getattr(self, key) for key in Design.model_fields}
        self._design = Design.model_validate(own | {"species": species, "layers": layers})
        first = read_weights(self.start, Model)[0].design if self.start else self._design
        for key in (k for k in ("architecture", "width", "layers") if getattr(first, k) != getattr(self._design, k)):
            raise SteeringError(f"{self.start} has {key} = {getattr(first, key)}, not {getattr(self._design, key)}")
        self._spool: Spool | None = None

    def collect(self, batch: Batch) -> dict[str, Any]:
        events = whole_events(self.hits(batch))
        used, examples = targets.read_examples(batch, self.particles, self._design.species, events, self._early)
        rows, electrons = targets.read_examples(batch, self.particles, [ELECTRON, -ELECTRON], events, self._early)
        grid, showers = showers_of(self, batch, events.take(used))
        return {name: [column] for name, column in examples._asdict().items()} | {
            "clouds": list(clouds_of(showers, grid, used)),
            "readout": json.dumps(readout_of(self, batch)) if len(batch) else "",
            "events": len(batch),
            "electrons": [np.array([np.diff(events.offsets)[rows], electrons.energy])],
        }

    def merge(self, part: Any) -> None:
        self._spool = self._spool or Spool(self.file.parent)
        self._spool.add(Clouds(*part["clouds"]))
        super().merge({key: value for key, value in part.items() if key not in ("clouds", "readout")})
        if part["readout"] and self.total.setdefault("readout", part["readout"]) != part["readout"]:
            raise InputError("the inputs were digitised with different settings")

    def _split(self, examples: Examples) -> dict[str, np.ndarray]:
        parts = np.digitize(examples.lot, np.cumsum([self.test_fraction, self.validation_fraction]))
        rows = {name: np.flatnonzero(parts == part) for part, name in enumerate(("test", "validation", "training"))}
        counts = np.bincount(examples.species[rows["training"]], minlength=len(self._design.species))
        if len(parts) < MIN_SHOWERS or not all(map(len, rows.values())) or not counts.all():
            found = ", ".join(f"{n} of PDG {code}" for code, n in zip(self._design.species, counts, strict=True))
            raise InputError(
                f"too few showers: {self.total['events']} events give {len(rows['test'])} for the test, "
                f"{len(rows['validation'])} for validation, and for training {found}. "
                f"It needs {MIN_SHOWERS}, with some of each"
            )
        return rows

    def _judge(self, training: Training, examples: Examples, test: np.ndarray) -> tuple[Linearisation, Figures]:
        """The test events have no part in the linearisation either."""
        linearisation, (energy, probabilities) = Linearisation(), training.predict(test)
        figures: Figures = {}
        if self._design.has_energy:
            seen = np.setdiff1d(np.flatnonzero((examples.species == 0) & examples.early), test)
            linearisation = targets.linearise(training.predict(seen).energy, examples.energy[seen])
            figures |= targets.energy_figures(linearisation(energy), examples.energy[test])
        if self._design.has_species:
            figures |= targets.species_figures(probabilities, examples.species[test])
        return linearisation, figures

    def end(self) -> dict[str, Any]:
        from processors.common.training import Checkpoint, Schedule
        from processors.testbeam.neural.learning import Training, first_network

        examples = Examples(*(np.concatenate(self.total[name]) for name in Examples._fields))
        rows, design, spool, readout = self._split(examples), self._design, self._spool, self.total["readout"]
        assert spool
        rate = self.learning_rate or (0.003 if design.layers else 0.03)
        schedule = Schedule(self.epochs, self.batch_size, rate, self.weight_decay, self.seed)
        start = self.start and read_weights(self.start, Model)[0].weights_sha256
        key = checksum(repr((design, schedule, readout, start)).encode() + examples.lot[rows["training"]].tobytes())
        checkpoint = Checkpoint(self.file.with_suffix(".checkpoint"), key)
        with closing(spool):
            spool.finish()
            sample = spool.take(rows["training"][:: 1 + len(rows["training"]) // _SAMPLE])
            network = first_network(design, self.seed, self.start, sample, self.device)
            training = Training(network, design, spool, examples, schedule)
            losses = training.run(rows["training"], rows["validation"], checkpoint, self.log)
            linearisation, figures = self._judge(training, examples, rows["test"])
        results: dict[str, Any] = {f"showers for {name}": len(part) for name, part in reversed(rows.items())}
        first, last = (round(losses[epoch]["validation"], 4) for epoch in (0, -1))
        results |= {"first validation loss": first, "last validation loss": last}
        results |= {f"test: {name}": value for name, value in figures.items()}
        energies = np.percentile(examples.energy, [0, 100]).round(2).tolist()
        record = {"energies": energies, "start": self.start and self.start.stem, **schedule._asdict(), **results}
        known = {"design": design, "readout": json.loads(readout), "linearisation": linearisation, "record": record}
        known["electrons"] = targets.electron_scale(*np.concatenate(self.total["electrons"], axis=1))
        write_weights(self.job.outputs, self.file, training.weights(), Model, **known)
        checkpoint.path.unlink()
        return results | {"file": str(self.file)}
