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


def quantise(graph: Path, examples: Iterable[Mapping[str, Image]]) -> None:
    """Rewrite `graph`. The backbone takes its ranges from `examples`; linear layers find their own."""
    coming = iter(examples)
    logging.disable(logging.WARNING)  # it logs every tensor that it passes over
    try:
        with tempfile.TemporaryDirectory() as folder, replacing(graph) as scratch:
            plain, convolved = Path(folder, "plain.onnx"), Path(folder, "convolved.onnx")
            quant_pre_process(graph, plain, skip_symbolic_shape=True)
            # Without VNNI, signed 8-bit weights overflow. Unsigned ones do not, and nor do 7-bit ones.
            quantization.quantize_static(
                plain,
                convolved,
                SimpleNamespace(get_next=lambda: next(coming, None)),
                quantization.QuantFormat.QOperator,
                nodes_to_quantize=_backbone_nodes(onnx.load(plain).graph),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QUInt8,
            )
            quantization.quantize_dynamic(convolved, scratch, ["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


def _backbone_nodes(graph: onnx.GraphProto) -> list[str]:
    """The first convolution, and all that follows it without leaving int8. The heads stay in float32."""
    first = next(node for node in graph.node if node.op_type == "Conv")
    known, names = {first.input[0], *(weight.name for weight in graph.initializer)}, []
    for node in graph.node:
        if node.op_type in ("Conv", "Relu", "MaxPool", "Add") and known.issuperset(node.input):
            known.update(node.output)
            names.append(node.name)
    return names
