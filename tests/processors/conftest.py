import pytest
from toys import EXAMPLE

from pipeline import Pipeline


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "labelled.root"
    Pipeline("ild-label").run(EXAMPLE, output=path)
    return path
