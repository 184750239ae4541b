import numpy as np
import pytest

from pipeline import Pipeline, SteeringError
from processors.common.dense import Dense
from processors.flow.reclustering.assembly import Limits, assemble
from processors.flow.reclustering.graph import Graph
from processors.flow.reclustering.inference import KernelOperations
from processors.flow.reclustering.network import Verdict, verdicts
from processors.flow.reclustering.reclusterer import Reclusterer


@pytest.mark.parametrize(("rows", "outputs"), [(0, 3), (1, 1), (13, 32), (40, 35)])
def test_a_dense_layer_is_a_matrix_product_whatever_the_other_rows(rows, outputs):
    generator = np.random.default_rng(rows)
    inputs, matrix = generator.normal(size=(rows, 21)).astype("f4"), generator.normal(size=(22, outputs))
    layer, expected = Dense(matrix), inputs @ matrix[:-1] + matrix[-1]
    assert layer(inputs) == pytest.approx(expected, abs=1e-5)
    assert layer(inputs[3:], relu=True).tolist() == np.maximum(layer(inputs), 0)[3:].tolist()


def assembled(energy, choices, neighbours, together, candidates):
    unused = Graph(*[np.zeros((5, 1), "f4")] * len(Graph._fields))
    graph = unused._replace(energy=energy, neighbours=neighbours, candidates=candidates)
    limits = Limits(min_neutral=0.05, together=0.7, small_together=0.2, small=0.7, small_photon=0.15, min_energy=0.15)
    return assemble(np.array([0, len(energy)]), Verdict(choices, together, energy), graph, np.array([0, 0]), limits)


def test_a_crumb_between_two_showers_does_not_chain_them():
    energy, choices = np.array([5, 0.1, 5], "f4"), np.tile(np.eye(7, dtype="f4")[5], (3, 1))
    neighbours, together = np.array([[1, 2], [0, 2], [1, 0]]), np.array([[0.95, 0.1], [0.9, 0.9], [0.9, 0.1]], "f4")
    one, crumb, other = assembled(energy, choices, neighbours, together, np.full((3, 4), -1)).leader
    assert one == crumb != other


def test_assembly_by_hand():
    energy = np.array([10, 4, 4, 2, 5], "f4")
    track, photon, hadron = np.array([[1, 0.2, 0.7, 0, 0.99], [0, 0, 0, 1, 0.01], [0, 0.8, 0.3, 0, 0]])
    choices = np.column_stack([track, np.zeros((5, 3)), photon, hadron, np.zeros(5)]).astype("f4")
    neighbours, together = np.array([[1], [2], [1], [1], [0]]), np.array([[0.9], [0.9], [0.9], [0.3], [0.9]], "f4")
    candidates = np.array([[0, -1, -1, -1]] * 4 + [[1, -1, -1, -1]])
    leaders, particles, shares, photon_leads = assembled(energy, choices, neighbours, together, candidates)
    # Fragments 1 and 2 hold 4.4 GeV of one hadron, which takes the first; both tracks are of one particle.
    assert leaders.tolist() == [0, 1, 0, 3, 0]
    assert particles[[0, 1, 3]].tolist() == [0, -1, -1]
    assert shares[[0, 1, 3]] == pytest.approx([1, 1.1, 1])
    assert photon_leads[1] < 0 < photon_leads[3]


def test_kernels_give_what_torch_gives(labelled):
    torch = pytest.importorskip("torch")
    from processors.tuning.reclustering.learning import TorchOperations

    reclusterer = Reclusterer()
    names = [port.name for port in reclusterer.inputs()]
    events = Pipeline("ild-reconstruct").run(labelled, collect=names, max_events=3).events
    graph, _ = reclusterer.graph(events)
    tensors = Graph(*map(torch.from_numpy, graph))
    torch.manual_seed(1)
    network = TorchOperations.for_graphs(16, tensors)
    with torch.no_grad():
        *_, expected = verdicts(network, tensors, 2)
    *_, found = verdicts(KernelOperations(network.export()), graph, 2)
    assert found.choices.std() > 0.05
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == pytest.approx(theirs.numpy(), abs=2e-4, rel=1e-4)


def test_the_shipped_recipe_learns_and_its_weights_run(labelled, tmp_path):
    pytest.importorskip("torch")
    mixed, weights = tmp_path / "mixed.root", tmp_path / "weights.safetensors"
    Pipeline("ild-overlay", {"overlay": str(labelled)}).run(labelled, output=mixed)
    settings = {"Training.epochs": 8, "Training.events_per_step": 2, "Training.width": 16, "Training.rounds": 1}
    result = Pipeline("ild-train", settings).run([labelled, mixed], output=weights).report.results["Training"]
    assert result["last loss"] < 0.4 * result["first loss"]
    settings |= {"Training.start": str(weights), "Training.epochs": 1}
    again = Pipeline("ild-train", settings).run([labelled, mixed], output=tmp_path / "more.safetensors")
    more = again.report.results["Training"]
    assert more["first loss"] == pytest.approx(result["last loss"], rel=0.25)
    pfos = Pipeline("ild-reconstruct", {"Reclustering.weights": str(weights)}).run(labelled, collect="PFOs")["PFOs"]
    assert np.sum(pfos.energy) / 12 == pytest.approx(91.2, rel=0.15)


def test_a_file_without_weights_or_with_those_of_the_earlier_network_is_refused(tmp_path):
    (text := tmp_path / "text.npz").write_text("no weights")
    np.savez(earlier := tmp_path / "earlier.npz", settings='{"detector": "ILD_l2_v02", "rounds": 4, "format": 1}')
    for path, message in ((text, "text.model.json is missing"), (earlier, "train anew with `makaira run ild-train")):
        with pytest.raises(SteeringError, match=message):
            Pipeline("example", {"Reclustering.weights": str(path)}).run(collect="PFOs")


def test_weights_are_refused_for_other_hits_than_they_were_trained_on():
    settings = {"MuonDigi.threshold": 0.01, "Energy.miscalibrated": True, "Angles.miscalibrated": True}
    with pytest.raises(
        SteeringError, match=r"(?s)ild-reclusterer.safetensors: made for the muon digitiser's threshold.*run tune"
    ):
        Pipeline("example", settings).run(collect="PFOs", max_events=1)
    assert len(Pipeline("example", settings | {"miscalibrated": True}).run(collect="PFOs", max_events=1)["PFOs"][0])
