"""The SDHCAL paper's study: many energy methods and corrections on the same hits and clusters."""

from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from pipeline import Batch, Input, Parameter, Port, Processor, SteeringError
from pipeline.model.declarations import Role
from processors.analysis.hit_counts import hit_rows
from processors.analysis.performance import Study, subset, summed_energy
from processors.analysis.results import Row, Series
from processors.analysis.samples import DIJETS, Generated
from processors.common.particles import PHOTON
from processors.detector.description import ECAL, Data
from processors.energy.angular import AngularCorrection, find_crossings, power_weights
from processors.energy.calibration import CalibratedProcessor, CorrectionMethod
from processors.energy.estimator import EnergyEstimator
from processors.energy.plugin import formulas_in
from processors.flow.builder import PFOBuilder
from processors.flow.clusters import centres_and_energies, whole_events


class Variant(Data):
    """Settings of AngularCorrection and EnergyEstimator. Those left out are the job's calibration's."""

    calibration: str | None = None
    method: str | None = None
    model: str | None = None
    correction: CorrectionMethod | None = None
    wheel_gaps: bool = True
    leakage: bool = True
    miscalibrated: bool = False


class MethodComparison(Study, CalibratedProcessor):
    """Makes PFOs from the same clusters with each energy method and correction, and measures them all.

    It writes what `Performance` does, and the hit counts of single hadrons against energy and angle.
    """

    real: str | None = Input("Cluster", "Showers", "These clusters come from the real particle flow.")
    perfect: str | None = Input("Cluster", None, "These clusters come from a PerfectClusterer.")
    methods: dict[str, Variant] = Parameter(
        ...,
        "The curves by name, each with any of calibration, method, model, correction, wheel_gaps, leakage and "
        "miscalibrated. They are compared to the first.",
        min_length=1,
    )
    corrections: dict[str, Variant] = Parameter(
        {},
        "A second set of curves like `methods` may use any correction, and is drawn for the real particle flow alone.",
    )
    builder: dict[str, Any] = Parameter({}, "The PFOBuilder takes these parameters in place of its defaults.")
    charged: str | None = Input(
        "ReconstructedParticle", "ChargedParticles", "The PFOBuilder takes these charged particles.", constant="charged"
    )
    max_ecal_fraction: float = Parameter(0.1, "Hits are counted in events with at most this in the ECAL.", ge=0, le=1)

    def __init__(self, name: str | None = None, /, **settings: Any) -> None:
        super().__init__(name, **settings)
        flows = {flow: clusters for flow, clusters in (("real", self.real), ("perfect", self.perfect)) if clusters}
        if not flows:
            raise SteeringError(f"{self.name} needs the clusters of a real or a perfect particle flow")
        *others, last = self.methods.items()  # which the summary shows
        methods = dict([*others, *((name, Variant(method=name)) for name in formulas_in(self.formula)), last])
        wanted = {Series("methods", flow, name): variant for flow in flows for name, variant in methods.items()}
        # A sample without inclined showers gives a calibration without `power`, which then has no curve.
        fitted = {
            name: each
            for name, each in self.corrections.items()
            if each.correction != "power" or each.calibration or self.constants.power
        }
        wanted |= {Series("corrections", next(iter(flows)), name): each for name, each in fitted.items()}
        self._chains = {series: self._chain(series, flows[series.flow], each) for series, each in wanted.items()}

    def _chain(self, series: Series, clusters: str, variant: Variant) -> list[Processor]:
        name = "/".join([self.name, *series])
        common: dict[str, Any] = {
            "detector": self.detector,
            "calorimeters": self.calorimeters,
            "prefixes": self.prefixes,
        }
        common["calibration"] = variant.calibration or self.calibration
        meant = self.miscalibrated or variant.miscalibrated
        # In that group, a correction that the calibration was not made for is the purpose.
        estimate = {
            "method": variant.method,
            "model": variant.model,
            "formula": self.formula,
            "miscalibrated": meant or series.group == "corrections",
        }
        corrected, measured = f"{name}/corrected", f"{name}/clusters"
        correction = {"method": variant.correction, "wheel_gaps": variant.wheel_gaps, "leakage": variant.leakage}
        try:
            builder = PFOBuilder(name, **self.builder | {"charged": self.charged, "clusters": measured, "pfos": name})
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise SteeringError(f"{self.name}.builder: {first['loc'][0]}: {first['msg'].lower()}") from None
        return [
            AngularCorrection(name, input=clusters, output=corrected, miscalibrated=meant, **correction, **common),
            EnergyEstimator(name, input=corrected, output=measured, **estimate, **common),
            builder,
        ]

    def inputs(self) -> list[Port]:
        steps = [step for chain in self._chains.values() for step in chain]
        made = {port.name for step in steps for port in step.outputs()}
        needed = [port for step in steps for port in step.inputs() if port.name not in made]
        return list(dict.fromkeys(super().inputs() + needed))

    def files(self, role: Role) -> list[Path]:
        steps = [step for chain in self._chains.values() for step in chain]
        return list(dict.fromkeys([*super().files(role), *(path for step in steps for path in step.files(role))]))

    def init(self) -> None:
        super().init()
        for chain in self._chains.values():
            for step in chain:
                step.job = self.job
                step.init()

    def series(self) -> list[Series]:
        return list(self._chains)

    def energies(self, batch: Batch) -> list[np.ndarray]:
        # A batch of its own keeps the many variants' collections out of the job's.
        scratch = Batch.of({port.name: batch.stored(port.name) for port in self.inputs() if port.name in batch})
        energies = []
        for chain in self._chains.values():
            for step in chain:
                for name, collection in (step.process(scratch) or {}).items():
                    scratch.store[name] = collection
            energies.append(summed_energy(scratch.collection(chain[-1].name)))
        return energies

    def collect(self, batch: Batch) -> dict[str, Any]:
        if any(not (each.calibration or each.miscalibrated) for each in self.corrections.values()):
            self.check_calibration(batch)  # their estimators let any mismatch pass
        part = super().collect(batch)
        if self.is_semi_digital:
            hits = self.hits(batch)
            events = whole_events(hits)
            crossings, power = find_crossings(self, batch, events), self.constants.power
            weights = [None, crossings.paper, *([power_weights(crossings, power)] if power else [])]
            part["counts"] = [np.stack([crossings.counts(len(batch), each) for each in weights], axis=1)]
            part["ecal"] = [centres_and_energies(hits, events)[1][:, ECAL]]
        return part

    def extra_rows(self, sample: str, rows: np.ndarray, truth: Generated) -> list[Row]:
        if not self.is_semi_digital or truth.species[0] in (DIJETS, PHOTON):
            return []
        counts, ecal = self.gathered("counts")[rows], self.gathered("ecal")[rows]
        used = (ecal <= self.max_ecal_fraction * truth.energy) & counts[:, 0].any(axis=1)
        by_correction = dict(zip(("none", "paper", "power"), counts[used].swapaxes(0, 1), strict=False))
        sides = self.geometry.calorimeter("hcal").sides
        return list(hit_rows(sample, subset(truth, used), by_correction, sides, self.binning))
