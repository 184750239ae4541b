from pathlib import Path

import awkward as ak
import pytest
import yaml

JOB = """<?xml version="1.0" encoding="us-ascii"?>
<marlin>
  <constants>
    <constant name="Base" value="out"/>
    <constant name="File">${Base}_REC.slcio</constant>
    <constant name="Slim" value="true"/>
    <constant name="Part" value="writers"/>
  </constants>
  <execute>
    <processor name="Pick"/>
    <processor name="Mine"/>
    <!-- Marlin folds -- from the left. -->
    <if condition="Pick || false && ${Slim}"><group name="Out"/></if>
  </execute>
  <global>
    <parameter name="SkipNEvents" value="1"/>
    <parameter name="MaxRecordNumber" value="0"/>
    <parameter name="GearXMLFile">gear.xml</parameter>
  </global>
  <processor name="Pick" type="EventSelector"><parameter name="EventList">0 1 2 1 4 1</parameter></processor>
  <processor name="Mine" type="Own"><parameter name="Note">a&#10;execute: [Evil]</parameter></processor>
  <include ref="${Part}.xml"/>
</marlin>"""
WRITERS = """<group name="Out">
  <parameter name="DropCollectionTypes">Cluster</parameter>
  <processor name="Writer" type="LCIOOutputProcessor"><parameter name="LCIOOutputFile">${File}</parameter></processor>
</group>"""


@pytest.fixture
def marlin_job(write):
    write("writers.xml", WRITERS)
    return write("job.xml", JOB)


def test_constants_includes_groups_conditions_and_globals_carry_over(makaira, marlin_job, toy, read):
    said = makaira("import", marlin_job, "--output", "job.yaml", "--set", "global.SkipNEvents=2").out
    assert "the processor Mine (Own)" in said
    assert "global settings: GearXMLFile" in said
    assert "#     Note: a execute: [Evil]" in Path("job.yaml").read_text("utf-8")
    makaira("run", "job.yaml", "--input", toy(), "--set", "Base=mine")
    written = read("mine_REC.edm4hep.root")
    assert (written.event_numbers.tolist(), "Clusters" in written, "Hits" in written) == ([2, 4], False, True)
    makaira("run", "job.yaml", "--input", "in.root", "--set", "Slim=false", "--set", "Pick.skip=true", code=0)
    assert not Path("out_REC.edm4hep.root").exists()


def test_a_condition_on_a_processor_without_counterpart_must_be_decided(makaira, marlin_job, write, toy):
    write("job.xml", JOB.replace("Pick || false", "Mine.ok"))
    assert "--set Mine_ok=true" in makaira("import", "job.xml", "--output", "job.yaml").out
    assert "undefined constant 'Mine_ok'" in makaira("run", "job.yaml", "--input", toy(), code=2).err


def test_a_job_without_any_counterpart_still_runs(makaira, write, toy):
    write("a.xml", '<marlin><execute><processor name="A"/></execute><processor name="A" type="B"/></marlin>')
    assert "only copies its input" in makaira("import", "a.xml", "--output", "a.yaml").out
    makaira("run", "a.yaml", "--input", toy())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('value="writers"', 'value="other"', "other.xml does not exist; give Part with --set"),
        ('value="writers"', 'value="job"', "includes form a cycle"),
        ('value="out"', 'value="${File}"', "defined by themselves"),
        ("</global>", "", "not well-formed XML: mismatched tag: line 23"),
        ('<processor name="Mine"/>', '<processor name="Mien"/>', "did you mean 'Mine'"),
        ("Pick || false", "Pick || (", "cannot read the condition"),
    ],
)
def test_a_faulty_job_is_refused_with_its_cause(makaira, marlin_job, write, old, new, expected):
    write("job.xml", JOB.replace(old, new))
    assert expected in makaira("import", "job.xml", "--output", "job.yaml", code=2).err
    assert not Path("job.yaml").exists()


@pytest.fixture
def standard(shared, makaira):
    def imported(model, *settings):
        options = [word for each in (f"DetectorModel={model}", *settings) for word in ("--set", each)]
        xml = shared / "data/public/marlin/ild/MarlinStdReco.xml"
        return makaira("import", xml, "--output", "reco.yaml", "--overwrite", *options).out

    return imported


@pytest.mark.parametrize(("model", "name"), [("ILD_l2_v02", "l2_nnh_rec"), ("ILD_l5_o1_v02", "l5_uds91_rec")])
def test_ilds_reconstruction_runs_on_its_rec_files(standard, makaira, shared, read, model, name):
    assert "The input must hold MarlinTrkTracks, since MyFullLDCTracking_MarlinTrk" in standard(model)
    makaira("run", "reco.yaml", "--input", shared / f"data/lcio/{name}.slcio")
    dst = read("StandardReco_DST.edm4hep.root")
    assert ak.sum(dst["PFOs"].energy) == pytest.approx(ak.sum(dst["PandoraPFOs"].energy), rel=0.05)
    assert ("MCParticle" in dst, (dst.collection("RecoMCTruthLink")["to.index"] >= 0).all()) == (False, True)


def test_a_threshold_of_one_part_changes_that_part_once_it_is_meant(standard, makaira, shared, read):
    job, counts = ("run", "reco.yaml", "--input", shared / "data/lcio/l5_uds91_rec.slcio", "--overwrite"), []
    for threshold in (0.5, 2):
        standard("ILD_l5_o1_v02", f"MyEcalEndcapDigi.threshold={threshold}")
        makaira(*job, "--set", "miscalibrated=true")
        written = read("StandardReco_REC.edm4hep.root")
        counts.append([len(written.collection(f"MakairaEcal{part}CollectionRec")) for part in ("Barrel", "Endcaps")])
    assert (counts[1][0], counts[1][1] < 0.7 * counts[0][1]) == (counts[0][0], True)
    assert "part_thresholds" in makaira(*job, code=2).err


def test_other_factors_give_a_description_of_its_own(standard, makaira):
    assert "reco.detector.yaml describes its detector" in standard("ILD_l2_v02", "MuonCalibration=60")
    parts = yaml.safe_load(Path("reco.detector.yaml").read_text("utf-8"))["calorimeters"]["muon"]["parts"]
    assert [list(part["scale"].values()) for part in parts] == [[60], [60]]
    assert "muon.parts[0].scale" in makaira("check", "reco.yaml", code=2).err


def test_the_other_public_jobs(shared, makaira, read):
    for name in ("sdhcal_arbor", "sdhcal_ild_extended_dst"):
        makaira("import", shared / f"data/public/marlin/{name}.xml", "--output", f"{name}.yaml")
    makaira(
        "run", "sdhcal_ild_extended_dst.yaml", "--input", shared / "data/lcio/l2_nnh_rec.slcio", "--output", "a.root"
    )
    assert ("HCalBarrelRPCHits" in read("a.root"), "TPCCollection" in read("a.root")) == (True, False)
