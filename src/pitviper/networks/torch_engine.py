"""The graphs, run by PyTorch: the way to a GPU."""

from collections.abc import Mapping
from pathlib import Path

import torch

from pitviper.box import Floats
from pitviper.media.frames import Image
from pitviper.networks.devices import find_device
from pitviper.networks.export import Remember, Search, load_network
from pitviper.runtime.weights import MEMORY_GRAPH, SEARCH_GRAPH


class TorchEngine:
    flexible = True

    def __init__(self, folder: Path, device: str) -> None:
        self._device = find_device(device)
        self.network = load_network(folder).to(self._device).requires_grad_(False)
        self._graphs = {MEMORY_GRAPH: Remember(self.network), SEARCH_GRAPH: Search(self.network)}

    def run(self, graph: str, inputs: Mapping[str, Image]) -> list[Floats]:
        with torch.inference_mode():
            tensors = {name: torch.from_numpy(array).to(self._device) for name, array in inputs.items()}
            return [output.cpu().numpy() for output in self._graphs[graph](**tensors)]
