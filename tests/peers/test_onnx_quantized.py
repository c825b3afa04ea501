"""What ONNX Runtime's quantizer writes becomes integer operators, with ONNX Runtime's answers."""

import re

import litert
import numpy as np
import onnx
import pytest
from onnx_graphs import Network, imported, operators_of, run_imported, run_on_onnx_runtime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

SCHEMES = {
    "s8s8": (QuantType.QInt8, QuantType.QInt8),
    "u8s8": (QuantType.QUInt8, QuantType.QInt8),
    "u8u8": (QuantType.QUInt8, QuantType.QUInt8),
}


class Samples(quantization.CalibrationDataReader):
    def __init__(self, net):
        self.left = iter([{"x": net.x}, {"x": net.values(*net.x.shape)}])

    def get_next(self):
        return next(self.left, None)


def classifier(net):
    x = net.add(
        "Relu",
        net.add("Conv", "x", net.values(4, 3, 3, 3), net.values(4), strides=[2, 2], pads=[1] * 4),
    )
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = net.add("Add", net.add("Conv", x, net.values(4, 1, 3, 3), group=4, pads=[1] * 4), x)
    net.add("Split", x, axis=1)
    x = net.add("Concat", *reversed(net.more_outputs(2)), axis=1)
    x = net.add("Concat", x, net.add("Mul", x, net.add("Sigmoid", x)), axis=1)
    x = net.add("Reshape", net.add("GlobalAveragePool", x), np.int64([2, 8]))
    return net.add(
        "MatMul", net.add("Gemm", x, net.values(6, 8), net.values(6), transB=1), net.values(6, 5)
    )


def inferred(net, output):
    return onnx.shape_inference.infer_shapes(net.model(output))


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("per_channel", [False, True])
def test_only_the_ports_are_converted(product, tmp_path, form, scheme, per_channel):
    net = Network(0, 13, [2, 3, 16, 16])
    activations, weights = SCHEMES[scheme]
    # A narrower range keeps ONNX Runtime's own sums from saturating on CPUs without VNNI.
    quantization.quantize_static(
        inferred(net, classifier(net)),
        tmp_path / "q.onnx",
        Samples(net),
        form,
        per_channel=per_channel,
        reduce_range=True,
        activation_type=activations,
        weight_type=weights,
    )
    model = onnx.load(tmp_path / "q.onnx")
    imported(product.user, model)
    text = product.user.onecc("inspect", "net.circle", "--text").stdout
    assert re.findall(r": f32.* = (\w+)\(", text) == ["DEQUANTIZE"], text
    assert "CAST" not in operators_of(product.user)

    (theirs,) = run_on_onnx_runtime(model, {"x": net.x})
    step = next(
        onnx.numpy_helper.to_array(t)
        for t in model.graph.initializer
        if t.name == model.graph.node[-1].input[1]
    )
    for backend in ("cpu", "reference"):
        (ours,) = run_imported(product.user, net.x, "-b", backend)
        assert np.abs(ours - theirs).max() < 1.5 * step


@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("kind", ["MatMul", "Conv"])
def test_dynamic_quantization_keeps_one_range_for_a_tensor(
    product, tmp_path, weights, per_channel, kind
):
    net = Network(0, 13, [2, 4, 5, 8], ["batch", 4, 5, 8])
    y = (
        net.add("MatMul", "x", net.values(8, 6))
        if kind == "MatMul"
        else net.add("Conv", "x", net.values(6, 2, 3, 3), group=2, pads=[1] * 4)
    )
    quantization.quantize_dynamic(
        inferred(net, y),
        tmp_path / "q.onnx",
        per_channel=per_channel,
        reduce_range=True,
        weight_type=weights,
    )
    model = onnx.load(tmp_path / "q.onnx")
    imported(product.user, model)
    assert ("ROUND" in operators_of(product.user)) == (kind == "Conv")
    x = net.x * np.float32([1, 0.1]).reshape(2, 1, 1, 1) + 0.2
    np.testing.assert_allclose(
        run_imported(product.user, x)[0], run_on_onnx_runtime(model, {"x": x})[0], 1e-4, 1e-5
    )


def test_a_softmax_on_its_own_grid_exports(product, tmp_path):
    net = Network(0, 13, [4, 6])
    quantization.quantize_static(
        inferred(net, net.add("Softmax", "x")), tmp_path / "q.onnx", Samples(net)
    )
    model = onnx.load(tmp_path / "q.onnx")
    imported(product.user, model)
    product.user.onecc("export", "tflite", "-i", "net.circle", "-o", tmp_path / "q.tflite")
    (exported,) = litert.LiteRT((tmp_path / "q.tflite").read_bytes()).run([net.x])
    np.testing.assert_allclose(exported, run_on_onnx_runtime(model, {"x": net.x})[0], atol=1e-6)
