"""The prototype's calibration, the shipped models' scale for electrons, and the tables of docs/beam.md.

usage: python benchmarks/beam.py FOLDER [constants] [leptons] [chambers] [linearity] [speed REAL-FILE]

FOLDER keeps the simulated events, which take about 20 minutes. `constants` writes what is shipped into it.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from samples import print_table
from scipy import ndimage

from pipeline import Pipeline
from pipeline.base.files import shipped_folder
from processors.common.statistics import mean_rms_90
from processors.flow.clusters import shapes_of
from processors.testbeam.classifier import KINDS
from processors.testbeam.neural.targets import electron_scale

PROTOTYPE, STEEP = {"detector": "SDHCAL_prototype"}, {"Gun.spectrum": "logarithmic"}
BEAMS = {5: 900, 10: 600, 20: 400, 40: 300, 60: 250, 80: 250}
LEPTONS = {"energies": [8, 15, 30, 45]}
# By name: the seed, the number of events and the gun.
SAMPLES = {
    "electron_train": (2001, 500, STEEP | {"particles": ["e-"], "energy_range": [2, 72]}),
    "prototype_train": (2002, 2600, PROTOTYPE | STEEP | {"energy_range": [1.5, 110]}),
    "electrons": (2003, 300, LEPTONS | {"particles": ["e-"]}),
    "muons": (2004, 400, LEPTONS | {"particles": ["mu-"]}),
    "pions": (2008, 1200, LEPTONS),
    "prototype_electrons": (2006, 200, PROTOTYPE | LEPTONS | {"particles": ["e-"]}),
    "prototype_muons": (2007, 400, PROTOTYPE | LEPTONS | {"particles": ["mu-"]}),
} | {f"prototype_{e}": (2100 + e, n, PROTOTYPE | {"energies": e, "Gun.kinetic": False}) for e, n in BEAMS.items()}


def sample(name):
    seed, events, settings = SAMPLES[name]
    if not Path(f"{name}.root").exists():
        Pipeline("dhcal-simulate", settings).run(output=f"{name}.root", max_events=events, seed=seed)
    return f"{name}.root"


def share(is_right):
    return f"{100 * is_right.mean():.1f} ± {100 * is_right.std() / np.sqrt(len(is_right)):.1f}"


def true_energies(events):
    particles = events.collection("MCParticles")
    return np.linalg.norm([particles["mass"], *particles.xyz("momentum")], axis=0)


def constants():
    described = {"Calibration.description": "Geant4 (QGSP_BERT), π⁻ of 1.5 to 110 GeV along the prototype's axis"}
    Pipeline("sdhcal-calibrate", described).run(
        sample("prototype_train"), output="sdhcal-prototype.yaml", overwrite=True
    )
    made = (
        Pipeline({}).add("DigitalReadout").run(sample("electron_train"), collect=["DigitalHits", "MCParticles"]).events
    )
    scale = electron_scale(made.collection("DigitalHits").counts, true_energies(made))
    for model in (shipped_folder() / "models").glob("dhcal-*.model.json"):
        content = json.loads(model.read_text("utf-8")) | {"electrons": scale.model_dump()}
        Path(model.name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def leptons():
    rows = []
    for name, codes, settings in (
        ("muons", [13], {}),
        ("electrons", [11], {}),
        ("pions", [211, 2212, 2112, 130], {}),
        ("pions", [211, 2212, 2112, 130], {"leptons": False}),
    ):
        made = Pipeline("dhcal-reconstruct", settings).run(sample(name), collect=["PFOs", "MCParticles"]).events
        pfos, true = made.collection("PFOs"), true_energies(made)
        figures = (mean_rms_90((pfos["energy"] / true)[abs(true - energy) < 1]) for energy in LEPTONS["energies"])
        cells = [f"{100 * (mean - 1):+.1f}, {100 * rms / mean:.1f}" if mean else "no energy" for mean, rms in figures]
        rows.append([name + ", network alone" * bool(settings), share(np.isin(np.abs(pfos["PDG"]), codes)), *cells])
    print_table(["In %", "Named rightly", *(f"Bias, RMS90 at {e} GeV" for e in LEPTONS["energies"])], rows)
    rows, steering = [], {"include": "sdhcal-beam", "execute": ["SemiDigital", "Clustering", "Classification"]}
    for name in ("muons", "electrons", 10, 40):
        made = (
            Pipeline(steering).run(sample(f"prototype_{name}"), collect="ClassifiedShowers", log_level="error").events
        )
        kinds = shapes_of(made.collection("ClassifiedShowers"))["kind"].astype(int)
        rows.append([name if name not in BEAMS else f"pions, {name} GeV", *np.bincount(kinds, minlength=len(KINDS))])
    print_table(["In the prototype", *KINDS], rows)


def largest_nodes(settings):
    """Their mean size over the layers with a hit, which needs no track."""
    readout = Pipeline({}).add("DigitalReadout", **{key: settings[key] for key in ("efficiency", "multiplicity")})
    hits = readout.run(sample("muons"), collect="DigitalHits").events.collection("DigitalHits")
    image = np.zeros((50 * len(hits.counts), 100, 100), bool)
    image[layer := 50 * hits.events + hits.decode("layer") - 1, hits.decode("x") + 50, hits.decode("y") + 50] = True
    labels = ndimage.label(image, np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)]))[0]
    labels = labels[layer, hits.decode("x") + 50, hits.decode("y") + 50]
    return ndimage.maximum(np.bincount(labels)[labels], layer, np.unique(layer)).mean()


def chambers():
    rows = []
    for efficiency, multiplicity in ((0.98, 1.1), (0.95, 1.7), (0.9, 1.4), (0.8, 2.0)):
        settings = {
            "readout": "Digital",
            "detector": "RPWELL_DHCAL",
        }  # the stack whose delta rays the readout allows for
        settings |= {"efficiency": efficiency, "multiplicity": multiplicity, "miscalibrated": True}
        found = Pipeline("sdhcal-beam", settings).run(sample("muons"), overwrite=True).report.results["Report"]
        rows.append(
            [
                f"{100 * efficiency:g}",
                found["efficiency, %"],
                multiplicity,
                f"{largest_nodes(settings):.3f}",
                found["multiplicity"],
            ]
        )
    print_table(["Efficiency given, %", "Measured", "Multiplicity given", "In these events", "Measured"], rows)


def linearity():
    inputs = [sample(f"prototype_{energy}") for energy in BEAMS]
    Pipeline("sdhcal-compare").run(inputs, output="prototype.html", overwrite=True)
    found = [row for row in json.loads(Path("prototype.json").read_text("utf-8")) if row["axis"] == "energy"]
    for quantity in ("Mean90 linearity", "RMS90 resolution"):
        rows = {}
        for row in sorted((row for row in found if row["quantity"] == quantity), key=lambda row: row["x"]):
            rows.setdefault(row["method"], []).append(f"{row['value']:.1f} ± {row['error']:.1f}".replace("-", "−"))
        print_table([quantity, *(f"{e} GeV" for e in BEAMS)], [[f"`{name}`", *own] for name, own in rows.items()])


def speed(path):
    steering = {"include": "sdhcal-beam", "execute": ["Recorded", "Clustering", "Classification"]}
    reports = [Pipeline(steering).run(path, collect="EventHeader", log_level="error").report for _ in range(6)][1:]
    times = [1000 * sum(report.cpu_seconds.values()) / 200 for report in reports]
    print(f"Reading and selecting: {min(times):.2f} to {max(times):.2f} ms per event")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (constants, leptons, chambers, linearity)}
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if sys.argv[2] == "speed":
        sys.exit(speed(sys.argv[3]))
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    for chosen in sys.argv[2:]:
        steps[chosen]()
