"""The tables of docs/results.md on the experiments' own tracks, beside Pandora's PFOs on the same tracks.

usage: python benchmarks/real_tracks.py [headline] [particles] [outliers] [bad_tracks] [detectors] [pulls]
"""

import sys
from functools import cache

import awkward as ak
import numpy as np
from samples import SHARED, print_table, run_tables

from pipeline import Pipeline

sys.path.append(str(SHARED / "tools"))
import score_particles

TRACKED = SHARED / "data" / "tracked"
# By the name of Pandora's table: the sample, and its detector.
OTHERS = {
    "l5_uds91.o1": ("l5_uds91", "ILD_l5_o1_v02"),
    "l5_uds91.o2": ("l5_uds91", "ILD_l5_o2_v02"),
    "cld_uds91": ("cld_uds91", "CLD_o2_v06"),
    "cld_nnh": ("cld_nnh", "CLD_o2_v06"),
}


@cache
def files(name, steering="ild-tracks"):
    """The sample, our PFOs and Pandora's."""
    sample, detector = OTHERS.get(name, (name, "ILD_l2_v02"))
    path, ours = TRACKED / f"{sample}.edm4hep.root", f"{name}.{steering}.root"
    Pipeline(steering, {"detector": detector}).run(path, output=ours, log_level="error")
    return str(path), ours, str(TRACKED / f"{name}.pandora.csv")


@cache
def scores(name):
    """For each figure, ours, Pandora's and that of perfect clustering: the value, and then its bootstrap replicas."""
    return score_particles.compare(*files(name), files(name, "ild-perfect")[1])


def with_error(replicas, digits=2):
    return f"{replicas[0]:.{digits}f} ± {np.nanstd(replicas[1:]):.{digits}f}".replace("-", "−")


def headline():
    rows = []
    for name in ("uds91", "nnh", "tautau"):
        for figure in ("energy RMS90", "energy plain RMS", "energy bias", *(["mass RMS90"] if name == "nnh" else [])):
            ours, peer, perfect = scores(name)[figure]
            ratio = with_error(ours / peer) if "RMS" in figure else ""
            rows.append([f"`{name}`", figure, with_error(ours), with_error(peer), ratio, with_error(perfect)])
    print_table(["Sample", "In %", "Makaira", "Pandora", "Ratio", "Perfect clustering"], rows)


def particles():
    figures = {key: values for key, values in scores("nnh").items() if not key.startswith(("energy", "mass"))}
    rows = [[key, *(with_error(method, 1) for method in values)] for key, values in figures.items()]
    print_table(["`nnh`, in %", "Makaira", "Pandora", "Perfect clustering"], rows)


def outliers():
    rows = []
    for name in ("uds91", "nnh", "tautau", "ttbar", "singles", *OTHERS):
        sample, *methods = files(name)
        truth = score_particles.read_truth(sample)
        true, ours, peer = (
            np.array([event.energy.sum() for event in events])
            for events in (truth, *(score_particles.read_pfos(path, len(truth)) for path in methods))
        )
        we, they = (ours > 1.25 * true) & (true > 0), (peer > 1.25 * true) & (true > 0)
        alone = ", ".join(f"{i} ({ours[i]:.3g} GeV for {true[i]:.3g})" for i in np.flatnonzero(we & ~they))
        rows.append([f"`{name}`", len(true), we.sum(), they.sum(), alone or "none"])
    print_table(["Over 25 % too high", "Events", "Makaira", "Pandora", "Entries where only Makaira is"], rows)


def bad_tracks():
    def energies(tracks):
        made = Pipeline("ild-tracks", {"tracks": tracks}).run(path, collect="PFOs")
        return ak.sum(made["PFOs"].energy, axis=1).to_numpy()

    path, names = SHARED / "data/cases/bad_tracks.edm4hep.root", ["Cloned", "Fake", "Vague", "NotANumber", "Stateless"]
    shifts = [f"{np.abs(energies(name) - energies('Clean')).max():.2f}" for name in names]
    print_table(["", *(f"`{name}`" for name in names)], [["Largest shift from `Clean`, GeV", *shifts]])


def detectors():
    rows = []
    for name, (sample, detector) in OTHERS.items():
        (ours, peer, perfect), plain = scores(name)["energy RMS90"], scores(name)["energy plain RMS"]
        cells = ours, peer, ours / peer, perfect, *plain[:2], scores(name)["energy bias"][0]
        rows.append([detector, f"`{sample}`", *map(with_error, cells)])
    headings = ["RMS90", "Pandora's", "Ratio", "Perfect clustering", "Plain RMS", "Pandora's", "Bias"]
    print_table(["In %", "Sample", *headings], rows)
    keys = [key for key in scores("cld_nnh") if not key.startswith(("energy", "mass"))]
    rows = [
        [key, *(f"{with_error(scores(n)[key][0], 1)} ({scores(n)[key][1][0]:.1f})" for n in OTHERS)] for key in keys
    ]
    print_table(["In %, and Pandora's", *(f"`{name}`" for name in OTHERS)], rows)


def _vectors(particles):
    momenta = np.array([particles.momentum[axis].to_numpy() for axis in "xyz"], float).T
    sizes = np.linalg.norm(momenta, axis=1)
    return momenta / sizes[:, None].clip(1e-9), np.hypot(sizes, particles.mass.to_numpy())


def pulls():
    """A true particle is paired with the nearest PFO of its kind, if that is within an angle and a factor of 3."""
    kinds = {"photons": ([22], 1, 0.02), "K0L, n": ([130, 2112], 3, 0.1), "charged pions": ([211], 2, 0.005)}
    rows = []
    for name in ("nnh", "l5_uds91.o1", "l5_uds91.o2", "cld_nnh"):
        sample, detector = OTHERS.get(name, (name, "ILD_l2_v02"))
        made = Pipeline("ild-tracks", {"detector": detector}).run(
            TRACKED / f"{sample}.edm4hep.root", collect=["PFOs", "MCParticles"], log_level="error"
        )
        cells = []
        for codes, least, angle in kinds.values():
            found = []
            for truth, pfos in zip(made["MCParticles"], made["PFOs"], strict=True):
                truth = truth[(truth.generatorStatus == 1) & np.isin(np.abs(truth.PDG.to_numpy()), codes)]
                pfos = pfos[np.isin(np.abs(pfos.PDG.to_numpy()), codes)]
                (directions, true), seen = _vectors(truth), _vectors(pfos)[0]
                energy, sigma = pfos.energy.to_numpy(), np.sqrt(pfos.covMatrix.values[:, 9].to_numpy())
                for direction, own in zip(directions[true > least], true[true > least], strict=True):
                    cosines = np.where((energy > own / 3) & (energy < 3 * own), seen @ direction, 0)
                    if cosines.max(initial=0) > np.cos(angle):
                        found.append((energy[cosines.argmax()] - own) / sigma[cosines.argmax()])
            draws = np.vstack([found, np.random.default_rng(0).choice(found, (200, len(found)))])
            cells.append(with_error(np.diff(np.percentile(draws, [15.87, 84.13], axis=1), axis=0)[0] / 2))
        rows.append([f"`{name}`", *cells])
    print_table(["Half the central 68 % of the pulls", *kinds], rows)


if __name__ == "__main__":
    run_tables(headline, particles, outliers, bad_tracks, detectors, pulls)
