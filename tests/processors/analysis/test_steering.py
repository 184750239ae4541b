import csv
import json
import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import yaml
from matplotlib.image import imread
from pyarrow import parquet

from pipeline import InputError, Pipeline, SteeringError
from pipeline.base.files import locate
from processors.analysis.display import track_lines
from processors.common.statistics import jet_resolution
from processors.tracking import helix

EXAMPLE = locate("data/example.edm4hep.root")


def few_events(name):
    return {f"{name}.min_events": 10, f"{name}.regions": {"all": [0, 1]}}


def resolution(steering, **settings):
    return 100 * jet_resolution(
        ak.to_numpy(ak.sum(Pipeline(steering, settings).run(EXAMPLE, "PFOs")["PFOs"].energy, 1))
    )


def test_the_comparison_gives_what_a_job_for_each_method_gives(tmp_path):
    methods = {"split": {"calibration": "paper"}, "<b>$ours": {}}
    settings = few_events("Comparison") | {"Comparison.corrections": {}}
    steering = {"include": "compare", "processors": {"Comparison": {"methods": methods}}}
    Pipeline(steering, settings).run(EXAMPLE, output=tmp_path / "study.html")
    rows = json.loads((tmp_path / "study.json").read_text())
    found = {(row["flow"], row["method"]): row["value"] for row in rows if row["quantity"] == "JER"}
    assert found["real", "<b>$ours"] == pytest.approx(resolution("ild-tracks"), rel=1e-3)
    assert found["real", "split"] == pytest.approx(resolution("ild-tracks", calibration="paper"), rel=1e-3)
    assert found["perfect", "<b>$ours"] == pytest.approx(resolution("ild-perfect"), rel=1e-2)
    page = (tmp_path / "study.html").read_text()
    assert "<b>" not in page
    assert page.count('src="data:image/png') == page.count("<img") >= 3
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_every_curve_of_the_comparison_uses_the_given_calibration(tmp_path):
    """It has no `power`, as after a fit to showers at one angle."""
    content = yaml.safe_load(locate("paper", shipped="calibrations").read_text())
    content["ecal"]["electromagnetic"], means = 2.0, []
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(content))
    for name, calibration in ("paper", "paper"), ("mine", str(tmp_path / "mine.yaml")):
        settings = few_events("Comparison") | {"calibration": calibration}
        Pipeline("compare", settings).run(EXAMPLE, output=tmp_path / f"{name}.html")
        rows = [row for row in json.loads((tmp_path / f"{name}.json").read_text()) if row["group"] == "methods"]
        means.append({(r["flow"], r["method"]): r["value"] for r in rows if r["quantity"] == "Mean90 (GeV)"})
    assert len(means[0]) == 10
    # Photons carry a quarter of the 91 GeV.
    assert all(means[1][curve] - mean == pytest.approx(23, abs=6) for curve, mean in means[0].items())


def test_performance_writes_csv_with_an_error_for_every_figure(tmp_path):
    settings = few_events("Performance") | {"Performance.table": str(tmp_path / "figures.csv")}
    Pipeline("performance", settings).run(EXAMPLE, output=tmp_path / "study.html")
    rows = {row["quantity"]: row for row in csv.DictReader((tmp_path / "figures.csv").read_text().splitlines())}
    assert float(rows["Mean90 (GeV)"]["value"]) == pytest.approx(91.2, rel=0.05)
    assert all(float(row["error"]) > 0 and row["sample"] == "dijets" for row in rows.values())


@pytest.mark.parametrize("events", [0, 12])
def test_too_few_events_are_an_error(tmp_path, events):
    with pytest.raises(InputError, match="too few events"):
        Pipeline("compare").run(EXAMPLE, output=tmp_path / "study.html", max_events=events)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("steering", ["compare", "display", "performance"])
def test_a_name_of_the_wrong_kind_is_refused(tmp_path, steering):
    with pytest.raises(SteeringError, match="must end in one of"):
        Pipeline(steering).run(EXAMPLE, output=tmp_path / "out.root")


def test_flat_tables_hold_the_pfos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pfos = Pipeline("ild-tracks").run(EXAMPLE, "PFOs", output="pfos.root", max_events=4)["PFOs"]
    Path("pfos.root").rename("=odd.root")
    other = Pipeline("ild-tracks").run(EXAMPLE, "PFOs", output="pfos.root", skip=4, max_events=2)["PFOs"]
    Pipeline("table").run(["pfos.root", "=odd.root"], output="pfos.parquet")
    table = parquet.read_table("pfos.parquet").to_pydict()
    assert table["pz"] == ak.flatten(other.momentum.z).tolist() + ak.flatten(pfos.momentum.z).tolist()
    assert (table["input"][0], table["input"][-1], table["entry"][-1]) == ("pfos.root", "=odd.root", 3)
    Pipeline("table", {"Table.rows": "events"}).run("=odd.root", output="events.csv")
    rows = list(csv.DictReader((tmp_path / "events.csv").read_text().splitlines()))
    assert [float(row["energy"]) for row in rows] == pytest.approx(ak.sum(pfos.energy, 1).tolist())
    assert [int(row["photons"]) for row in rows] == ak.sum(pfos.PDG == 22, 1).tolist()
    assert rows[0]["input"] == "'=odd.root"
    Pipeline("table").run("pfos.root", output="none.parquet", max_events=0)
    assert parquet.read_table("none.parquet").column_names == list(table)


def test_a_table_has_the_truth_where_the_job_has_it(tmp_path):
    chain = Pipeline("ild-tracks").add("FlatTable", rows="events", file=str(tmp_path / "events.parquet"))
    chain.run(EXAMPLE, "PFOs", max_events=2)
    assert parquet.read_table(tmp_path / "events.parquet")["true_energy"].to_pylist() == pytest.approx([91.2] * 2, 1e-3)


def test_the_display_draws_the_chosen_event(tmp_path):
    images = []
    for skip in 0, 3:
        outcome = Pipeline("display", {"Display.dpi": 40}).run(EXAMPLE, output=tmp_path / f"{skip}.png", skip=skip)
        assert outcome.report.results["Display"]["event"] == f"{EXAMPLE.name}, entry {skip}"
        images.append(imread(tmp_path / f"{skip}.png")[..., :3])
    coloured = [np.ptp(image, axis=2) > 0.2 for image in images]
    assert all(row.sum() > 200 for row in np.array_split(coloured[0], 3))
    assert (coloured[0] != coloured[1]).sum() > 500
    with pytest.raises(InputError, match="no event to draw"):
        Pipeline("display").run(EXAMPLE, output=tmp_path / "none.png", skip=99)


def test_drawn_tracks_end_where_the_tracks_do():
    first = np.array([[10, 0, 0, 0.2, omega, slope] for omega, slope in ((1e-4, 0), (-1e-3, 0.01), (4e-3, -0.4))])
    face = helix.advance(first, np.array([1800, 2000, 6000]))  # the last one curls almost four times
    assert track_lines(first, first, face)[:, -1] == pytest.approx(face[:, :3], abs=1e-6)
