"""Every figure of docs/study.md and docs/energy.md, as Markdown tables.

usage: python benchmarks/study.py [--more FILE...] [--photons FILE...] [--keep FOLDER] [--images]

--more adds plain ddsim files of single K0L to the shared samples, and --photons such files of single photons.
The calibration must not have seen them. --images redraws docs/images.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from samples import print_table, sample

from pipeline import Pipeline
from processors.analysis.performance import summed_energy
from processors.analysis.plots import Plot, draw, select
from processors.analysis.report import with_error
from processors.analysis.results import Row
from processors.analysis.samples import generated
from processors.energy.estimator import EnergyEstimator
from processors.tuning.calibration.showers import Showers

SAMPLES = "k0l_barrel", "k0l_20gev", "k0l_calibration", "uds30", "uds91", "uds200", "uds91_endcap"
GUN = "K0L from inside the calorimeter"
IMAGES = Path(__file__).parents[1] / "docs" / "images"


def makaira(steering, inputs, output, *settings):
    """Runs the command, and says how long it took with its start-up."""
    options = [f"--input={path}" for path in inputs] + [f"--set={text}" for text in settings]
    command = [Path(sys.executable).with_name("makaira"), "run", steering, f"--output={output}", "--overwrite"]
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command + options, check=True, stdout=subprocess.DEVNULL)
    return f"{time.perf_counter() - start:.1f} s, of which {sum(os.times()[2:4]) - cpu:.1f} s of CPU"


def read_rows(report):
    return [Row(**row) for row in json.loads(report.with_suffix(".json").read_text(encoding="utf-8"))]


def with_tracks(files, output):
    """Plain ddsim files as one with tracks, like the shared samples."""
    Pipeline().add("TrackMaker", tracks="Tracks").add("EventWriter", file=str(output)).run(files, overwrite=True)
    return output


def show(title, rows, line, column):
    if not rows:
        return
    cells = {(line(row), column(row)): with_error(row.value, row.error) for row in rows}
    lines, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    print(f"{title}\n")
    print_table(["", *columns], [[name, *(cells.get((name, key), "") for key in columns)] for name in lines])


def place(row):
    return f"{row.region}, {row.x:.3g} GeV ({row.events})"


def among(rows, *quantities, **wanted):
    return [row for quantity in quantities for row in select(rows, quantity=quantity, **wanted)]


def calibration_figures(folder):
    kaons, paper = sample("k0l_calibration"), EnergyEstimator(calibration="paper").constants.formulas
    print(f"Calibrating on k0l_calibration: {makaira('calibrate', [kaons], folder / 'refit.yaml')}\n")
    table = []
    for name, limit in ("strict", 0.0), ("2 % allowed", 0.02):
        cuts = {"max_ecal_fraction": limit, "max_outer_fraction": limit, "correction": "paper"}
        chain = Pipeline("calibrate", {f"Calibration.{key}": value for key, value in cuts.items()})
        calibrator = chain.run(kaons, output=folder / "as_paper.yaml", overwrite=True).processors["Calibration"]
        fitted = yaml.safe_load((folder / "as_paper.yaml").read_text(encoding="utf-8"))
        fits, showers = fitted["record"]["fits"], Showers.joined(calibrator.total)
        showers = showers[calibrator.select(showers)[0]]
        terms = (paper.energy("linear", showers.paper_counts) - showers.energy) ** 2 / showers.energy
        table.append(
            [
                f"{name} ({len(showers)})",
                *map(with_error, fitted["formulas"]["linear"], fits["linear"]["errors"], strict=True),
                *(with_error(fits[key]["chi2"], fits[key]["chi2_error"]) for key in ("linear", "quadratic")),
                with_error(terms.mean(), terms.std() / len(terms) ** 0.5),
                f"{np.sort(terms)[:-3].mean():.2f}",
            ]
        )
    headings = "selection", "α", "β", "γ", "χ², linear", "χ², quadratic", "χ² of table 1", "less its worst 3 events"
    print_table(headings, table)


def kaon_figures(rows):
    by_method, kaons = (lambda row: row.method), select(rows, sample="K0L")
    hits = among(rows, "hits at 20 GeV", axis="")
    show("Hits at 20 GeV, by correction", hits, lambda row: f"{row.sample}, {row.region} ({row.events})", by_method)
    gain, ratio = "gain in RMS90 resolution over {}", "Mean90: endcap / barrel − 1"
    corrections = among(kaons, ratio, gain.format("none"), group="corrections")
    at_20 = among(kaons, "Mean90 linearity", group="corrections", axis="energy")
    corrections += [row._replace(quantity="linearity at 20 GeV") for row in at_20 if round(row.x) == 20]
    show("Corrections (%)", corrections, lambda row: f"{row.region} {row.quantity}", by_method)
    for flow in "real", "perfect":
        default = select(kaons, flow=flow, method="default", axis="energy")
        figures = among(default, "linearity", "Mean90 linearity", "resolution", "RMS90 resolution")
        show(f"K0L, default, {flow} particle flow (%)", figures, place, lambda row: row.quantity)
        own = select(kaons, flow=flow, group="methods", axis="")
        overall = among(own, ratio, gain.format("split"), "gain in resolution over split")
        overall += among(own, "S of resolution", "C of resolution", region="barrel")
        show(f"K0L, {flow} particle flow (%)", overall, lambda row: f"{row.region} {row.quantity}", by_method)
    for name in "K0L", GUN:
        own = select(rows, sample=name, flow="real", group="methods", region="barrel")
        # Our constants were fitted to k0l_calibration, among others.
        own = [row for row in own if name != GUN or row.method not in ("refitted split", "default")]
        for quantity in "linearity", "σ/E":
            show(f"{name}: Gaussian {quantity} (%)", select(own, quantity=quantity), place, by_method)


def jet_figures(rows):
    for flow in "real", "perfect":
        own = select(rows, sample="dijets", flow=flow, group="methods", axis="energy")
        for quantity in "JER", "Δ JER", "Mean90 linearity":
            show(f"{quantity}, {flow} particle flow (%)", select(own, quantity=quantity), place, lambda row: row.method)


def photon_figures(files):
    """The plain mean for whole showers, since that is what the many soft photons of a jet add up to."""
    chain = Pipeline({"include": "calibrate", "execute": ["${digitization}", "HitTruth"]})
    chain.add("PerfectClusterer").add("AngularCorrection").add("EnergyEstimator")
    outcome = chain.run(files, collect=["Clusters", "MCParticles"])
    truth = generated(
        outcome.events.collection("MCParticles"), outcome.events.weights, outcome.processors["HitTruth"].geometry
    )
    ratio, table = summed_energy(outcome.events.collection("Clusters")) / truth.energy, []
    for energy in np.unique(truth.energy.round(1)):
        beam = truth.reaches & (truth.energy.round(1) == energy)
        regions = ratio[beam & (truth.cos_theta < 0.7)], ratio[beam & (truth.cos_theta >= 0.8)]
        cells = (f"{with_error(100 * (r.mean() - 1), 100 * r.std(ddof=1) / len(r) ** 0.5)} ({len(r)})" for r in regions)
        table.append([f"{energy:g} GeV", *cells])
    print("Photons: mean / true − 1 (%)\n")
    print_table(["", "barrel", "endcap"], table)


def draw_images(rows):
    own = select(rows, sample="K0L", region="barrel", flow="real", group="methods", axis="energy")
    own = [row for row in own if row.method in ("linear", "split", "default")]
    panels = [select(own, quantity=key) for key in ("Mean90 linearity", "RMS90 resolution")]
    draw(Plot("K0L in ILD's barrel: the SDHCAL paper's formulas and the default", panels), IMAGES / "kaons.png", 80)
    settings = {"Display.colours": ["cluster"], "Display.dpi": 70}
    Pipeline("display", settings).run(sample("example"), output=IMAGES / "event.png", overwrite=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", nargs="+", default=[])
    parser.add_argument("--photons", nargs="+", default=[])
    parser.add_argument("--keep", type=Path, help="a folder for the report and the other files")
    parser.add_argument("--images", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        calibration_figures(folder)
        inputs = [sample(name) for name in SAMPLES]
        inputs += [with_tracks(options.more, folder / "more.edm4hep.root")] if options.more else []
        print(f"The whole study: {makaira('compare-paper', inputs, folder / 'study.html')}\n")
        rows = read_rows(folder / "study.html")
    kaon_figures(rows)
    jet_figures(rows)
    photon_figures([sample("photons"), *options.photons])
    if options.images:
        draw_images(rows)


if __name__ == "__main__":
    main()
