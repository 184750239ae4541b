import pytest
import yaml

from pipeline.base.files import locate


@pytest.fixture
def edited(tmp_path):
    """A copy of a shipped description, under the same name. Keys are paths, and None removes one."""

    def edit(changes, name="ILD_l2_v02"):
        content = yaml.safe_load(locate(name, shipped="detectors").read_text())
        for path, value in changes.items():
            *parents, key = path.split(".")
            node = content["calorimeters"] if parents and parents[0] in content["calorimeters"] else content
            for parent in parents:
                node = node[int(parent) if parent.isdigit() else parent]
            node[key] = value
            if value is None:
                del node[key]
            for part in node["parts"] if key == "level_energies" and value is None else ():
                del part["hits_in_gev"]
        path = tmp_path / f"edited{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text(yaml.safe_dump(content))
        return str(path)

    return edit
