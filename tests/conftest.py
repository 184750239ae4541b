import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # on a busy machine, torch's threads mostly wait for each other


@pytest.fixture(scope="session")
def shared():
    """The folder of large samples, peer tables and tools, which is not part of the project."""
    folder = Path(os.environ.get("MAKAIRA_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the shared samples are not here")
    return folder
