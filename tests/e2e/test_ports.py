"""A model's inputs and outputs on the way from import to package, also those of odd models."""

import h5py
import numpy as np
import pytest
from builder import Graph, Model, Tensor, constant, schema
from imported_models import infer
from serving import onnx_model

FLOAT_PORTS = ["--input_type", "float32", "--output_type", "float32"]
A, B = np.float32([[1, -2, 3]]), np.float32([[0, 1, 1]])


def stages(user, source, *quantize_flags):
    """Makes each stage's model, and returns their paths."""
    user.onecc("import", "-i", source, "-o", "net.circle")
    user.onecc("optimize", "--auto", "--verify", "-i", "net.circle", "-o", "opt.circle")
    user.onecc("quantize", "-i", "opt.circle", "-o", "q.circle", *quantize_flags)
    user.onecc("pack", "-i", "q.circle", "-o", "packages")
    return ["net.circle", "opt.circle", "q.circle", "packages/q"]


def ports(user, model, *keys):
    report = user.json("inspect", model)
    return [[port[key] for port in report[side] for key in keys] for side in ("inputs", "outputs")]


@pytest.mark.parametrize("flags", [[], FLOAT_PORTS])
def test_names_order_and_unknown_sizes_are_the_sources(user, flags):
    # Neither the alphabet nor the operators give this order, and one output is a mere copy.
    (user.folder / "net.onnx").write_bytes(
        onnx_model("""g (float[n, 3] z, float[n, 1] idle, float[n, 2, h, 4] a)
            => (float[n, 3] y2, float[n, 2, h, 4] y10, float[n, 3] same, float[n, 2, h, 4] inner)
            <float[2, 2, 1, 1] w = {1, 2, 3, 4}>
            { inner = Conv(a, w)  y10 = Relu(inner)  y2 = Tanh(z)  same = Identity(z) }""")
    )
    rows, images = [-1, 3], [-1, 2, -1, 4]
    for model in stages(user, "net.onnx", *flags):
        assert ports(user, model, "name", "shape") == [
            ["z", rows, "idle", [-1, 1], "a", images],
            ["y2", rows, "y10", images, "same", rows, "inner", images],
        ], model


def floats(*names, shape=(1, 3)):
    return [Tensor("float32", shape, name=name) for name in names]


def without_operators():
    (x,) = floats("x")
    return Graph([x], [x]), [A], [A]


def with_an_input_among_repeated_outputs():
    x, y = floats("x", "y")
    graph = Graph([x], [y, x, y])
    graph.add("NEG", [x], y)
    return graph, [A], [-A, A, -A]


def without_inputs():
    return Graph([], [Tensor("float32", A.shape, data=A, name="c")]), [], [A]


def with_one_name_for_all():
    a, b, difference, size, negated = floats(*"ttttt")
    graph = Graph([a, b], [negated, size])
    graph.add("SUB", [a, b], difference)
    graph.add("ABS", [difference], size)
    graph.add("NEG", [difference], negated)
    return graph, [A, B], [B - A, abs(A - B)]


def with_a_batch_of_none():
    (x,), (y, z) = floats("x", shape=[0, 3]), floats("y", "z", shape=[0, 4])
    graph = Graph([x], [z])
    graph.add("FULLY_CONNECTED", [x, constant(np.ones([4, 3], np.float32)), None], y)
    graph.add("SOFTMAX", [y], z, schema.SoftmaxOptionsT(1.0))
    return graph, [A[:0]], [np.zeros([0, 4], np.float32)]


def with_an_empty_constant():
    (x,), (y,) = floats("x"), floats("y", shape=[2, 3])
    graph = Graph([x], [y])
    graph.add("CONCATENATION", [x, constant(A[:0]), constant(B)], y, schema.ConcatenationOptionsT())
    return graph, [A], [np.vstack([A, B])]


@pytest.mark.parametrize(
    "make",
    [
        without_operators,
        with_an_input_among_repeated_outputs,
        without_inputs,
        with_one_name_for_all,
        with_a_batch_of_none,
        with_an_empty_constant,
    ],
)
def test_an_odd_model_keeps_its_ports_and_values(user, make):
    graph, inputs, expected = make()
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())
    with h5py.File(user.folder / "data.h5", "w") as file:
        file.create_group("value/0").update({str(i): values for i, values in enumerate(inputs)})
    _, optimized, _, package = stages(user, "net.tflite", "-d", "data.h5", *FLOAT_PORTS)
    # At most four roundings, each by half a step of a range that is at most 5 wide.
    for model, atol in ((optimized, 0), (package, 10 / 255)):
        names = [[port.name for port in side] for side in (graph.inputs, graph.outputs)]
        assert ports(user, model, "name") == names
        for ours, right in zip(infer(user, model, inputs), expected, strict=True):
            np.testing.assert_allclose(ours, right, rtol=0, atol=atol, strict=True)


def test_tensors_without_names_get_their_own(user):
    graph, inputs, expected = with_one_name_for_all()
    for tensor in graph.tensors():
        tensor.name = ""
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())
    user.onecc("optimize", "--auto", "-i", "net.tflite", "-o", "opt.circle")
    assert len({name for side in ports(user, "opt.circle", "name") for name in side}) == 4
    np.testing.assert_array_equal(infer(user, "opt.circle", inputs), expected)
