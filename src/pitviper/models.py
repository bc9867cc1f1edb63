"""The named trackers. Each is a configuration of the same parts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pitviper.errors import InputError, naming_extras
from pitviper.filter.bayes import FilterSettings
from pitviper.filter.belief import BeliefSettings
from pitviper.filter.fitting import find_prior
from pitviper.filter.motion import MotionPrior
from pitviper.filter.size import SizeSettings
from pitviper.networks.settings import ForegroundSettings
from pitviper.observers.classifier import ClassifierSettings
from pitviper.observers.dbf import DbfObserver, DbfSettings
from pitviper.observers.hybrid import HybridObserver
from pitviper.observers.observer import Observer
from pitviper.observers.transformer import MemorySettings, SearchSettings, TransformerObserver
from pitviper.runtime.network import Engine, Network
from pitviper.runtime.onnx_engine import OnnxEngine
from pitviper.runtime.weights import SHIPPED, WeightRecord, transformer_settings

MAX_THREADS = 256


@dataclass(frozen=True)
class Model:
    name: str = "custom"
    filter: FilterSettings = field(default_factory=FilterSettings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    classifier: ClassifierSettings | None = None
    dbf: DbfSettings | None = None  # in place of the transformer
    follows_camera: bool = True
    finder_window: float = 28  # target sizes across what is searched in each frame after a loss; 0 for none


_ZERO_MEAN = FilterSettings(tail=0, velocity_rate=0, unrest_widening=0, anywhere_rate=0, probation_frames=0)
_NO_DOUBT = BeliefSettings(lost_below=0.25, refind_margin=0, tracking_from=0.25, weak_share=0)

MODELS = {
    model.name: model
    for model in [
        Model(
            "hybrid",
            classifier=ClassifierSettings(),
            memory=MemorySettings(consult_below=0),
            search=SearchSettings(2.4, 3.6),
        ),
        Model("transformer", search=SearchSettings(2.4)),
        Model(
            "fast",
            memory=MemorySettings(consult_below=0),
            search=SearchSettings(2, 2.4, 3.2),
            finder_window=16,
            follows_camera=False,
        ),
        Model(
            "dbf",
            FilterSettings(
                belief=BeliefSettings(
                    lost_below=0.08, refind_margin=0.05, tracking_from=0.35, weak_share=0.4
                ),
                size=SizeSettings(surge=0, pull=0.04),
            ),
            dbf=DbfSettings(
                "descriptors",
                crops_each=False,
                foreground=ForegroundSettings(width=256, local_norm=False, mined_from=512),
                spread=9,
                alpha=30,
                failure_update_every=10,
                anchored=0.5,
                temperature=6,
            ),
        ),
        Model(
            "transformer-paper",
            replace(_ZERO_MEAN, prior=MotionPrior("flat"), belief=_NO_DOUBT, peak_only=True),
            MemorySettings(min_gap_frames=1, one_search=True, keeps_margin=False),
            follows_camera=False,
            finder_window=0,
        ),
        Model("dbf-paper", _ZERO_MEAN, dbf=DbfSettings(), follows_camera=False, finder_window=0),
    ]
}
DEFAULT_MODEL = "hybrid"


def find_model(
    model: str | Model | None,
    weights: Path | str | None = None,
    prior: MotionPrior | Path | str | None = None,
    extractor: str | None = None,
) -> Model:
    """With no name, the model that the weights were trained for."""
    if not isinstance(model, Model):
        name = model or WeightRecord.read(weights_folder(weights)).model or DEFAULT_MODEL
        if name not in MODELS:
            raise InputError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")
        model = MODELS[name]
    if prior is not None:
        model = replace(model, filter=replace(model.filter, prior=find_prior(prior)))
    if extractor is not None:
        if model.dbf is None or weights is not None:
            raise InputError("an extractor is for the dbf model, in place of weights")
        model = replace(model, dbf=replace(model.dbf, extractor=extractor))
    return model


def weights_folder(weights: Path | str | None) -> Path:
    return SHIPPED if weights is None else Path(weights)


def observer_maker(
    model: Model, weights: Path | str | None, threads: int, device: str
) -> Callable[[], Observer]:
    """Loads the network once, for all the observers that it makes."""
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {threads}")
    if dbf := model.dbf:
        with naming_extras():
            from pitviper.networks.dbf import DbfNetwork
        layers = DbfNetwork(
            dbf.extractor, dbf.foreground, Path(weights) if weights else None, threads, device
        )
        return partial(DbfObserver, layers, dbf, model.filter.prior)
    folder = weights_folder(weights)
    transformer_settings(folder)  # a folder of other weights should say so, not that it lacks graphs
    network = Network(folder, _engine(folder, threads, device))
    transformer = partial(TransformerObserver, network, model.memory, model.search)
    if classifier := model.classifier:
        return lambda: HybridObserver(transformer(), classifier)
    return transformer


def _engine(folder: Path, threads: int, device: str) -> Engine:
    if device == "cpu":
        return OnnxEngine(folder, threads)
    with naming_extras():
        from pitviper.networks.torch_engine import TorchEngine
    return TorchEngine(folder, device)
