import json
from pathlib import Path

import awkward as ak
import pytest
import yaml

from pipeline import Pipeline, SteeringError

EXAMPLE = Path(__file__).parents[3] / "examples/saturation.py"


def test_the_example_is_fitted_applied_and_drawn(shared, tmp_path):
    kaons = [shared / f"data/ild/k0l_{name}.edm4hep.root" for name in ("calibration", "20gev")]
    Pipeline("calibrate", {"formula": EXAMPLE}).run(kaons[0], output=tmp_path / "mine.yaml")
    fits = yaml.safe_load((tmp_path / "mine.yaml").read_text("utf-8"))["record"]["fits"]
    assert fits["saturation"]["chi2"] < 1.05 * fits["linear"]["chi2"]

    settings = {"formula": EXAMPLE, "calibration": tmp_path / "mine.yaml"}
    pfos = Pipeline("ild-tracks", settings | {"Energy.method": "saturation"}).run(kaons[1], collect="PFOs", jobs=2)[
        "PFOs"
    ]
    assert ak.mean(ak.sum(pfos.energy, axis=1)) == pytest.approx(20, rel=0.05)
    Pipeline("compare", settings | {"Comparison.figures": False}).run(
        kaons[1], output=tmp_path / "a.html", max_events=150
    )
    assert "saturation" in {row["method"] for row in json.loads((tmp_path / "a.json").read_text("utf-8"))}

    (edited := tmp_path / "edited.py").write_text(EXAMPLE.read_text("utf-8").replace("(1 +", "(2 +"), encoding="utf-8")
    with pytest.raises(SteeringError, match="fitted to another version of saturation"):
        Pipeline("ild-tracks", settings | {"formula": edited, "Energy.method": "saturation"}).check(kaons[1])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f(n4, *, a=1): return a * n4", "f takes 'n4'; the variables are"),
        ("def f(n1): return n1", "needs constants after a"),
        ("def f(n1, *, a=1): return a * n1", "has no constants for f; run calibrate with --set formula="),
    ],
)
def test_a_formula_that_cannot_be_used(tmp_path, code, expected):
    (tmp_path / "f.py").write_text(code, encoding="utf-8")
    with pytest.raises(SteeringError, match=expected):
        Pipeline("example", {"formula": tmp_path / "f.py", "Energy.method": "f"}).check()
