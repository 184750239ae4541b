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


@pytest.fixture
def on_real_tracks(shared, tmp_path, monkeypatch):
    """For our PFOs and then Pandora's: the scorer's figures, and each event's energy over the true one."""
    monkeypatch.syspath_prepend(shared / "tools")
    import score_particles as scorer

    def scores(name):
        sample, peer = (shared / f"data/tracked/{name}.{kind}" for kind in ("edm4hep.root", "pandora.csv"))
        Pipeline("ild-tracks", {"tracks": "MarlinTrkTracks"}).run(sample, output=(ours := tmp_path / "pfos.root"))
        truth = scorer.read_truth(sample)
        methods = [scorer.Score(truth, scorer.read_pfos(path, len(truth))) for path in (ours, peer)]
        return [(method.figures(np.arange(len(method.energy))), method.energy) for method in methods]

    return scores


@pytest.mark.parametrize("sample", ["uds91", "nnh", "tautau"])
def test_real_tracks_give_better_energies_than_pandoras(on_real_tracks, sample):
    (ours, _), (peer, _) = on_real_tracks(sample)
    assert ours["energy RMS90"] < 0.85 * peer["energy RMS90"]
    assert abs(ours["energy bias"]) < 1


def test_real_tracks_give_better_particles_than_pandoras(on_real_tracks):
    (ours, _), (peer, _) = on_real_tracks("nnh")
    for figure in ("photons > 1 GeV found", "K0L, n > 3 GeV found", "electrons named", "muons named"):
        assert ours[figure] > peer[figure], figure
    for figure in ("photons > 1 GeV fake", "neutral hadrons > 1 GeV fake", "hadrons named leptons", "energy plain RMS"):
        assert ours[figure] < peer[figure], figure


@pytest.mark.parametrize("sample", ["uds91", "nnh", "tautau", "ttbar"])
def test_no_event_is_wildly_high_unless_pandoras_is_too(on_real_tracks, sample):
    (_, ours), (_, peer) = on_real_tracks(sample)
    assert not np.flatnonzero((ours > 1.25) & (peer <= 1.25)).tolist()
