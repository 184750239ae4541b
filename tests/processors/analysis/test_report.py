import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pipeline import Batch, Collection, InputError, Pipeline
from pipeline.testing import run_processors
from processors.analysis.flows import FlowReport
from processors.analysis.samples import DIJETS, generated
from processors.flow.summary import PFOSummary


def numbers(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def dijets(shared):
    names = ["PFOs", "MCParticles"]
    return Pipeline("ild-tracks").run(shared / "data/tracked/uds91.edm4hep.root", collect=names, max_events=40).events


def weighted(events, weights, listed=False):
    columns = {"weight": weights} | (
        {"weights.offsets": np.arange(len(weights) + 1), "weights": weights} if listed else {}
    )
    header = Collection.of("EventHeader", np.arange(len(weights) + 1), columns)
    return Batch.of({"EventHeader": header} | {name: events.collection(name) for name in ("PFOs", "MCParticles")})


def test_a_weight_of_zero_is_one_unless_the_weights_are_listed(dijets):
    weights = np.array([0, 2.5] * 20)
    assert (weighted(dijets, weights).weights[:2].tolist(), weighted(dijets, weights, True).weights[:2].tolist()) == (
        [1, 2.5],
        [0, 2.5],
    )


def test_weighted_events_count_as_repeated_ones(dijets, tmp_path):
    weights, summaries = np.random.default_rng(0).integers(1, 4, 40), []
    samples = {
        "weighted": weighted(dijets, weights),
        "repeated": weighted(dijets.take(np.repeat(np.arange(40), weights)), np.ones(weights.sum())),
    }
    for name, events in samples.items():
        made = run_processors(events, FlowReport(folder=tmp_path / name, worst=0, events_per_point=100), PFOSummary())
        summaries.append(made.processors["PFOSummary"].end())
    assert summaries[0] == pytest.approx(summaries[1])
    for file, column in [
        ("mass", "events"),
        ("tails", "events"),
        ("events", "percent"),
        ("particles", "percent"),
        ("resolution-against-angle", "percent"),
    ]:
        one, other = (
            [float(row[column] or "nan") for row in numbers(tmp_path / name / f"{file}.csv")] for name in samples
        )
        assert one == pytest.approx(other, nan_ok=True), file


def test_the_figures_are_the_scorers_and_labels_stay_text(shared, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(shared / "tools")
    import score_particles

    sample, table = (shared / f"data/tracked/nnh.{ending}" for ending in ("edm4hep.root", "pandora.csv"))
    label = r"=_$\input{x}<b>&%"
    Pipeline("report", {"compare": {label: str(table), "again": str(table)}}).run(sample, output=tmp_path / "r")
    expected, rows = (
        score_particles.compare(str(sample), str(table)),
        numbers(tmp_path / "r/particles.csv") + numbers(tmp_path / "r/events.csv"),
    )
    ours = {row["figure"]: float(row["percent"]) for row in rows if row["pfos"] == f"'{label}"}
    same = {
        "photons found": "photons > 1 GeV found",
        "fake neutral hadrons": "neutral hadrons > 1 GeV fake",
        "muons named": "muons named",
    }
    same |= {
        "energy: RMS90 / Mean90": "energy RMS90",
        "mass: Mean90 − 1": "mass bias",
        "energy: plain RMS": "energy plain RMS",
    }
    assert [ours[key] for key in same] == pytest.approx([expected[key][0, 0] for key in same.values()], 1e-3)
    assert {(row["percent"], row["error"]) for row in rows if row["pfos"].endswith("− again")} == {("0", "0")}
    assert r"=\_\$\textbackslash{}input\{x\}$<$b$>$\&\%" in (tmp_path / "r/events.tex").read_text("utf-8")
    page = (tmp_path / "r/report.html").read_text("utf-8")
    assert "<b>" not in page
    assert all((tmp_path / "r" / link).is_file() for link in re.findall(r'href="(.*?)"', page))


def test_pfos_of_other_events_are_refused(shared, tmp_path):
    sample = shared / "data/tracked/uds91.edm4hep.root"
    Pipeline("ild-tracks").run(sample, output=tmp_path / "late.root", skip=1, max_events=5)
    with pytest.raises(InputError, match="other run or event numbers"):
        Pipeline("report", {"compare": {"A": str(tmp_path / "late.root")}}).run(
            sample, output=tmp_path / "r", max_events=5
        )


def test_the_truth_of_a_generators_record():
    """Beams first, then radiation along the beam, a neutrino, background, and two jets of four pions each."""
    jets = [(211, 1, 0, side * 6, 0.1 * i, side * 8) for side in (1, -1) for i in range(4)]
    rows = [
        (11, 4, 0, 0.9, 0, 125),
        (-11, 4, 0, 0.9, 0, -125),
        (22, 1, 0, 0.7, 0, 100),
        (12, 1, 0, 0, 30, 0),
        (211, 1, 1 << 23, 0, 7, 0),
        *jets,
    ]
    table = np.array(rows)
    columns = {
        "PDG": table[:, 0],
        "generatorStatus": table[:, 1],
        "simulatorStatus": table[:, 2],
        "momentum": table[:, 3:],
    }
    truth = generated(Collection.of("MCParticle", np.array([0, len(rows)]), columns), np.ones(1))
    assert (truth.species[0], truth.energy[0], truth.cos_theta[0]) == pytest.approx((DIJETS, 80, 0.8), abs=0.02)


# The newer file's five events have 135, 122, 137, 122 and 135 GeV without their overlaid background. Pandora's PFOs
# include that, and add up to 132, 134, 137, 153 and 166.
@pytest.mark.parametrize(("version", "excess", "tolerance"), [("1.11", 0, 5), ("2.15", 11.2, 0.5)])
def test_the_truth_of_public_dsts_is_without_neutrinos_and_background(shared, tmp_path, version, excess, tolerance):
    Pipeline("report").run(shared / f"data/public/ild_dst_lcio{version}.slcio", output=tmp_path / "r")
    figures = {row["figure"]: float(row["percent"]) for row in numbers(tmp_path / "r/events.csv")}
    assert figures["energy: Mean90 − 1"] == pytest.approx(excess, abs=tolerance)


def test_the_display_draws_turns_and_zooms_in_a_browser(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    Pipeline("display").run(
        Path(__file__).parents[3] / "steering/data/example.edm4hep.root", output=tmp_path / "a.html"
    )
    page = (tmp_path / "a.html").read_text("utf-8")
    assert not re.search(r"https?:|src=", page)
    user = """<script>
        const seen = [], pixels = () => pen.getImageData(0, 0, canvas.width, canvas.height).data;
        const look = () => seen.push(pixels().reduce((sum, v, i) => sum + v * (i % 97), 0));
        look(); draw(); look();
        canvas.dispatchEvent(new PointerEvent("pointermove", {buttons: 1, movementX: 80})); look();
        canvas.dispatchEvent(new WheelEvent("wheel", {deltaY: -300})); look();
        choice.value = "truth"; choice.dispatchEvent(new Event("change", {bubbles: true})); look();
        document.title = JSON.stringify(seen)</script>"""
    (tmp_path / "a.html").write_text(page + user, encoding="utf-8")
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
    ]
    shown = subprocess.run(
        [browser, *options, (tmp_path / "a.html").as_uri()], capture_output=True, text=True, timeout=100
    )
    first, again, *changed = json.loads(re.search("<title>(.*)</title>", shown.stdout)[1])
    assert (first > 0, again, len({first, *changed})) == (True, first, 4)
