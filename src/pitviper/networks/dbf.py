"""DBF's networks as tracking uses them: NumPy arrays in and out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pitviper.box import Floats
from pitviper.errors import InputError
from pitviper.media.frames import Image
from pitviper.networks.devices import find_device
from pitviper.networks.export import load_parameters
from pitviper.networks.extractors import Descriptors, Extractor, named_extractor
from pitviper.networks.foreground import Foreground, Hidden
from pitviper.networks.settings import GRID, VGG_M, DbfNetworkSettings, ForegroundSettings
from pitviper.runtime.weights import WeightRecord


class SharedLayers(nn.Module):
    """What offline training leaves: the extractor, and the classifier's first two layers."""

    def __init__(self, settings: DbfNetworkSettings, pretrained: bool) -> None:
        super().__init__()
        self.extractor = named_extractor(settings.extractor, pretrained)
        self.hidden = Hidden(self.extractor.channels * GRID**2, settings.foreground, torch.default_generator)


class DbfNetwork:
    def __init__(
        self, extractor: str, settings: ForegroundSettings, weights: Path | None, threads: int, device: str
    ) -> None:
        self._threads, self._device = threads, find_device(device)
        self._settings, self._hidden = settings, None
        self.extractor: Extractor
        if weights is None and extractor == VGG_M:
            raise InputError("vgg-m needs weights; make them with `pitviper train --preset dbf-vggm`")
        if weights is None:
            self.extractor = named_extractor(extractor)
        elif isinstance(trained := WeightRecord.read(weights).network, DbfNetworkSettings):
            layers = load_parameters(SharedLayers(trained, pretrained=False), weights)
            self.extractor, self._hidden = layers.extractor, layers.hidden.state_dict()
            self._settings = replace(settings, width=trained.foreground.width)
        else:
            self.extractor = Descriptors(weights)
        self.extractor.eval().to(self._device).to(memory_format=torch.channels_last)

    def maps(self, crops: Image) -> Tensor:
        with self._running():
            maps: Tensor = self.extractor(self._tensor(crops))
        return maps.contiguous()

    def pool(self, maps: Tensor, boxes: Floats) -> Floats:
        """Features of (K, 4) boxes in crop pixels, from one crop's maps or from those of K crops."""
        owners = np.arange(len(boxes)) % len(maps)
        with self._running():
            pooled = self.extractor.pool(maps, *(self._tensor(a.astype(np.float32)) for a in (owners, boxes)))
        return pooled.cpu().numpy()

    def learn(
        self, positives: Floats, negatives: Floats
    ) -> tuple[Callable[[Floats], Floats], Callable[[Floats, Floats], None]]:
        """A classifier for a new target: the call that gives its log odds, and the call that updates it."""
        classifier = Foreground(positives.shape[1], self._settings).to(self._device)
        mean, scale = np.float32(0), np.float32(1)
        if self._hidden:
            classifier.hidden.load_state_dict(self._hidden)
        else:  # extractors differ widely in the offset and size of their features
            both = np.concatenate([positives, negatives[: len(positives)]])
            mean = both.mean(0)
            scale = 1 / ((both - mean).std() + np.float32(1e-3))

        def standard(features: Floats) -> Tensor:
            return self._tensor((features - mean) * scale)

        def log_odds(features: Floats) -> Floats:
            with self._running():
                return classifier.log_odds(standard(features)).cpu().numpy()

        def fit(positives: Floats, negatives: Floats, first: bool = False) -> None:
            with self._running():
                classifier.fit(standard(positives), standard(negatives), first)

        fit(positives, negatives, first=True)
        return log_odds, fit

    def _tensor(self, array: Image) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """PyTorch's thread count is the whole program's, so it is put back."""
        before = torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            with torch.no_grad():
                yield
        finally:
            torch.set_num_threads(before)
