"""PDG codes and masses (GeV, from the Particle Data Group) of the species that reconstruction names."""

import numpy as np

ELECTRON, MUON, PHOTON, K0L, PION, KAON, NEUTRON, PROTON = 11, 13, 22, 130, 211, 321, 2112, 2212
CHARGES = {ELECTRON: -1, MUON: -1, PION: 1, KAON: 1, PROTON: 1}
MASSES = {ELECTRON: 0.000511, MUON: 0.105658, PION: 0.139570, PROTON: 0.938272}
LAMBDA_MASS, KAON_MASS = 1.115683, 0.497611


def available_energy(pdg: np.ndarray, energy: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """What a calorimeter can see. A nucleon keeps its mass, and an antinucleon frees that of a second one."""
    return energy - mass * np.sign(pdg) * np.isin(np.abs(pdg), (NEUTRON, PROTON))


def charged_columns(species: np.ndarray, charge: np.ndarray, momentum: np.ndarray) -> dict[str, np.ndarray]:
    """The members of ReconstructedParticles of these species, given as positive codes."""
    mass = np.select([species == code for code in MASSES], list(MASSES.values()))
    is_lepton = (species == ELECTRON) | (species == MUON)
    return {
        "PDG": species * np.where(is_lepton, -charge, charge),
        "charge": charge,
        "mass": mass,
        "momentum": momentum,
        "energy": np.hypot(np.linalg.norm(momentum, axis=1), mass),
    }
