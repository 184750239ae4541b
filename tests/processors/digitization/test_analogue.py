import numpy as np
import pytest
from toys import ILD, cell_ids, run, simulated

from processors.digitization.analogue import AnalogueDigitizer

BARREL = ILD.calorimeters["ecal"].parts[0]
MIP, THIN, THICK = 1.525e-4, 0.0063520964756, 0.012902699188  # ILDConfig's deposit, and GeV per MIP


def digitize(cells, **settings):
    """A cell is (layer, y, z, deposits); a deposit is (MIPs, time)."""
    layer, y, z = np.array([cell[:3] for cell in cells]).T
    hits = {
        "cellID": cell_ids(BARREL, len(y), stave=1, module=3, layer=layer.astype(int), wafer=np.arange(len(y))),
        "position": np.column_stack([1811.5 + 6 * layer, y, z]),
    }
    mips, time = np.array([deposit for cell in cells for deposit in cell[3]]).T
    counts = np.array([len(cell[3]) for cell in cells])
    events = simulated(BARREL, np.array([len(cells)]), hits, counts, {"energy": mips * MIP, "time": time})
    return run(events, AnalogueDigitizer(**settings))


def test_window_threshold_saturation_and_scales():
    cells = [
        (0, 0, 0, [(2, 7), (1, 6), (5, 150)]),
        (1, 0, 0, [(0.4, 7)]),
        (20, 0, 0, [(3, 7)]),
        (19, 0, 0, [(3000, 7)]),
    ]
    made = digitize(cells, pair_energy=0)
    hits = made.collection(BARREL.hits)
    assert hits["energy"] == pytest.approx([3 * THIN, 3 * THICK, 2500 * THIN], rel=1e-5)
    assert hits["time"].tolist() == [6, 7, 7]
    assert made.follow(f"{BARREL.hits}Links", "to", BARREL.sim_hits).tolist() == [0, 2, 3]


def test_one_mip_fluctuates_by_half_a_per_cent():
    energies = digitize([(0, 20 * i, 0, [(1, 7)]) for i in range(3000)]).collection(BARREL.hits)["energy"]
    assert energies.std() / THIN == pytest.approx(np.sqrt(3.6e-9 / MIP), rel=0.05)


def test_gap_hits_stand_only_between_cells_that_face_each_other_across_a_gap():
    places = [(0, 0, 0), (0, 0, 7.635), (0, 5.09, 0), (0, -10.18, 0), (1, 0, -7.635), (0, -1, -7.635)]
    gaps = digitize([(*place, [(10 + 20 * i, 9 - i)]) for i, place in enumerate(places)], pair_energy=0)[
        BARREL.gap_hits
    ]
    [[gap]] = gaps.tolist()
    assert gap["energy"] == pytest.approx(np.log1p(0.5 * (10 + 30) / 2 * THIN), rel=1e-4)
    assert (gap["position"]["y"], gap["position"]["z"], gap["time"]) == pytest.approx((0, 7.635 / 2, 8))
