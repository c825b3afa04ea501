"""Gives a QDQ model uint8 activations: ONNX Runtime's fast kernels for x86-64 take no others."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")


def shift_zero_points(graph: onnx.GraphProto) -> None:
    """Weights get their own copies too: `x64quantprecision` fails on shared ones."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for index, node in enumerate(graph.node):
        if node.op_type in CONVERSIONS:
            zero = constants[node.input[2]]
            if node.input[0] not in constants:
                zero = (zero.astype(int) + 128).astype(np.uint8)
            node.input[2] = f"zero_point_{index}"
            graph.initializer.append(numpy_helper.from_array(zero, node.input[2]))


def pad_integers(graph: onnx.GraphProto) -> None:
    """ONNX Runtime would pad in floats, between two conversions."""
    makers = {name: node for node in graph.node for name in node.output}
    for last in graph.node:
        pad = makers.get(last.input[0]) if last.op_type == "QuantizeLinear" else None
        first = makers.get(pad.input[0]) if pad and pad.op_type == "Pad" else None
        if pad and first and first.op_type == "DequantizeLinear":
            inputs = [first.input[0], pad.input[1], first.input[2]]
            last.CopyFrom(helper.make_node("Pad", inputs, list(last.output)))


def with_unsigned_activations(model: onnx.ModelProto) -> onnx.ModelProto:
    """Its int8 ports become uint8 too, with values that are 128 higher."""
    graph = model.graph
    shift_zero_points(graph)
    pad_integers(graph)
    del graph.value_info[:]
    for port in [*graph.input, *graph.output]:
        if port.type.tensor_type.elem_type == onnx.TensorProto.INT8:
            port.type.tensor_type.elem_type = onnx.TensorProto.UINT8
    ports = ([port.name for port in it] for it in (graph.input, graph.output))
    return onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(*ports)
