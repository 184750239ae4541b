"""Events for training and calibration, as a HEPEVT file for ddsim. It needs Pythia 8's Python module.

usage: python recipes/generate.py mixed|jets|particles|kaons|photons EVENTS SEED FILE.hepevt

Every spectrum is continuous, so that there is no beam energy to learn. Each event starts with a marker that is not
simulated. It points along the event's axis, which is what `ild-overlay` aligns.
"""

import math
import random
import sys
from pathlib import Path

import pythia8

GLUON, TAU = 21, 15
# Rich in leptons, which jets have too few of.
SINGLES = [11] * 3 + [13] * 4 + [22, 211, 211, 321, 130, 2112, 2212]


def log_uniform(low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def pointing(momentum: float, mass: float, theta: float) -> pythia8.Vec4:
    vector = pythia8.Vec4(0, 0, momentum, math.hypot(momentum, mass))
    vector.rot(theta, random.uniform(-math.pi, math.pi))
    return vector


def any_theta(max_cos: float = 1.0) -> float:
    return math.acos(random.uniform(-max_cos, max_cos))


def add_pair(pythia: pythia8.Pythia, pdg: int, mass: float, flight: float = 0.0) -> pythia8.Vec4:
    """Two partons or taus from the decay of something with this mass and momentum."""
    own = 0.0 if pdg == GLUON else pythia.particleData.m0(pdg)
    one = pointing(math.sqrt(mass**2 / 4 - own**2), own, any_theta(0.985))
    other, parent = pythia8.Vec4(-one.px(), -one.py(), -one.pz(), one.e()), pointing(flight, mass, any_theta())
    colours = {GLUON: (101, 102), TAU: (0, 0)}.get(pdg, (101, 0))
    for code, vector, (colour, anti) in ((pdg, one, colours), (pdg if pdg == GLUON else -pdg, other, colours[::-1])):
        vector.bst(parent)
        last = pythia.event.append(code, 23, colour, anti, vector, own, mass)
    if pdg != TAU:
        pythia.forceTimeShower(last - 1, last, mass)
    return one


def add_single(pythia: pythia8.Pythia, pdg: int, momentum: float, theta: float) -> pythia8.Vec4:
    vector = pointing(momentum, mass := pythia.particleData.m0(pdg), theta)
    pythia.event.append(pdg, 1, 0, 0, vector, mass)
    return vector


def jets(pythia: pythia8.Pythia) -> pythia8.Vec4:
    """Light dijets, heavy dijets, and Higgs-like pairs in flight."""
    light, heavy = random.choice([1, 2, 3]), random.choice([4, 5])
    if (lot := random.random()) < 0.7:
        return add_pair(pythia, light if lot < 0.45 else heavy, log_uniform(35, 260))
    return add_pair(pythia, random.choice([5, 5, GLUON]), random.uniform(80, 145), random.uniform(0, 70))


def taus(pythia: pythia8.Pythia) -> pythia8.Vec4:
    return add_pair(pythia, TAU, random.uniform(30, 150))


def particles(pythia: pythia8.Pythia) -> pythia8.Vec4:
    """Fourteen particles, of which a quarter fly near the beam."""
    for highest in [10] * 11 + [40, 40, 200]:
        pdg, forward = random.choice(SINGLES), random.uniform(0.1, 0.5)
        sign = random.choice([-1, 1]) if pythia.particleData.hasAnti(pdg) else 1
        theta = any_theta() if random.random() < 0.75 else random.choice([forward, math.pi - forward])
        vector = add_single(pythia, sign * pdg, log_uniform(0.5, highest), theta)
    return vector


KINDS = {
    "jets": jets,
    "particles": particles,
    "mixed": lambda pythia: random.choices([jets, taus, particles], [72, 10, 18])[0](pythia),
    "kaons": lambda pythia: add_single(pythia, 130, log_uniform(1.5, 110), any_theta(0.95)),
    "photons": lambda pythia: add_single(pythia, 22, log_uniform(0.1, 130), any_theta(0.95)),
}


def hepevt(event: pythia8.Event, axis: pythia8.Vec4) -> str:
    """The final particles, and the hadrons and taus that they come from."""
    records = [event[i] for i in range(1, event.size())]
    is_last_tau = lambda one: one.idAbs() == TAU and event[one.daughter1()].idAbs() != TAU  # noqa: E731
    kept = [one for one in records if one.isFinal() or one.isHadron() or is_last_tau(one)]
    line_of = {one.index(): line for line, one in enumerate(kept, 2)}
    rows = [[3, 1, 0, 0, 0, 0, *(part / axis.pAbs() for part in (axis.px(), axis.py(), axis.pz())), 1, 0, 0, 0, 0, 0]]
    for one in kept:
        daughters = [] if one.isFinal() else [line_of[i] for i in one.daughterList() if i in line_of]
        status = 1 if one.isFinal() else 2 if daughters else 3
        family = line_of.get(one.mother1(), 0), 0, min(daughters, default=0), max(daughters, default=0)
        momentum, birth = (one.px(), one.py(), one.pz(), one.e()), (one.xProd(), one.yProd(), one.zProd(), one.tProd())
        rows.append([status, one.id(), *family, *momentum, one.m(), *birth])
    return f"{len(rows)}\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)


def main(kind: str, events: str, seed: str, file: str) -> None:
    random.seed(int(seed))
    pythia = pythia8.Pythia("", False)
    settings = ["ProcessLevel:all=off", "Check:event=off", "Print:quiet=on", "Random:setSeed=on", f"Random:seed={seed}"]
    for setting in [*settings, "ParticleDecays:limitTau0=on", "ParticleDecays:tau0Max=10"]:
        pythia.readString(setting)
    pythia.init()
    made: list[str] = []
    while len(made) < int(events):
        pythia.event.reset()
        axis = KINDS[kind](pythia)
        if pythia.forceHadronLevel():
            made.append(hepevt(pythia.event, axis))
    Path(file).write_text("".join(made), encoding="ascii")


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
