"""The named trackers. Each is a configuration of the same parts."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from pitviper.errors import InputError
from pitviper.filter.bayes import FilterSettings
from pitviper.observers.classifier import ClassifierSettings
from pitviper.observers.hybrid import HybridObserver
from pitviper.observers.observer import Observer
from pitviper.observers.transformer import MemorySettings, TransformerObserver
from pitviper.runtime.network import Network
from pitviper.runtime.weights import SEARCH_GRAPH, SHIPPED, WeightRecord, graph_path


@dataclass(frozen=True)
class Model:
    filter: FilterSettings = field(default_factory=FilterSettings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    classifier: ClassifierSettings | None = None
    follows_camera: bool = True
    searches_frame: bool = True  # for a target that is lost


MODELS = {
    "hybrid": Model(classifier=ClassifierSettings(), memory=MemorySettings(consult_below=0)),
    "transformer": Model(),
}
DEFAULT_MODEL = "hybrid"


def find_model(model: str | Model) -> Model:
    if isinstance(model, Model):
        return model
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}; choose from {', '.join(MODELS)}")
    return MODELS[model]


def weights_folder(weights: Path | str | None) -> Path:
    return SHIPPED if weights is None else Path(weights)


def build_observer(model: Model, weights: Path | str | None, threads: int) -> Observer:
    transformer = TransformerObserver(Network(weights_folder(weights), threads), model.memory)
    return HybridObserver(transformer, model.classifier) if model.classifier else transformer


def fingerprint(model: str, weights: Path | str | None) -> str:
    """Changes when the settings or the weights do."""
    folder = weights_folder(weights)
    described = f"{find_model(model)} {WeightRecord.read(folder).network}".encode()
    digest = hashlib.sha256(described + graph_path(folder, SEARCH_GRAPH).read_bytes())
    return f"{model}-{digest.hexdigest()[:12]}"
