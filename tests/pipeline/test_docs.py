"""The examples, and the code in the docs, run as written."""

import csv
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uproot

from pipeline.base.files import shipped_folder

PAGES = [
    "steering",
    "plugins",
    "files",
    *(f"manual/{name}" for name in ("reconstruct", "processor", "marlin", "detector")),
]


def wording(line):
    """Without numbers, which vary with the machine."""
    return re.sub(r"[-\d.\s]+", " ", line).strip()


@pytest.fixture
def follow(makaira, checkout):
    """Does what a page says. A block that starts with a name is saved, and a `text` block must have been printed."""

    def page(name):
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", (checkout / f"docs/{name}.md").read_text("utf-8"), re.M | re.S)
        namespace, printed = {"__name__": "__main__"}, []
        for language, code in blocks:
            if file := re.match(r"(?:#|<!--) (\w+\.(yaml|py|xml))( -->)?\n", code):
                Path(file[1]).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(compile(code, name, "exec"), namespace)
            for line in code.splitlines() if language == "sh" else ():
                command, _, target = line.partition(" > ")
                said = makaira(*shlex.split(command.removeprefix("makaira ")))
                printed += map(wording, (said.out + said.err).splitlines())
                if target:
                    Path(target).write_text(said.out, encoding="utf-8")
            if language == "text":
                assert {*map(wording, code.splitlines())} <= {*printed}
        assert printed or len(namespace) > 1, "the page has nothing to run"

    Path("events.edm4hep.root").symlink_to(shipped_folder() / "data/example.edm4hep.root")
    return page


@pytest.mark.parametrize("page", PAGES)
def test_the_code_in_the_docs(follow, page):
    follow(page)


def test_the_manual_on_analysis_gives_the_higgs_peak(follow, shared):
    pytest.importorskip("fastjet")
    Path("nnh.edm4hep.root").symlink_to(shared / "data/tracked/nnh.edm4hep.root")
    Path("pandora.csv").symlink_to(shared / "data/tracked/nnh.pandora.csv")
    follow("manual/analyse")
    assert Path("higgs/mass.pdf").read_bytes().startswith(b"%PDF")
    rows = [
        row
        for row in csv.DictReader(Path("higgs/mass.csv").read_text("utf-8").splitlines())
        if row["pfos"] == "Makaira"
    ]
    assert 120 <= float(max(rows, key=lambda row: float(row["events"]))["from"]) <= 126


def test_the_manual_on_calibrations_and_productions(follow, makaira, shared):
    samples = {name: shared / f"data/ild/k0l_{name}.edm4hep.root" for name in ("calibration", "barrel", "20gev")}
    makaira("merge", samples["calibration"], samples["barrel"], "--output", "kaons.edm4hep.root")
    Path("other-kaons.edm4hep.root").symlink_to(samples["20gev"])
    Path("sim").mkdir()
    Path("sim/other-kaons.edm4hep.root").symlink_to(samples["barrel"])
    shutil.copy("events.edm4hep.root", "sim")
    follow("manual/calibrate")
    follow("manual/production")


def test_every_link_in_the_docs_leads_somewhere(checkout):
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    pages = [page for folder in ("docs", "examples", "recipes") for page in (checkout / folder).rglob("*.md")]
    for page in [*pages, *checkout.glob("*.md")]:
        for link in re.findall(r"\]\((?!https://)([^)\s]+)\)", page.read_text("utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), (page.name, link)
            assert not anchor or anchor in anchors(target), (page.name, link)


def test_the_one_file_example(makaira, checkout, read):
    makaira("run", checkout / "examples/photons.yaml", "--set", "Hard.min_energy=8")
    written = read("photons.edm4hep.root")
    expected = [[p.energy for p in pfos if p.PDG == 22 and p.energy > 8] for pfos in written["PFOs"]]
    assert written["HardPhotons"].energy.tolist() == expected
    assert 0 < len(expected) < 12
    assert all(expected)
    with uproot.open("photon-spectrum.root") as file:
        assert file["Hard/spectrum"].values(flow=True).sum() == sum(map(len, expected))


@pytest.mark.filterwarnings("ignore")  # coffea's, on the types that the file does not have
def test_coffea_follows_the_pfos_to_their_clusters(makaira, checkout, read):
    pytest.importorskip("coffea")
    makaira("run", "example", "--output", "out.root")
    pfos = runpy.run_path(str(checkout / "examples/with_coffea.py"))["nano_events"]("out.root").PFOs
    written = read("out.root")
    assert pfos.px.tolist() == written["PFOs"].momentum.x.tolist()
    assert pfos.Map_Relation("clusters", "Clusters").E.tolist() == written.related("PFOs", "clusters").energy.tolist()


def test_the_example_package_installs_and_is_found(makaira, checkout, write, read, monkeypatch):
    shutil.copytree(checkout / "examples/package", "package")
    pip = ["-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site"]
    subprocess.run([sys.executable, *pip, "./package"], check=True, capture_output=True)
    monkeypatch.syspath_prepend("site")
    own_tests = {}
    exec(Path("package/tests/test_hemispheres.py").read_text("utf-8"), own_tests)
    own_tests["test_particles_go_to_the_side_that_they_point_to"]()
    steering = "include: example\nprocessors: {H: {type: Hemispheres, before: Writer}, Writer: {collections: Jets}}"
    makaira("run", write("job.yaml", steering), "--output", "out.root")
    written = read("out.root")
    assert (written.collection("Jets").counts == 2).all()
    assert len(written.collection("Jets")["particles.index"]) == len(written.collection("PFOs"))


def test_every_row_of_the_marlin_table_names_a_test(checkout):
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    page = (checkout / "docs/manual/marlin.md").read_text("utf-8").partition("## What has no counterpart")[0]
    page = page.partition("\n## Steering")[2]
    rows = [row for row in page.splitlines() if row.startswith("| ") and not row.startswith("| Marlin")]
    assert len(rows) > 30
    for row in rows:
        assert f"def {row.split('`')[-2]}(" in tests, row
