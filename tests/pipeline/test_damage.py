"""A flipped bit is an error, or changes nothing. ROOT's hadd, which verifies our checksums too, merges our files."""

import shutil
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
import uproot

from pipeline import MakairaError
from pipeline.base.errors import InputError
from pipeline.io.inputs import open_input
from pipeline.io.writer import write_histograms
from pipeline.testing import make_events


def everything(name, only=None):
    with closing(open_input(Path(name))) as file:
        batch = file.read(0, file.entries)
        collections = [batch.stored(name) for name in only or file.origin.types]
        columns = [(c.name, c.offsets.tobytes(), [c[path].tobytes() for path in c.type.columns]) for c in collections]
        lists = [c[f"{member}.offsets"].tobytes() for c in collections for member in c.type.lists]
        return columns, lists, repr(batch.parameters), repr(file.origin).replace(str(name), ""), file.versions()


def flipped(name, position, bit=0):
    content = bytearray(Path(name).read_bytes())
    content[position] ^= 1 << bit
    Path("flipped.root").write_bytes(content)
    return "flipped.root"


@pytest.fixture
def whole(toy):
    return toy(parameters=[{"weight": np.float64([n + 0.5])} for n in range(8)])


def test_no_flipped_bit_changes_what_is_read(whole):
    expected, rng, noticed = everything(whole), np.random.default_rng(0), 0
    for position in rng.integers(Path(whole).stat().st_size, size=40):
        with suppress(InputError):
            noticed += 1
            assert everything(flipped(whole, position, rng.integers(8))) == expected, position
            noticed -= 1
    assert noticed > 10


@pytest.mark.parametrize(
    ("table", "field"), [("events", "energy"), ("events", "GPDoubleValues"), ("metadata", "GPStringKeys")]
)
def test_a_damaged_page(whole, table, field):
    with uproot.open(whole) as file:
        ntuple = file[table]
        number = ntuple.field_names.index(field)
        column = next(column for column in ntuple.column_records if column.field_id == number)
        place = ntuple.page_link_list[0][column.idx].pages[0].locator
    with pytest.raises(InputError, match=rf"flipped\.root: .*a page of '{table}' fails its checksum"):
        everything(flipped(whole, place.offset + place.num_bytes - 1))


def test_a_damaged_envelope_anchor_or_key(whole):
    with uproot.open(whole) as file:
        ntuple, key = file["events"], file.key("events")
        places = {
            "the header of 'events' fails": ntuple.member("fSeekHeader") + 100,
            "the footer of 'events' fails": ntuple.member("fSeekFooter") + 20,
            "a page list of 'events' fails": ntuple.footer.cluster_group_records[0].page_list_link.locator.offset + 44,
            "Anchor checksum": key.fSeekKey + key.fKeylen + 20,
            "list of contents disagrees": Path(whole).read_bytes().index(b"events", file.fSeekKeys),
        }
    for expected, position in places.items():
        with pytest.raises(InputError, match=expected):
            everything(flipped(whole, position))


def test_a_page_that_root_wrote(checkout):
    path = checkout / "steering/data/example.edm4hep.root"
    with uproot.open(path) as file:
        place = next(column.pages[0].locator for column in file["events"].page_link_list[0] if column.pages)
    with pytest.raises(InputError, match="a page of 'events' fails its checksum"):
        everything(flipped(path, place.offset + place.num_bytes))


@pytest.mark.parametrize("before_content", [2, 6], ids=["the end of its items", "its number of entries"])
def test_a_damaged_basket_header(ddsim, before_content):
    with uproot.open(ddsim) as file:
        branch = file["events/MCParticles/MCParticles.PDG"]
        content = int(branch.member("fBasketSeek")[0]) + branch.basket(0).member("fKeylen")
    with pytest.raises(InputError, match=r"a basket of MCParticles\.PDG disagrees with the tree's index"):
        everything(flipped(ddsim, content - before_content, bit=2), ["MCParticles"])


def test_each_file_has_its_own_uuid(toy):
    write_histograms(Path("c.root"), {"h": np.histogram([1.0])})
    found = []
    for name in (toy("a.root"), toy("b.root"), "c.root"):
        with uproot.open(name) as file:
            found.append(file.file.uuid)
    assert len({uuid.node for uuid in found}) == 3  # so two machines with one clock and one address differ too
    with closing(open_input(Path("a.root"))) as file:
        assert file.uuid == str(found[0])


@pytest.fixture
def hadd():
    if not (program := shutil.which("hadd")):
        pytest.skip("ROOT's hadd is not installed")

    def merge(*names, options=()):
        ended = subprocess.run([program, *options, "joined.root", *names], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return "joined.root"

    return merge


@pytest.mark.parametrize("options", [[], ["-fk"]], ids=["compressed anew", "pages copied"])
def test_hadd_merges_our_files(hadd, toy, read, contents, options):
    def part(name, first, events):
        parameters = [{"n": np.int32([n])} for n in range(first, first + events)]
        return toy(name, events, first, parameters=parameters, frames={"runs": [{"part": [name]}]})

    joined = hadd(part("a.root", 0, 5), part("empty.root", 5, 0), part("b.root", 5, 6), options=options)
    assert contents(joined) == contents(toy("all.root", 11))
    batch = read(joined)
    assert [frame["n"].tolist() for frame in batch.parameters] == [[n] for n in range(11)]
    assert [run["part"] for run in batch.origin.runs] == [["a.root"], ["empty.root"], ["b.root"]]
    assert batch.origin.metadata == {"Hits__CellIDEncoding": ["layer:8,x:-8"]}


def test_parts_with_different_encodings_are_not_decoded_alike(hadd, toy, read):
    with pytest.raises(MakairaError, match="joins files that differ in Hits__CellIDEncoding"):
        read(hadd(toy("a.root"), toy("b.root", encoding="x:8,layer:8")))


def test_parts_with_different_types_are_not_read_alike(hadd, save, read):
    kinds = "TrackMCParticleLink", "ClusterMCParticleLink"  # which are stored alike
    names = [save(f"{kind}.root", make_events({"Links": kind}, [{}])) for kind in kinds]
    with pytest.raises(MakairaError, match="joins files that differ in the type or ID of Links"):
        read(hadd(*names))


def test_what_hadd_joins_is_accounted_for_part_by_part(hadd, makaira, toy, copying, read):
    toy()
    for number in range(3):
        makaira("run", copying, "--input", "in.root", "--shard", f"{number}/3", "--output", f"{number}.root")
    joined = hadd("0.root", "1.root")
    assert "a shard is missing" in makaira("merge", joined, "--output", "all.root", code=1).err
    said = makaira("run", copying, "--input", joined, "--input", "1.root", code=2).err
    assert "part 2 of joined.root and 1.root hold the same events" in said
    makaira("merge", joined, "2.root", "--output", "all.root")
    assert read("all.root").event_numbers.tolist() == list(range(8))
    said = makaira("run", copying, "--input", hadd("0.root", "1.root", "0.root", options=["-f"]), code=2).err
    assert "part 1 of joined.root and part 3 of joined.root hold the same events" in said
