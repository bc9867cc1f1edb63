"""Telling whether stored results came from the same tracker."""

import hashlib
from pathlib import Path

from pitviper.models import Model, weights_folder
from pitviper.runtime.weights import PARAMETERS, SEARCH_GRAPH, WeightRecord


def fingerprint(model: Model, weights: Path | str | None) -> str:
    """Changes when the settings or the weights do."""
    folder = weights_folder(weights)
    digest = hashlib.sha256(f"{model} {WeightRecord.read(folder).network}".encode())
    for file in folder / PARAMETERS, folder / SEARCH_GRAPH:
        digest.update(file.read_bytes() if file.exists() else b"")
    return f"{model.name}-{digest.hexdigest()[:12]}"
