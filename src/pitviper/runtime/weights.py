"""A folder of weights, and the record that describes it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pitviper.errors import InputError
from pitviper.networks.settings import NetworkSettings
from pitviper.storage import replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"
RECORD, PARAMETERS = "model.json", "network.safetensors"
MEMORY_GRAPH, SEARCH_GRAPH = "memory.onnx", "search.onnx"


@dataclass(frozen=True)
class WeightRecord:
    network: NetworkSettings
    training: dict[str, Any] = field(default_factory=dict)  # the recipe, data and scores, for people to read

    @classmethod
    def read(cls, folder: Path) -> "WeightRecord":
        path = folder / RECORD
        if not path.is_file():
            raise InputError(
                f"{folder}: not a weights folder (no {RECORD}); `pitviper train --out` writes one"
            )
        try:
            record = json.loads(path.read_bytes())
            version = record["format_version"]
            if version == FORMAT_VERSION:
                sizes: dict[str, Any] = {
                    k: tuple(v) if isinstance(v, list) else v for k, v in record["network"].items()
                }
                return cls(NetworkSettings(**sizes), record["training"])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: damaged ({type(error).__name__}: {error})") from None
        raise InputError(f"{path}: format version {version} needs a newer pitviper")

    def write(self, folder: Path) -> None:
        with replacing(folder / RECORD) as scratch:
            scratch.write_text(
                json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"
            )


def graph_path(folder: Path, graph: str) -> Path:
    if not (folder / graph).is_file():
        raise InputError(f"{folder / graph}: missing; make it with `pitviper export --weights {folder}`")
    return folder / graph


def check_no_weights(folder: Path) -> None:
    if (folder / RECORD).exists():
        raise InputError(f"{folder}: already holds weights; choose a new --out folder")
