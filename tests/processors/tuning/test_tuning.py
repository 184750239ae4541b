import awkward as ak
import pytest

from pipeline import InputError, Pipeline
from pipeline.base.files import shipped_folder
from pipeline.steering.yaml_file import load_model
from processors.detector.description import Detector


def drafted(sample, folder, *ignore):
    Pipeline("draft-detector", {"Draft.ignore": list(ignore)}).run(sample, output=folder / "mine.yaml")
    return load_model(folder / "mine.yaml", Detector)


@pytest.mark.parametrize(
    ("sample", "name", "ignore"),
    [("cld_nnh", "CLD_o2_v06", []), ("l5_uds91", "ILD_l5_o1_v02", ["*RPC*"]), ("l5_uds91", "ILD_l5_o2_v02", ["Hcal*"])],
)
def test_a_draft_finds_what_k4geo_and_the_experiment_say(shared, tmp_path, sample, name, ignore):
    ours = drafted(shared / f"data/tracked/{sample}.edm4hep.root", tmp_path, *ignore)
    known = load_model(shipped_folder() / f"detectors/{name}.yaml", Detector)
    assert (ours.field, ours.tracker.tracks) == (known.field, known.tracker.tracks)
    for key in ("ecal", "hcal"):
        own, true = ours.calorimeters[key], known.calorimeters[key]
        assert (own.sides, bool(own.level_energies)) == (true.sides, bool(true.level_energies))
        assert (own.barrel_radius, own.endcap_z) == pytest.approx((true.barrel_radius, true.endcap_z), abs=6)
        assert own.cell_size == pytest.approx(true.cell_size, rel=0.01)
        assert [part.sim_names for part in own.parts] == [part.sim_names for part in true.parts]
        # CLD's own scale is for the three quarters of the deposits that come within its 10 ns; a draft takes 100 ns.
        share = 0.75 if (name, key) == ("CLD_o2_v06", "hcal") else 1
        expected = {layer: share * scale for layer, scale in true.parts[0].scale.items()}
        assert own.parts[0].scale == pytest.approx(expected, rel=0.05 if key == "ecal" else 0.2)
        assert [part.layers for part in own.parts] == [part.layers for part in true.parts]


def test_two_technologies_in_one_volume_must_be_chosen_from(shared, tmp_path):
    with pytest.raises(InputError, match=r"measure the same layers.*--ignore"):
        drafted(shared / "data/tracked/l5_uds91.edm4hep.root", tmp_path)


def test_too_few_events_say_what_is_needed(shared, tmp_path):
    sample = shared / "data/tracked/cld_nnh.edm4hep.root"
    with pytest.raises(InputError, match="too few events"):
        Pipeline("draft-detector").run(
            shared / "data/ild/muons.edm4hep.root", output=tmp_path / "a.yaml", max_events=20
        )
    pytest.importorskip("torch")
    with pytest.raises(InputError, match="tuning needs 100, and better 300 dijets, but got 80"):
        Pipeline("tune", {"detector": "CLD_o2_v06"}).run(sample, output=tmp_path / "tuned")
    assert not list(tmp_path.iterdir())


def test_a_draft_is_tuned_and_used_without_an_edit(shared, tmp_path):
    pytest.importorskip("torch")
    samples = [shared / f"data/tracked/cld_{name}.edm4hep.root" for name in ("nnh", "uds91")]
    drafted(samples[0], tmp_path)
    settings = {"detector": tmp_path / "mine.yaml", "Tuning.mixtures": 1, "Tuning.epochs": 1}
    Pipeline("tune", settings).run(samples, output=tmp_path / "tuned")
    assert "fitted to 152 events. These figures are from 38 others" in (tmp_path / "tuned/report.md").read_text("utf-8")
    (tmp_path / "mine.yaml").unlink()
    pfos = Pipeline("ild-tracks", {"tuning": tmp_path / "tuned"}).run(samples[1], collect="PFOs")["PFOs"]
    assert ak.mean(ak.sum(pfos.energy, axis=1)[4::5]) == pytest.approx(91.2, rel=0.03)
