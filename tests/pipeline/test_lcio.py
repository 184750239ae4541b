import json
import shutil
import tracemalloc
from contextlib import closing
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from sio import collection, event, parameters, text, words

from pipeline import InputError, Pipeline
from pipeline.events.model import collection_id
from pipeline.io.inputs import open_input


def whole(path):
    with closing(open_input(Path(path))) as file:
        batch = file.read(0, file.entries)
        return batch, {name: batch.stored(name).loaded() for name in file.origin.types}, batch.parameters


def hit(tag, energy):
    return words("iif3fiII", tag, -2, energy, 1, 2, 3, 0, 0, tag)


def toy_event(number, compress=True):
    relation = parameters(strings={"FromType": ["MCParticle"], "ToType": ["CalorimeterHit"]})
    mother = words("Iiiii3df3fff3f2i", 11, 0, 111, 2, 0, 0, 0, 0, 0, 0, 0, 5, 0.135, 0, 0, 0, -1, 501, 0)
    daughter = words("IiIiiI3df3fff3d3f3f2i", 12, 1, 11, 22, 1, 1 << 31, 4, 5, 6, *[0] * 6, 7, 8, 9, *[0] * 8)
    collections = {
        "MCParticle": collection("MCParticle", [mother, daughter]),
        "Hits": collection(
            "CalorimeterHit", [hit(1, 0.5), hit(2, number)], (31, 29), parameters(floats={"y": [number]})
        ),
        "Hot": collection("CalorimeterHit", [words("I", 2), words("I", 0)], (18,)),
        "Truth": collection("LCRelation", [words("II", 12, 2)], own=relation),
        "Odd": collection("LCRelation", [words("IIf", 1, 21, 0.25)], (31,)),
        "Free": collection(
            "LCGenericObject", [words("3i2ifdI", 2, 1, 1, 3, 4, 0.5, 1e100, 21), words("3iI", 0, 0, 0, 22)]
        ),
        "Fixed": collection("LCGenericObject", [words("idI", 9, 2.5, 23)], (31,), sizes=words("3i", 1, 0, 1)),
        "Raw": collection("TrackerRawData", [words("iii3h", 5, 6, 3, 1, -2, 3) + words("I", 24)] * 2),
        "Numbers": collection("LCIntVec", [words("i2iI", 2, 8, 9, 25), words("iiI", 1, 7, 26)]),
        "Words": collection("LCStrVec", [words("i", 2) + text("hello") + text("ab") + words("I", 27)]),
    }
    if number:
        collections["Late"] = collection("RawCalorimeterHit", [words("iiI", 3, 40, 28)])
    return event(number, collections, parameters(floats={"_weight": [0.5 * number]}), compress)


@pytest.fixture
def toy_lcio():
    Path("toy.slcio").write_bytes(b"".join(toy_event(number, compress=number != 1) for number in range(4)))
    return "toy.slcio"


def test_members_and_relations(toy_lcio):
    batch, _, frames = whole(toy_lcio)
    assert batch["EventHeader"].weight[:, 0].tolist() == [1, 0.5, 1, 1.5]
    assert batch["Hits"].cellID[3].tolist() == [0xFFFFFFFE_00000001, 0xFFFFFFFE_00000002]
    assert batch["Hot"].energy.tolist() == [[0], [1], [2], [3]]
    assert batch["Late"].amplitude.tolist() == [[], [40], [40], [40]]
    assert batch.related("MCParticle", "daughters").PDG[0].tolist() == [[22], []]
    assert batch["MCParticle"].endpoint.z[0].tolist() == [6, 9]
    assert (batch["MCParticle"].helicity[0, 0], batch["MCParticle"].simulatorStatus[0, 1]) == (-1, 0)
    assert batch.related("Truth", "from").energy[3].tolist() == [3]
    assert (batch.related("Truth", "to").PDG[3].tolist(), batch["Truth"].weight[3].tolist()) == ([22], [1])
    assert (batch.origin.metadata["Hits__y"], frames[2]["Hits__y"]) == ([0], [2])


def test_what_edm4hep_has_no_place_for_is_user_data_even_after_converting(toy_lcio, makaira):
    makaira("run", "convert", "--input", toy_lcio, "--output", "toy.root")
    batch = whole("toy.root")[0]
    expected = {
        "MCParticle_colorFlow": [501, 0, 0, 0],
        "Free_ints": [3, 4],
        "Free_ints_VecLenghts": [0, 2, 2],
        "Free_doubles": [1e100],
        "Fixed_ints": [9],
        "Fixed_doubles": [2.5],
        "Raw_adcValues": [1, -2, 3] * 2,
        "Numbers": [8, 9, 7],
        "Numbers_VecLenghts": [0, 2, 3],
        "Words_text": list(b"helloab"),
        "Words_text_VecLenghts": [0, 5, 7],
        "Odd_weight": [0.25],
        "Odd_to_collectionID": [collection_id("Free")],
    }
    assert {name: batch[name][2].tolist() for name in expected} == expected


@pytest.mark.parametrize("split", [["--skip", 2], ["--shard", "1/2"], ["--skip", 2, "--jobs", 2]])
def test_a_job_can_take_a_part(toy_lcio, makaira, split):
    makaira("run", "convert", "--input", toy_lcio, "--output", "part.root", *split)
    assert whole("part.root")[0]["Hits"].energy[:, 1].tolist() == [2, 3]


def test_dump_check_and_produce(toy_lcio, makaira):
    assert "4 events, LCIO 2.22" in makaira("dump", toy_lcio).out
    assert "Hits[1]" in makaira("dump", toy_lcio, "--event", 1, "--collection", "Hot").out
    makaira("check", "convert", "--input", toy_lcio)
    makaira("produce", "convert", "--input", toy_lcio, "--folder", "out")
    assert [whole(path)[0].event_numbers.tolist() for path in Path("out").rglob("*.root")] == [[0, 1, 2, 3]]


def test_a_copy_is_not_read_twice(toy_lcio, makaira):
    shutil.copy(toy_lcio, "copy.slcio")
    assert "given twice" in makaira("run", "convert", "--input", "*.slcio", code=2).err


def test_only_what_is_used_is_decoded():
    broken = collection("CalorimeterHit", [words("i", 1)] * 3)
    Path("a.slcio").write_bytes(event(0, {"Hits": collection("CalorimeterHit", [hit(1, 2)], (31, 29)), "Bad": broken}))
    with closing(open_input(Path("a.slcio"))) as file:
        assert file.read(0, 1)["Hits"].energy.tolist() == [[2]]
        with pytest.raises(InputError, match=r"a\.slcio: the collection Bad has more objects than its block can hold"):
            file.read(0, 1).collection("Bad")


def test_a_file_that_is_cut_off_anywhere_within_an_event_is_refused():
    first, second = toy_event(0), toy_event(1)
    for size in range(1, len(second) - 3):  # the last bytes may be padding
        Path("cut.slcio").write_bytes(first + second[:size])
        with pytest.raises(InputError, match="cut off"):
            whole("cut.slcio")


def test_no_damage_gives_more_than_an_error_or_takes_much_memory():
    clean, rng, errors = toy_event(1, compress=False), np.random.default_rng(0), 0
    Path("a.slcio").write_bytes(clean)
    whole("a.slcio")  # so that the kernels are there
    tracemalloc.start()
    for _ in range(300):
        content = np.frombuffer(clean, ">u4").copy()
        content[rng.integers(len(content))] = rng.choice([0, 1, 1000, 2**28, 2**31 - 1, 2**32 - 1])
        Path("a.slcio").write_bytes(content.tobytes())
        try:
            whole("a.slcio")
        except InputError:
            errors += 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (errors > 50, peak < 30e6) == (True, True)


@pytest.mark.parametrize("name", ["l2_nnh_rec", "l5_uds91_rec"])
def test_counts_and_sums_are_the_librarys(shared, name):
    batch = whole(shared / f"data/lcio/{name}.slcio")[0]
    for entry, expected in enumerate(json.loads((shared / f"data/lcio/{name}.json").read_text())):
        for key, known in expected["collections"].items():
            own = batch.collection(key)
            assert (own.counts[entry], batch.stored(key).type.is_subset) == (known["length"], known["subset"]), key
            if member := "energy" in known and next((m for m in ("energy", "eDep") if m in own.type.columns), None):
                assert own[member][own.events == entry].sum(dtype=float) == pytest.approx(known["energy"], 1e-6), key


def test_the_public_files_convert_whole(shared, makaira):
    paths = sorted((shared / "data/public").glob("*.slcio"))
    assert "only 1.4 and later" in makaira("dump", paths.pop(), code=1).err
    for path in paths:
        makaira("run", "convert", "--input", path, "--output", "out.root", "--overwrite")
        original, copy = whole(path)[1], whole("out.root")[1]
        assert {name: len(each) for name, each in copy.items()} == {name: len(each) for name, each in original.items()}
    assert len(whole(shared / "data/public/ild_dst_lcio1.11.slcio")[1]["PandoraPFOs"]) == 6753


def test_the_same_events_in_both_formats_give_the_same_particles(shared):
    paths = [shared / f"data/lcio/l2_nnh_sim.{ending}" for ending in ("slcio", "edm4hep.root")]
    names = ["PFOs", "HcalBarrelCollectionDigi", "EcalBarrelCollectionRec"]
    lcio, edm4hep = (Pipeline("ild").run(path, collect=names) for path in paths)
    for name in names:
        assert ak.num(lcio[name]).tolist() == ak.num(edm4hep[name]).tolist()
        assert ak.flatten(lcio[name].energy).to_numpy() == pytest.approx(
            ak.flatten(edm4hep[name].energy).to_numpy(), 1e-4
        )
