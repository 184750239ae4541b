"""The shipped models and the tables of docs/dhcal-results.md, by the shipped steering files alone.

usage: python benchmarks/dhcal.py FOLDER [STEP]...

The steps are simulate, models, muons, pions, species, curve, scan, angles and prototype; without any, it does all.
FOLDER keeps the events, models and reports, and what is there is not made again. From nothing it takes about three
hours on one core. To ship the models, copy them from FOLDER into steering/models.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from samples import print_table
from scipy import ndimage

from pipeline import Pipeline
from pipeline.base.logs import print_logs

SPECIES = {"particles": ["pi-", "proton", "neutron", "kaon0L"]}
FLAT = {"energy_range": [0.5, 72]}  # wider than the range that is measured, whose ends it would squeeze
STEEP = FLAT | {"Gun.spectrum": "logarithmic"}  # soft showers cost less, and are the hardest to measure
TOTAL, BEAMS = {"Gun.kinetic": False}, {"Gun.kinetic": False, "energies": [5, 10, 20, 40]}
PROTOTYPE, INCLINED = {"detector": "SDHCAL_prototype"}, {"angle_range": [0, 40]}
MORE_PIONS = {"particles": ["pi-", *SPECIES["particles"]]}
PION_TESTS = {2: 1500, 5: 2000, 10: 2000, 20: 1700, 30: 900, 40: 1300, 50: 700}
ROUNDS = 11  # of further training samples
READOUTS = [
    (10, 0.98, 1.1),
    (20, 0.98, 1.1),
    (30, 0.98, 1.1),
    (40, 0.98, 1.1),
    (10, 0.95, 1.1),
    (10, 0.9, 1.1),
    (10, 0.96, 1.6),
]
JOINT = {"target": "both", "Training.batch_size": 128, "Training.learning_rate": 0.004, "Training.weight_decay": 0.1}
TUNING = {"start": "dhcal-energy.safetensors", "Training.learning_rate": 0.0015}


def samples():
    """(name, events, settings). Each has its own seed, by its place."""
    for i in range(2):
        yield from ((f"train_mix{i}", 2000, SPECIES | FLAT), (f"train_log{i}", 2000, SPECIES | STEEP))
    yield from ((f"test_pi{energy}", events, TOTAL | {"energies": energy}) for energy, events in PION_TESTS.items())
    yield from ((f"test_mix{i}", 2000, SPECIES) for i in range(3))
    yield from (("sd_train0", 2000, PROTOTYPE | FLAT), ("sd_train1", 3000, PROTOTYPE | STEEP))
    yield "sd_test", 3000, PROTOTYPE | BEAMS
    yield "angle_train0", 2500, INCLINED | MORE_PIONS | FLAT
    yield "angle_train1", 3500, INCLINED | MORE_PIONS | STEEP
    yield "angle_test", 4500, INCLINED | BEAMS
    for i in range(2, ROUNDS):
        yield f"train_mix{i}", 2000, SPECIES | FLAT
        yield from [(f"train_log{i}", 2000, SPECIES | STEEP)] * (i % 2 == 0)
        yield from [(f"train_pi{i}", 2000, STEEP)] * (i % 3 == 2)


def files(*prefixes):
    return [f"{name}.root" for name, _, _ in samples() if name.startswith(prefixes)]


def make(steering, inputs, output, settings=None, **options):
    if not Path(output).exists():
        Pipeline(steering, settings).run(inputs, output=output, **options)
    return output


def train(name, settings, inputs=None):
    return make("dhcal-train", inputs or files("train", "angle_train"), f"{name}.safetensors", settings)


def figures(steering, inputs, name, settings=None):
    """A function that finds the rows of a study by their members, in the order of energy."""
    make(steering, inputs, f"{name}.html", settings)
    rows = json.loads(Path(f"{name}.json").read_text("utf-8"))
    return lambda **wanted: sorted((r for r in rows if wanted.items() <= r.items()), key=lambda r: r["x"] or 0)


def cells(rows):
    return [f"{row['value']:.1f} ± {row['error']:.1f}".replace("-", "−") for row in rows]


def energies(find, **wanted):
    return [f"{row['x']:.0f} GeV" for row in find(quantity="Mean90 linearity", axis="energy", **wanted)]


def fit(find, quantity, **wanted):
    return " ⊕ ".join(f"({cell})" for term in "SC" for cell in cells(find(quantity=f"{term} of {quantity}", **wanted)))


def simulate():
    for place, (name, events, settings) in enumerate(samples()):
        make(
            "dhcal-simulate",
            (),
            f"{name}.root",
            settings | {"Gun.batch_size": 250},
            max_events=events,
            seed=1001 + place,
        )


def models():
    train("dhcal-joint", JOINT | {"epochs": 24})
    train("dhcal-energy", TUNING | {"start": "dhcal-joint.safetensors", "epochs": 6})
    for name in ("counting", "density"):
        train(f"dhcal-{name}", {"architecture": name, "Training.batch_size": 256}, files("train"))


def muons():
    """As in a beam test: the node nearest to the track, in the first 15 layers, where the track is still straight."""
    path = make("dhcal-simulate", (), "muons.root", {"particles": "mu-", "energies": 50}, max_events=300, seed=77)
    rows = []
    for pad, efficiency, multiplicity in READOUTS:
        readout = Pipeline({}).add("DigitalReadout", pad_size=pad, efficiency=efficiency, multiplicity=multiplicity)
        made = readout.run(path, collect=["DigitalHits", "MCParticles"]).events
        hits, guns = made.collection("DigitalHits"), made.collection("MCParticles")
        miss = np.max([np.abs(hits[f"position.{axis}"] - guns[f"vertex.{axis}"][hits.events]) for axis in "xy"], axis=0)
        used = np.flatnonzero((hits.decode("layer") <= 15) & (miss < 100))
        used = used[np.argsort(miss[used])]
        place = (
            (15 * hits.events + hits.decode("layer") - 1)[used],
            hits.decode("x")[used] + 15,
            hits.decode("y")[used] + 15,
        )
        image = np.zeros((15 * len(guns), 30, 30), bool)
        image[place] = True
        labels = ndimage.label(image, np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)]))[0][place]
        nearest = np.unique(place[0], return_index=True)[1]
        sizes = np.bincount(labels)[labels[nearest[miss[used][nearest] < pad + 10]]]
        seen = len(sizes) / len(image)
        measured = f"{100 * seen:.1f} ± {100 * np.sqrt(seen * (1 - seen) / len(image)):.1f}"
        rows.append([pad, f"{100 * efficiency:g}", measured, multiplicity, f"{sizes.mean():.2f}"])
    print_table(["Pad, mm", "Efficiency asked, %", "Measured", "Multiplicity asked", "Measured"], rows)


def study(inputs, name, settings=None):
    own = {f"{key}.model": f"dhcal-{key.lower()}.safetensors" for key in ("Counting", "Density", "Joint")}
    return figures("dhcal-study", inputs, name, own | {"model": "dhcal-energy.safetensors"} | (settings or {}))


def pions():
    find = study(files("test_pi"), "pions")
    names = {
        "Counting": "Hit counting",
        "Density": "Density weighting",
        "Joint": "`dhcal-joint`",
        "Network": "`dhcal-energy`",
    }
    print("Events:", [row["events"] for row in find(quantity="linearity", method="Network")], "\n")
    for quantity in ("resolution", "RMS90 resolution"):
        rows = [
            [
                text,
                *cells(find(quantity=quantity, method=name)),
                fit(find, quantity, method=name),
                *(cells(find(quantity=f"gain in {quantity} over Counting", method=name)) or [""]),
            ]
            for name, text in names.items()
        ]
        print_table([quantity, *energies(find, method="Joint"), "S/√E ⊕ C", "Gain over counting"], rows)
    rows = [
        [f"{names[name]}, {quantity}", *cells(find(quantity=quantity, method=name, axis="energy"))]
        for name in ("Joint", "Network")
        for quantity in ("linearity", "Mean90 linearity")
    ]
    print_table(["", *energies(find, method="Joint")], rows)


def species():
    find, names = study(files("test_mix"), "species"), ("pion", "proton", "neutron", "K0L")
    keys = [*(f"named {name}" for name in names), "purity", "fake rate"]
    rows = [[name, *(cells(find(sample=name, quantity=key, axis=""))[0] for key in keys)] for name in names]
    print_table(["True", *keys], rows)
    print(
        "Means:",
        *(f"{r['quantity']} {cells([r])[0]} ({r['events']})" for r in find(sample="mean of the species")),
        "\n",
    )
    quantities = "RMS90 resolution", "Mean90 linearity"
    rows = [
        [f"{name}, {key}", *cells(find(sample=name, quantity=key, method="Joint", axis="energy")[-6:])]
        for key in quantities
        for name in names
    ]
    print_table(["`dhcal-joint`", *energies(find, sample="pion", method="Joint")[-6:]], rows)
    print(*(f"{name}: {fit(find, quantities[0], sample=name, method='Joint')}" for name in names), sep="\n", end="\n\n")


def curve():
    rows = []
    for name, count, design in (("tiny", 4, "deepsets"), ("part", 14, "deepsets"), ("attention", 14, "attention")):
        train(name, JOINT | {"architecture": design, "epochs": 12}, files("train")[:count])
    for name in ("tiny", "part", "attention", "dhcal-joint"):
        model = json.loads(Path(f"{name}.model.json").read_text("utf-8"))
        mixed, beams = (
            figures("dhcal-measure", files(prefix), f"{name}-{prefix}", {"model": f"{name}.safetensors"})
            for prefix in ("test_mix", "test_pi")
        )
        means = (cells(mixed(sample="mean of the species", quantity=key))[0] for key in ("purity", "efficiency"))
        sizes = model["record"]["showers for training"], model["record"]["epochs"]
        rows.append([model["design"]["architecture"], *sizes, *means, fit(beams, "RMS90 resolution")])
    print_table(["Joint model", "Showers", "Epochs", "Mean purity", "Mean efficiency", "Pions' RMS90: S/√E ⊕ C"], rows)


def scan():
    rows = []
    for values in READOUTS:
        readout, name = (
            dict(zip(("pad_size", "efficiency", "multiplicity"), values, strict=True)),
            "_".join(map(str, values)),
        )
        model = (
            TUNING["start"] if values == READOUTS[0] else train(name, readout | TUNING | {"epochs": 3}, files("train"))
        )
        find = figures("dhcal-measure", files("test_pi"), name, readout | {"model": model})
        shown = [row for row in find(quantity="RMS90 resolution") if round(row["x"]) in BEAMS["energies"]]
        rows.append([*values, *cells(shown), fit(find, "resolution")])
    headings = "Pad, mm", "Efficiency", "Multiplicity", *(f"{e} GeV" for e in BEAMS["energies"]), "Gaussian S/√E ⊕ C"
    print_table(headings, rows)


def angles():
    find = figures("dhcal-measure", "angle_test.root", "angles", {"model": TUNING["start"]})
    regions = "up to 10°", "10 to 20°", "20 to 30°", "30 to 40°"
    rows = [
        [f"{region}, {quantity}", *cells(find(quantity=quantity, region=region, axis="energy"))]
        for quantity in ("RMS90 resolution", "Mean90 linearity")
        for region in regions
    ]
    print_table(["", *energies(find, region=regions[0])], rows)


def prototype():
    train("sdhcal-energy", PROTOTYPE | TUNING | {"readout": "SemiDigital", "epochs": 20}, files("sd_train"))
    find = figures("sdhcal-compare", "sd_test.root", "prototype", {"model": "sdhcal-energy.safetensors"})
    print_table(
        ["", *energies(find, method="network")],
        [["RMS90", *cells(find(quantity="RMS90 resolution", method="network"))]],
    )


if __name__ == "__main__":
    steps = {step.__name__: step for step in (simulate, models, muons, pions, species, curve, scan, angles, prototype)}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(steps):
        sys.exit(__doc__)
    print_logs()
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    for chosen in sys.argv[2:] or steps:
        steps[chosen]()
