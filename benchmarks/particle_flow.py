"""The tables of docs/results.md, on the shared samples.

usage: python benchmarks/particle_flow.py [hits] [jets] [stages] [confusion] [singles] [separation]
"""

import awkward as ak
import numpy as np
from samples import peer_table, print_table, run_tables, sample

from pipeline import Pipeline
from processors.common.statistics import jet_resolution, mean_rms_90
from processors.detector.description import DetectorProcessor
from processors.flow.summary import KINDS

DIJETS = {"uds30": 30, "uds91": 91.2, "uds200": 200, "uds91_endcap": 91.2}
SDHCAL = ["HcalBarrelCollectionDigi", "HcalEndcapsCollectionDigi", "HcalEndcapRingCollectionDigi"]
TIMINGS = {"off": None, "1 ns": 1.0, "100 ps": 0.1}


def energies(name, steering="ild-tracks", settings=None, seed=0):
    pfos = Pipeline(steering, settings).run(sample(name), collect="PFOs", seed=seed)["PFOs"]
    return ak.sum(pfos.energy, axis=1).to_numpy().astype(float)


def with_error(figure, *columns, digits=2):
    """Bootstrapped, with the columns kept paired event by event."""
    picks = np.random.default_rng(1).integers(len(columns[0]), size=(300, len(columns[0])))
    error = np.std([figure(*(column[pick] for column in columns)) for pick in picks])
    return f"{figure(*columns):.{digits}f} ± {error:.{digits}f}"


def resolution(values):
    return with_error(lambda v: 100 * jet_resolution(v), values)


def ratio(ours, theirs):
    return with_error(lambda a, b: jet_resolution(a) / jet_resolution(b), ours, theirs, digits=3)


def hits():
    rows = []
    for name in ("uds91", "uds200", "k0l_barrel", "k0l_calibration", "muons"):
        made, peer = Pipeline("ild-digitize").run(sample(name), collect=SDHCAL), peer_table(name)
        counts = [sum(ak.sum(made[n].energy == level, axis=1).to_numpy() for n in SDHCAL) for level in (1, 2, 3)]
        pairs = zip(counts, (peer[key] for key in ("n1", "n2", "n3")), strict=True)
        rows.append(
            [f"`{name}`", *(with_error(lambda a, b: 100 * (a.sum() / b.sum() - 1), *p, digits=1) for p in pairs)]
        )
    print_table(["% from SimDigital", "N1", "N2", "N3"], rows)


def jets():
    rows = []
    for name, true in DIJETS.items():
        ours, peer = energies(name), peer_table(name)
        linearity = with_error(lambda v, true=true: 100 * (mean_rms_90(v)[0] / true - 1), ours)
        ratios = (ratio(ours, peer[f"{method}_energy"]) for method in ("pandora", "april", "perfect"))
        rows.append([f"`{name}`", linearity, resolution(ours), *ratios, resolution(energies(name, "ild-perfect"))])
    headings = "Sample", "Mean90 − true, %", "JER, %", "÷ Pandora", "÷ APRIL", "÷ PerfectPFA", "JER of `ild-perfect`, %"
    print_table(headings, rows)


def stages():
    changes = {f"timing at {name}": {"time_resolution": value} for name, value in TIMINGS.items() if value} | {
        "no `PhotonFinder`": {"Photons.if": False, "Clustering.photons": None},
        "no `Reclusterer`": {"Reclustering.if": False, "Clustering.clusters": "Showers"},
        "the paper's calibration": {"calibration": "paper"},
    }
    default = {name: energies(name) for name in ("uds91", "uds200")}
    rows = [
        [text, *(ratio(energies(n, settings=change), default[n]) for n in default)] for text, change in changes.items()
    ]
    print_table(["JER ÷ the default's", *(f"`{name}`" for name in default)], rows)


def labelled(name, settings=None):
    Pipeline("ild-label", settings).run(sample(name), output=f"{name}.root", overwrite=True)
    return f"{name}.root"


def judged(path, settings=None, events=None):
    pipeline = Pipeline("ild-confusion", settings)
    if events is not None:
        pipeline.add("EventSelector", events=events, before="TrackSelection")
    return pipeline.run(path, collect="EventHeader").report.results["Confusion"]


def confusion():
    results = [judged(labelled(name)) for name in DIJETS]
    rows = [[key, *(f"{r[key]:.3g}" for r in results)] for key in results[0] if "error" not in key]
    print_table(["", *(f"`{name}`" for name in DIJETS)], rows)


def guns(made):
    """The energy and direction of each event's first particle, and whether it reached the ECAL."""
    first = made["MCParticles"][:, 0]
    x, y, z = (first.momentum[axis].to_numpy() for axis in "xyz")
    size = np.sqrt(x * x + y * y + z * z)
    reached = ~DetectorProcessor().geometry.front.encloses(*(first.endpoint[axis].to_numpy() for axis in "xyz"))
    return np.hypot(size, first.mass.to_numpy()).round(), z / size, reached


def singles():
    rows = []
    for name, code in (("photons", 22), ("muons", 13), ("pions", -211)):
        made = Pipeline("ild-tracks").run(sample(name), collect=["PFOs", "MCParticles"])
        hard = made["PFOs"].PDG[made["PFOs"].energy > 1]
        right = ((ak.num(hard) == 1) & ak.all(hard == code, axis=1)).to_numpy()
        energy, _, reached = guns(made)
        for value in np.unique(energy[energy >= 10]):
            groups = [right[(energy == value) & (reached == side)] for side in (True, False)]
            rows.append([f"{name}, {value:g} GeV", *(f"{group.sum()} of {len(group)}" for group in groups)])
    print_table(["One right PFO above 1 GeV", "Reached the ECAL", "Interacted before"], rows)


def separation():
    energy, cos, reached = guns(made := Pipeline("ild-digitize").run(sample("pions"), collect="MCParticles"))
    numbers = np.column_stack([made.events.run_numbers, made.events.event_numbers])
    rows = {}
    for timing in TIMINGS.values():
        settings = {"time_resolution": timing}
        pions, kaons = (labelled(name, settings) for name in ("pions", "k0l_barrel"))
        for distance in (50, 100, 150, 200, 300):
            overlay = {"distance": distance, "tolerance": 20, "thin": False, "energy": [9, 11], "file": str(kaons)}
            mixing = Pipeline("ild-overlay", {f"Overlay.{key}": value for key, value in overlay.items()})
            mixed = mixing.run(pions, output="mixed.root", overwrite=True, collect="OverlayDistance")
            near = np.abs(mixed["OverlayDistance"][:, 0].to_numpy() - distance) <= 20
            for value in (10, 30):
                chosen = numbers[near & reached & (energy == value) & (np.abs(cos) < 0.7)].tolist()
                result = judged("mixed.root", settings, chosen)
                found = sum(result[f"{kind}: GeV per event"] for kind in KINDS[1:])
                quality = " / ".join(f"{result[f'neutral hadrons: hit {key}']:.2f}" for key in ("efficiency", "purity"))
                cell = f"{quality}, {found:.1f} ± {result['neutral hadrons: its error']:.1f}"
                rows.setdefault((value, distance), [f"{value} GeV", distance // 10, len(chosen)]).append(cell)
    print_table(["Pion", "cm", "Events", *(f"Timing {name}" for name in TIMINGS)], [rows[key] for key in sorted(rows)])


if __name__ == "__main__":
    run_tables(hits, jets, stages, confusion, singles, separation)
