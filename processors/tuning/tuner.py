"""The processor behind `makaira run tune`."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, DataFile, Input, InputError, OutputFile, Parameter, Pipeline, SteeringError
from pipeline.base.files import locate
from pipeline.events.batch import HEADER
from pipeline.events.model import DataType
from pipeline.io.relations import sound_relations
from pipeline.io.writer import PodioFile
from pipeline.model.declarations import Role
from processors.common.weights import described_by, require_torch
from processors.detector.hits import HitProcessor
from processors.energy.calibration import CorrectionMethod
from processors.tracking.naming import LINKS, TRACKS, links_of, tracks_among
from processors.truth.mixing import HIT_LINKS, PARTICLES
from processors.tuning.verdict import judge, report_text

MIN_EVENTS = 100
_CALIBRATION, _WEIGHTS, _DETECTOR = "calibration.yaml", "reclusterer.safetensors", "detector.yaml"
_FILES = _CALIBRATION, _WEIGHTS, "reclusterer.model.json", _DETECTOR, "steering.yaml", "report.md"
_STEERING = f"""\
# Written by `tune`. Use it with --set tuning=THIS-FOLDER.
include: {{file: "${{detector}}", shipped: detectors, section: steering}}
constants: {{detector: {_DETECTOR}, calibration: {_CALIBRATION}, reclusterer: {_WEIGHTS}}}
"""
_DENSE = {"Overlay.thin": False, "Overlay.distance": 300, "Overlay.tolerance": 300}


class Tuner(HitProcessor, Accumulator):
    """Fits the calibration, adapts the Reclusterer's network, and judges both on events that it kept apart.

    It multiplies the events by mixing them, so a few hundred dijets are enough. They stay in a temporary folder.
    """

    folder: Path = OutputFile("tuning", "The results go into this folder; --output sets it.", constant="output")
    particles: str = Input("MCParticle", PARTICLES, "These simulated particles are the truth.")
    hit_links: str = Input("CaloHitMCParticleLink", HIT_LINKS, "These links give each hit's particle.")
    tracks: str = Input("Track", TRACKS, "The network learns from these tracks.", constant="tracks")
    track_links: str = Input(
        "TrackMCParticleLink", LINKS, "These links give each track's particle.", constant="track_links"
    )
    start: Path | None = DataFile(
        "weights", None, "Training goes on from these weights; null is the shipped ones for this kind of HCAL."
    )
    correction: CorrectionMethod = Parameter("power", "A semi-digital HCAL's counts get this angular correction.")
    keep_apart: int = Parameter(5, "One in this many events is only used to judge the result.", ge=2)
    mixtures: int = Parameter(8, "Each event is mixed with this many others, one at a time.", ge=0, le=100)
    epochs: int = Parameter(2, "Training passes over the events and their mixtures this many times.", ge=1)
    learning_rate: float = Parameter(2e-3, "The optimiser's rate peaks at this value.", gt=0)
    description: str = Parameter("", "A description of the sample goes into the calibration and the report.")

    def files(self, role: Role) -> list[Path]:
        if role == "output file":
            return [self.folder / name for name in _FILES] if self.folder.is_dir() else [self.folder]
        return super().files(role) + (described_by(self.start) if self.start and role == "data file" else [])

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self.tracks = tracks_among(existing, vars(self.settings)["tracks"], self.geometry)
        self.track_links = links_of(self.tracks, vars(self.settings)["track_links"], self.geometry)

    def init(self) -> None:
        require_torch()
        if self.folder.exists() and not self.folder.is_dir():
            raise SteeringError(f"{self.folder} is a file, and the results need a folder")
        self._stores: dict[str, PodioFile] = {}
        self._metadata: dict[str, Any] = {}

    def collect(self, batch: Batch) -> dict[str, Any]:
        """The events under the names that the other steering files expect."""
        usual = {self.particles: PARTICLES, self.hit_links: HIT_LINKS, self.tracks: TRACKS, self.track_links: LINKS}
        renamed = batch.store.renamed(usual)
        names = [*usual.values(), *(source.name for source in self.sources), *[HEADER] * (HEADER in batch)]
        collections = sound_relations({name: renamed[name] for name in names}, len(batch))[0]
        is_apart = batch.entries % self.keep_apart == self.keep_apart - 1
        sides = {"fitted": np.flatnonzero(~is_apart), "apart": np.flatnonzero(is_apart)}
        return {
            side: (len(rows), {name: c.take_events(rows) for name, c in collections.items()})
            for side, rows in sides.items()
        }

    def merge(self, part: Mapping[str, Any]) -> None:
        if not self._stores:
            self._scratch = TemporaryDirectory(prefix="makaira-tune-")
            self._stores = {side: PodioFile(Path(self._scratch.name, f"{side}.root")) for side in part}
        for side, (events, collections) in part.items():
            self._stores[side].append(collections, [{}] * events)
            self._metadata |= {f"{name}__{key}": v for name, c in collections.items() for key, v in c.metadata.items()}
            super().merge({side: events})

    def _job(self, steering: str, inputs: list[Path], settings: dict[str, Any], **options: Any) -> Any:
        return Pipeline(steering, {"detector": self.detector} | settings).run(inputs, **options)

    def _fit(self, work: Path) -> None:
        fitted, inputs = work / "fitted.root", [work / "fitted.root"]
        settings = {"digitization": [], "HitTruth.if": False, "Calibration.description": self.description}
        try:
            self._job(
                "calibrate", inputs, settings | {"Calibration.correction": self.correction}, output=work / _CALIBRATION
            )
        except InputError as error:
            raise InputError(str(error).replace("--set Calibration.", f"--set {self.name}.")) from None
        for number in range(self.mixtures):
            self.log.info("mixing the events, %d of %d", number + 1, self.mixtures)
            mixing = {"overlay": fitted} | (_DENSE if number % 4 == 3 else {})
            inputs.append(work / f"mixed{number}.root")
            self._job("ild-overlay", [fitted], mixing, output=inputs[-1], seed=number)
        shipped = "ild-reclusterer" if self.geometry.calorimeter("hcal").level_energies else "cld-reclusterer"
        schedule = {
            "start": self.start or locate(shipped, work, "weights"),
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
        }
        self._job(
            "ild-train", inputs, {f"Training.{key}": value for key, value in schedule.items()}, output=work / _WEIGHTS
        )

    def end(self) -> dict[str, Any]:
        with self._scratch as name:
            work, counts = Path(name), (self.total["fitted"], self.total["apart"])
            for store in self._stores.values():
                store.close({"metadata": [self._metadata]})
            if sum(counts) < MIN_EVENTS or not counts[1]:
                raise InputError(
                    f"too few events: tuning needs {MIN_EVENTS}, and better 300 dijets, but got {sum(counts)}"
                )
            self._fit(work)
            shutil.copyfile(self.detector, work / _DETECTOR)
            (work / "steering.yaml").write_text(_STEERING, encoding="utf-8")
            apart = self._job(
                "ild-confusion", [work / "apart.root"], {"tuning": work}, collect=["PFOs", "PerfectPFOs", PARTICLES]
            )
            figures = judge(*(apart.events.collection(name) for name in (PARTICLES, "PFOs", "PerfectPFOs")))
            (work / "report.md").write_text(
                report_text(self.geometry.name, self.description, *counts, figures), "utf-8"
            )
            self.folder.mkdir(exist_ok=True)
            for file in _FILES:
                shutil.copyfile(work / file, self.job.outputs.draft(self.folder / file))
        return {"events fitted": counts[0], "events kept apart": counts[1]} | figures | {"folder": str(self.folder)}
