"""Against SimDigital, Pandora and APRIL on the same events."""

import awkward as ak
import numpy as np
import pytest

from pipeline import Pipeline
from processors.common.statistics import jet_resolution, mean_rms_90

SDHCAL = ["HcalBarrelCollectionDigi", "HcalEndcapsCollectionDigi", "HcalEndcapRingCollectionDigi"]
ECAL = ["EcalBarrelCollectionRec", "EcalEndcapsCollectionRec", "EcalEndcapRingCollectionRec"]
GAPS = ["EcalBarrelCollectionGapHits", "EcalEndcapsCollectionGapHits"]


def reconstruct(shared, steering, sample, names):
    made = Pipeline(steering).run(shared / "data" / "ild" / f"{sample}.edm4hep.root", collect=names)
    return made, np.genfromtxt(shared / "data" / "peer" / f"{sample}.csv", delimiter=",", names=True)


@pytest.mark.parametrize("sample", ["uds91", "k0l_barrel", "muons"])
def test_hits_match(shared, sample):
    made, peer = reconstruct(shared, "ild-digitize", sample, SDHCAL + ECAL + GAPS)

    def energies(names):
        return np.concatenate([made.events.collection(name)["energy"] for name in names])

    for level, tolerance in ((1, 0.015), (2, 0.02), (3, 0.04)):
        assert np.sum(energies(SDHCAL) == level) == pytest.approx(peer[f"n{level}"].sum(), rel=tolerance)
    for names, key in ((ECAL, "ecal"), (GAPS, "ecal_gap")):
        assert len(energies(names)) == pytest.approx(peer[f"{key}_hits"].sum(), rel=0.002)
        assert energies(names).sum() == pytest.approx(peer[f"{key}_energy"].sum(), rel=0.005)


@pytest.mark.parametrize(
    ("sample", "energy", "ratio"),
    [("uds30", 30, 1), ("uds91", 91.2, 0.9), ("uds200", 200, 0.9), ("uds91_endcap", 91.2, 1)],
)
def test_jets_beat_pandora_and_april(shared, sample, energy, ratio):
    made, peer = reconstruct(shared, "ild-tracks", sample, "PFOs")
    ours = ak.sum(made["PFOs"].energy, axis=1).to_numpy()
    assert mean_rms_90(ours)[0] == pytest.approx(energy, rel=0.01)
    assert jet_resolution(ours) < min(
        ratio * jet_resolution(peer["pandora_energy"]), jet_resolution(peer["april_energy"])
    )
