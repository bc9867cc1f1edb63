import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed

from pitviper import Box, InputError, Tracker, models
from pitviper.box import overlap
from pitviper.media.view import View
from pitviper.networks import grid
from pitviper.networks.attention import Attention
from pitviper.networks.export import load_network
from pitviper.networks.matching import CUES, Matcher
from pitviper.networks.quantise import quantise
from pitviper.networks.settings import NetworkSettings
from pitviper.networks.torch_engine import TorchEngine
from pitviper.networks.transformer import RgbtTransformer
from pitviper.runtime.network import Network, stacked
from pitviper.runtime.onnx_engine import OnnxEngine
from pitviper.runtime.weights import SHIPPED
from pitviper.training import calibration
from pitviper.training.corpus import Corpus
from pitviper.training.losses import generalised_overlap, hinge_loss

BOX = Box(28, 7, 24, 66)
PAPER_FORM = NetworkSettings(
    backbone="resnet18",
    frozen_layers=("conv1", "bn1", "layer1"),
    memory_px=96,
    search_px=96,
    normalise_contrast=False,
    pre_norm=False,
    joint_encoder=True,
    reduction_kernel=3,
    fine_width=0,
    score_logits=False,
)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    from pitviper.cli.train import export

    folder = tmp_path_factory.mktemp("exported")
    export.main([f"--out={folder}"], standalone_mode=False)
    return folder


@pytest.mark.parametrize("sensors", [("thermal",), ("visible",), ("visible", "thermal")])
@pytest.mark.parametrize("fresh", [False, True])
def test_onnx_graphs_agree_with_pytorch(scene, exported, sensors, fresh):
    frames, truth = scene
    first, recent, test = (
        View({s: frames[i][s] for s in sensors}, (640, 512)).crops(truth[i].square(side / 40), side)
        for i, side in ((0, 80), (9, 80), (20, 160))
    )
    folder = exported if fresh else SHIPPED
    runtime = Network(folder, OnnxEngine(folder, threads=1))
    found = runtime.search(test, runtime.remember(first, BOX), runtime.remember(recent, BOX))()

    network = load_network(SHIPPED)
    first, recent, test = (
        [torch.from_numpy(each) for each in stacked([crops]).values()] for crops in (first, recent, test)
    )
    with torch.no_grad():
        wanted = network(
            *test, *(network.remember(*crops, torch.tensor([BOX]).float()) for crops in (first, recent))
        )
    assert found.scores.max() > 0.5
    assert found.scores == pytest.approx(wanted.scores[0].sigmoid().numpy(), abs=1e-4)
    distances = grid.edge_distances(torch.from_numpy(found.boxes), grid.cell_centres(20, 8)).diagonal().T
    assert distances.numpy() == pytest.approx(wanted.distances[0].numpy(), abs=0.01)
    assert found.descriptors == pytest.approx(wanted.descriptors.numpy(), abs=1e-4)


def test_graphs_do_not_hold_the_paths_of_their_maker(exported):
    for graph in [*exported.glob("*.onnx"), *SHIPPED.glob("*.onnx")]:
        assert b"transformer.py" not in graph.read_bytes()


def test_in_the_papers_form_the_recent_frame_changes_scores_and_not_boxes():
    torch.manual_seed(0)
    network, slots, box = (
        RgbtTransformer(PAPER_FORM).eval(),
        torch.tensor([[0, 1]]),
        torch.tensor([BOX]).float(),
    )
    first, recent, other, test = torch.randint(256, (4, 2, 96, 96, 3), dtype=torch.uint8)
    with torch.no_grad():
        a, b = (
            network(test, slots, *(network.remember(c, slots, box) for c in (first, r)))
            for r in (recent, other)
        )
    assert a.scores.shape == (1, 36)
    assert not torch.equal(a.scores, b.scores)
    assert torch.equal(a.distances, b.distances)


def test_a_sample_is_unmoved_by_the_others_in_its_batch():
    torch.manual_seed(0)
    network = RgbtTransformer(replace(NetworkSettings(), search_px=80)).eval()
    crops, boxes = (
        torch.randint(256, (3, 80, 80, 3), dtype=torch.uint8),
        torch.tensor([[20.0, 20, 40, 40], BOX]),
    )

    def scores(crops, slots, boxes):
        memory = network.remember(crops, torch.tensor(slots), boxes)
        return network(crops, torch.tensor(slots), memory, memory).scores[-1]

    assert torch.allclose(
        scores(crops, [[0, 1], [-1, 2]], boxes), scores(crops[2:], [[-1, 0]], boxes[1:]), atol=1e-4
    )


def test_one_query_gets_the_answer_that_it_would_get_among_several():
    torch.manual_seed(0)
    attention, (queries, keys, values) = Attention(NetworkSettings()), torch.randn(3, 2, 7, 96)
    among_several = attention(queries, keys, values)[:, :1]
    assert torch.allclose(attention(queries[:, :1], keys, values), among_several, atol=1e-5)


def test_each_crop_is_matched_with_its_own_first_and_recent_patterns():
    torch.manual_seed(0)
    matcher, descriptors = Matcher(NetworkSettings(), 8, 8), torch.randn(4, 48, 6, 6) / 7
    first, recent = torch.rand(2, 4, 100, 51)
    recent[::2] = first[::2]
    alone = [matcher(descriptors, each, each)[:, :CUES] for each in (first, recent)]
    assert torch.allclose(matcher(descriptors, first, recent), torch.cat(alone, 1), atol=1e-5)


def test_the_hinge_forgives_only_negative_background():
    assert (
        hinge_loss(torch.tensor([-1.0, 0.5, 0.5, -1.0]), torch.tensor([0.0, 0.04, 1.0, 1.0]))
        == (0.25 + 0.25 + 4) / 4
    )


def test_generalised_overlap_of_known_boxes():
    square, shifted = torch.tensor([1.0, 1, 1, 1]), torch.tensor([0.0, 0, 2, 2])
    assert generalised_overlap(square, square) == 1
    assert generalised_overlap(square, shifted).item() == pytest.approx(1 / 7 - 2 / 9)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.json", json.dumps({"format_version": 3}), "needs a newer pitviper"),
        ("model.json", "{", "damaged"),
        ("search.onnx", "junk", "damaged"),
    ],
)
def test_weights_that_cannot_be_used_say_why(tmp_path, file, content, message):
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        Tracker(weights=folder).init((1, 1, 9, 9), thermal=np.zeros((32, 32)))


def boxes_of(tracker, scene):
    tracker.init(scene[1][0], **scene[0][0])
    return np.array([tracker.update(**frames).box for frames in scene[0][1:8]])


def test_weights_of_format_version_1_track_with_every_model(tmp_path, scene):
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    record = json.loads((folder / "model.json").read_text())
    del record["model"], record["network"]["decoder_self_attention"]
    (folder / "model.json").write_text(json.dumps(record | {"format_version": 1}))
    graph = onnx.load(folder / "search.onnx")
    for name, size in ("side", 160), ("targets", 1):
        make_dim_param_fixed(graph.graph, name, size)
    onnx.save(graph, folder / "search.onnx")
    assert boxes_of(Tracker(weights=folder), scene) == pytest.approx(boxes_of(Tracker(), scene), abs=1.5)
    assert overlap(boxes_of(Tracker("fast", weights=folder), scene), scene[1][1:8]).min() > 0.7


def test_the_engine_for_gpus_gives_the_same_boxes(scene, monkeypatch):
    wanted = boxes_of(Tracker(), scene)
    monkeypatch.setattr(models, "_engine", lambda folder, threads, device: TorchEngine(folder, device))
    assert boxes_of(Tracker(), scene) == pytest.approx(wanted, abs=0.05)


def test_an_int8_graph_is_smaller_and_tracks(exported, clips, scene, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "int8")
    quantise(folder / "search.onnx", calibration.examples(folder, Corpus.load([clips], ())))
    assert (folder / "search.onnx").stat().st_size < (exported / "search.onnx").stat().st_size * 0.7
    assert overlap(boxes_of(Tracker(weights=folder), scene), scene[1][1:8]).min() > 0.7
    assert "40 px" in (folder / "graphs.txt").read_text()
