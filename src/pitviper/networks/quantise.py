"""An int8 search graph, for the large networks whose time is all in convolutions and matrix products."""

import logging
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process

from pitviper.media.frames import Image
from pitviper.storage import replacing

HEAD_CHANNELS = 4  # the last box layer is exponentiated, so it stays in float32


def quantise(graph: Path, examples: Iterable[Mapping[str, Image]]) -> None:
    """Rewrite `graph`. Convolutions take their ranges from `examples`; linear layers find their own."""
    coming = iter(examples)
    logging.disable(logging.WARNING)  # it logs every tensor that it passes over
    try:
        with tempfile.TemporaryDirectory() as folder, replacing(graph) as scratch:
            plain, convolved = Path(folder, "plain.onnx"), Path(folder, "convolved.onnx")
            quant_pre_process(graph, plain, skip_symbolic_shape=True)
            quantization.quantize_static(
                plain,
                convolved,
                SimpleNamespace(get_next=lambda: next(coming, None)),
                quantization.QuantFormat.QOperator,
                nodes_to_quantize=_convolutional_nodes(onnx.load(plain).graph),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                reduce_range=True,  # processors without VNNI overflow on full-range weights
            )
            quantization.quantize_dynamic(convolved, scratch, ["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


def _convolutional_nodes(graph: onnx.GraphProto) -> list[str]:
    """Convolutions, and the steps between them that can stay in int8."""
    outputs = {weight.name: weight.dims[0] for weight in graph.initializer if weight.dims}
    made: set[str] = set()
    names = []
    for node in graph.node:
        joins = node.op_type in ("Relu", "MaxPool", "Add") and made.issuperset(node.input)
        if joins or (node.op_type == "Conv" and outputs.get(node.input[1], 0) > HEAD_CHANNELS):
            made.update(node.output)
            names.append(node.name)
    return names
