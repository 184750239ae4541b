"""The examples, and the code in the docs, run as written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uproot

from pipeline.base.files import shipped_folder


@pytest.mark.parametrize("page", ["docs/steering.md", "docs/plugins.md", "docs/files.md", "examples/README.md"])
def test_the_code_in_the_docs(makaira, checkout, page):
    """A YAML block is saved under the name in its first line. `console` blocks need what is not here."""
    Path("events.edm4hep.root").symlink_to(shipped_folder() / "data/example.edm4hep.root")
    Path("examples").symlink_to(checkout / "examples")
    blocks = re.findall(r"^```(yaml|sh|python)\n(.*?)^```", (checkout / page).read_text("utf-8"), re.M | re.S)
    assert len(blocks) >= 3
    namespace = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        elif language == "yaml":
            Path(code.partition("\n")[0].removeprefix("# ")).write_text(code, encoding="utf-8")
        for line in code.splitlines() if language == "sh" else ():
            command, _, target = line.partition(" > ")
            out = makaira(*shlex.split(command.removeprefix("makaira "))).out
            if target:
                Path(target).write_text(out, encoding="utf-8")


def test_the_one_file_example(makaira, checkout, read):
    makaira("run", checkout / "examples/photons.yaml", "--set", "Hard.min_energy=8")
    written = read("photons.edm4hep.root")
    expected = [[p.energy for p in pfos if p.PDG == 22 and p.energy > 8] for pfos in written["PFOs"]]
    assert written["HardPhotons"].energy.tolist() == expected
    assert 0 < len(expected) < 12
    assert all(expected)
    with uproot.open("photon-spectrum.root") as file:
        assert file["Hard/spectrum"].values(flow=True).sum() == sum(map(len, expected))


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
    page = (checkout / "docs/marlin.md").read_text("utf-8").partition("## What has no counterpart")[0]
    rows = [row for row in page.splitlines() if row.startswith("| ") and not row.startswith("| Marlin")]
    assert len(rows) > 30
    for row in rows:
        assert f"def {row.split('`')[-2]}(" in tests, row
