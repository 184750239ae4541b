import numpy as np
import pytest

from pipeline import Batch, Collection
from pipeline.events.cellid import bit_field
from processors.energy.angular import AngularCorrection
from processors.energy.estimator import EnergyEstimator
from processors.flow.clusters import make_clusters


class Shower:
    """One event with one cluster, made of hits that are placed by hand."""

    def __init__(self, type=0, **settings):
        self.type, self.settings, self.hits = type, settings, {}

    def add(self, name, positions, energy=1, stave=0):
        positions = np.atleast_2d(positions).astype(float)
        rows = np.column_stack([positions, np.broadcast_to(energy, len(positions)), np.full(len(positions), stave)])
        self.hits[name] = np.concatenate([self.hits.get(name, np.empty((0, 5))), rows])
        return self

    def barrel(self, positions, level=1, stave=5):
        return self.add("HcalBarrelCollectionDigi", positions, level, stave)

    def batch(self):
        reader, collections = AngularCorrection(**self.settings), {}
        for name, _, part in reader.sources:
            rows = self.hits.get(name, np.empty((0, 5)))
            columns = {"position": rows[:, :3], "energy": rows[:, 3]}
            if rows[:, 4].any():
                columns["cellID"] = bit_field(part.encoding, "stave").encode(rows[:, 4].astype(np.int64))
            collections[name] = Collection.of("CalorimeterHit", [0, len(rows)], columns)
        batch = Batch.of(collections)
        hits, pool = reader.hits(batch), reader.hit_pool(batch)
        labels = np.zeros(len(pool), np.int64)
        batch.store["Showers"] = make_clusters(hits, pool, labels, np.array([0, 1]), np.array([self.type]), {})
        return batch

    def run(self, *steps):
        batch = self.batch()
        for kind, settings in steps:
            processor = kind(**self.settings | settings)
            processor.init()
            batch.store[processor.output] = processor.process(batch)[processor.output]
        return batch.collection(processor.output)

    def counts(self, **settings):
        return self.run((AngularCorrection, settings))["shapeParameters"]

    def cluster(self, calibration="ild", **settings):
        common = {"calibration": calibration}
        return self.run((AngularCorrection, common), (EnergyEstimator, common | settings))

    def energy(self, **settings):
        return float(self.cluster(**settings)["energy"][0])


@pytest.fixture
def shower():
    return Shower


@pytest.fixture
def round_calibration(tmp_path):
    """Constants with which results can be worked out by hand."""
    path = tmp_path / "round.yaml"
    path.write_text(
        """
        method: density
        correction: power
        ecal: {electromagnetic: 1, hadronic: 1}
        power: {exponents: [1, 0.5, 0], gap_weight: 1, gap_width: 60, leakage_weight: 2, leakage_depth: 100}
        density:
          ecal: {radius: 20, knots: [1, 2, 4, 8]}
          hcal: {radius: 35, knots: [1, 4, 16, 64]}
          ecal_energy: [2, 1, 1, 1]
          ecal_hits: [0.01, 0, 0, 0]
          N1: [0.1, 0.05, 0.05, 0.05]
          N2: [0.2, 0.2, 0.2, 0.2]
          N3: [0.3, 0.5, 0.5, 0.5]
          muon_energy: 1.5
          response: {scale: 1, power: 1, offset: 0, knee: 1, endcap: 0.5}
        photons: {ecal_energy: 0.9, ecal_hits: 0.001, response: {scale: 2, power: 1, offset: 1, knee: 1}}
        """
    )
    return path
