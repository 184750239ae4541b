"""PDG codes and masses (GeV, from the Particle Data Group) of the species that reconstruction names."""

import numpy as np

from pipeline import Collection

ELECTRON, MUON, PHOTON, K0L, PION, KAON, NEUTRON, PROTON = 11, 13, 22, 130, 211, 321, 2112, 2212
K0S, LAMBDA = 310, 3122
NEUTRINOS = 12, 14, 16
GLUON = 21
_OVERLAY = 1 << 23  # in a simulated particle's status
CHARGES = {ELECTRON: -1, MUON: -1, PION: 1, KAON: 1, PROTON: 1}
MASSES = {ELECTRON: 0.000511, MUON: 0.105658, PION: 0.139570, K0S: 0.497611, PROTON: 0.938272, LAMBDA: 1.115683}


def available_energy(pdg: np.ndarray, energy: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """What a calorimeter can see. A nucleon keeps its mass, and an antinucleon frees that of a second one."""
    return energy - mass * np.sign(pdg) * np.isin(np.abs(pdg), (NEUTRON, PROTON))


def kinematics(pdg: np.ndarray, charge: np.ndarray, momentum: np.ndarray) -> dict[str, np.ndarray]:
    """The members of ReconstructedParticles of these species."""
    mass = np.select([np.abs(pdg) == code for code in MASSES], list(MASSES.values()))
    energy = np.hypot(np.linalg.norm(momentum, axis=1), mass)
    return {"PDG": pdg, "charge": charge, "mass": mass, "momentum": momentum, "energy": energy}


def is_visible(particles: Collection, max_cos_theta: float = 0.995) -> np.ndarray:
    """The generator's final particles, but for neutrinos, overlaid background and those along the beam."""
    x, y, z = particles.xyz("momentum")
    is_final = (particles["generatorStatus"] == 1) & ~np.isin(np.abs(particles["PDG"]), NEUTRINOS)
    is_final &= particles["simulatorStatus"] & _OVERLAY == 0
    return is_final & (z * z < max_cos_theta**2 * (x * x + y * y + z * z))
