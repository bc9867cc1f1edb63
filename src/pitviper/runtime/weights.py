"""A folder of weights, and the record that describes it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pitviper.errors import InputError
from pitviper.networks.settings import DbfNetworkSettings, ForegroundSettings, NetworkSettings
from pitviper.storage import read_record, write_record

FORMAT_VERSION = 2  # adds `model`, DBF's networks, and graphs that take any batch and crop size
SHIPPED = Path(__file__).parents[1] / "weights"
RECORD, PARAMETERS = "model.json", "network.safetensors"
MEMORY_GRAPH, SEARCH_GRAPH = "memory.onnx", "search.onnx"


@dataclass(frozen=True)
class WeightRecord:
    network: NetworkSettings | DbfNetworkSettings
    training: dict[str, Any] = field(default_factory=dict)  # the recipe, data and scores, for people to read
    model: str | None = None  # the tracker that they are for, where it is not the default

    @classmethod
    def read(cls, folder: Path) -> "WeightRecord":
        path = folder / RECORD
        if not path.is_file():
            raise InputError(
                f"{folder}: not a weights folder (no {RECORD}); `pitviper train --out` writes one"
            )
        with read_record(path, FORMAT_VERSION) as record:
            sizes: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in record["network"].items()
            }
            network = (
                DbfNetworkSettings(sizes["extractor"], ForegroundSettings(**sizes["foreground"]))
                if "extractor" in sizes
                else NetworkSettings(**sizes)
            )
            return cls(network, record["training"], record.get("model"))

    def write(self, folder: Path) -> None:
        write_record(folder / RECORD, FORMAT_VERSION, asdict(self))


def transformer_settings(folder: Path) -> NetworkSettings:
    if not isinstance(settings := WeightRecord.read(folder).network, NetworkSettings):
        raise InputError(f"{folder}: holds weights for the dbf model, not a transformer's")
    return settings


def graph_path(folder: Path, graph: str) -> Path:
    if not (folder / graph).is_file():
        raise InputError(f"{folder / graph}: missing; make it with `pitviper export --weights {folder}`")
    return folder / graph


def check_no_weights(folder: Path) -> None:
    if (folder / RECORD).exists():
        raise InputError(f"{folder}: already holds weights; choose a new --out folder")
