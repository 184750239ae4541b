"""Finding Geant4's data sets."""

import os
import sys
from pathlib import Path

from pipeline import SteeringError

# By the variable that Geant4 reads. The versions are those of geant4-pybind 0.1.3.
DATASETS = {
    "G4LEDATA": ("EMLOW", "8.8"),
    "G4PARTICLEXSDATA": ("PARTICLEXS", "4.2"),
    "G4LEVELGAMMADATA": ("PhotonEvaporation", "6.1.2"),
    "G4ENSDFSTATEDATA": ("ENSDFSTATE", "3.0"),
    "G4SAIDXSDATA": ("SAIDDATA", "2.0"),
}


def data_variables() -> dict[str, str]:
    """The environment in which Geant4 finds its data, and in which geant4-pybind offers no download."""
    folder = Path(os.environ.get("GEANT4_DATA_DIR") or f"{sys.prefix}/share/Geant4/data").expanduser().absolute()
    found = {}
    for variable, (name, version) in DATASETS.items():
        # CERN's archives unpack with G4 before the name, conda-forge's packages without.
        places = os.environ.get(variable), folder / f"G4{name}{version}", folder / f"{name}{version}"
        found[variable] = next((str(place) for place in places if place and Path(place).is_dir()), "")
    if missing := [DATASETS[variable] for variable, place in found.items() if not place]:
        packages = " ".join(f"geant4-data-{name.lower()}={version}" for name, version in missing)
        raise SteeringError(
            f"Geant4's data sets {', '.join(map(' '.join, missing))} are not in {folder}; set GEANT4_DATA_DIR to their "
            f"folder. `conda create -p DIR -c conda-forge {packages}` puts them into DIR/share/Geant4/data"
        )
    return found | {"GEANT4_DATA_DIR": str(folder)}
