"""The shipped detectors, beside the experiments' own files and Pandora."""

import awkward as ak
import numpy as np
import pytest

from pipeline import InputError, Pipeline, SteeringError

REC_FILES = [
    ("cld-reconstruct", "public/cld_rec_podio1.2.root", {}),
    ("ild-reconstruct", "lcio/l2_nnh_rec.slcio", {}),
    ("ild-reconstruct", "lcio/l5_uds91_rec.slcio", {"detector": "ILD_l5_o1_v02"}),
]


@pytest.mark.parametrize(("steering", "name", "settings"), REC_FILES)
def test_a_rec_file_gets_our_pfos_beside_pandoras(shared, tmp_path, steering, name, settings):
    Pipeline(steering, settings).run(shared / "data" / name, output=tmp_path / "out.root")
    made = Pipeline("convert").run(tmp_path / "out.root", collect=["PFOs", "PandoraPFOs"])
    assert ak.sum(made["PFOs"].energy) == pytest.approx(ak.sum(made["PandoraPFOs"].energy), rel=0.08)


def test_a_file_of_another_detector_is_told_which_to_name(shared):
    with pytest.raises(SteeringError, match="give --set detector=ILD_l5_o1_v02 or --set detector=ILD_l5_o2_v02"):
        Pipeline("ild-tracks").check(shared / "data/tracked/l5_uds91.edm4hep.root")


def test_the_scintillators_hits_are_not_taken_for_the_sdhcals(shared):
    with pytest.raises(InputError, match="threshold level"):
        Pipeline("ild-reconstruct", {"detector": "ILD_l5_o2_v02"}).run(
            shared / "data/lcio/l5_uds91_rec.slcio", collect="PFOs"
        )


@pytest.mark.parametrize(
    ("name", "detector", "groups"),
    [
        ("lcio/l5_uds91_rec.slcio", "ILD_l5_o1_v02", [["EcalBarrelCollectionRec"], ["HcalBarrelCollectionRec"]]),
        ("lcio/l2_nnh_rec.slcio", "ILD_l2_v02", [["EcalBarrelCollectionRec", "EcalEndcapsCollectionRec"]]),
        ("public/cld_rec_podio1.2.root", "CLD_o2_v06", [["ECALBarrel", "ECALEndcap"], ["HCALBarrel", "HCALEndcap"]]),
    ],
)
def test_our_hits_are_the_experiments(shared, name, detector, groups):
    prefixes = {"ecal": "Our", "hcal": "Our", "muon": "Our", "lumical": "Our", "lhcal": "Our"}
    prefixes = dict(list(prefixes.items())[: 3 if "CLD" in detector else 5])
    names = [prefix + name for group in groups for name in group for prefix in ("Our", "")]
    made = Pipeline("ild-digitize", {"detector": detector, "prefixes": prefixes}).run(
        shared / "data" / name, collect=names
    )
    for group in groups:
        ours, own = (
            np.concatenate([made.events.collection(p + name)["energy"] for name in group]) for p in ("Our", "")
        )
        assert (len(ours), ours.sum()) == pytest.approx((len(own), own.sum()), rel=0.02)


@pytest.mark.parametrize(
    ("name", "table", "detector", "most"),
    [
        ("l5_uds91", "l5_uds91.o1", "ILD_l5_o1_v02", 0.80),
        ("l5_uds91", "l5_uds91.o2", "ILD_l5_o2_v02", 0.80),
        ("cld_uds91", "cld_uds91", "CLD_o2_v06", 0.78),
        ("cld_nnh", "cld_nnh", "CLD_o2_v06", 0.78),
    ],
)
def test_jets_beat_pandora(shared, tmp_path, monkeypatch, name, table, detector, most):
    monkeypatch.syspath_prepend(shared / "tools")
    import score_particles

    sample, output = shared / f"data/tracked/{name}.edm4hep.root", tmp_path / "out.root"
    Pipeline("ild-tracks", {"detector": detector}).run(sample, output=output)
    scores = score_particles.compare(str(sample), str(output), str(sample.with_name(f"{table}.pandora.csv")))
    ours, pandoras = scores["energy RMS90"][:, 0]
    assert ours < most * pandoras
    assert abs(scores["energy bias"][0, 0]) < 1
