"""Graphs whose axes all have one size, so that only the values can show a mix-up of them."""

import numpy as np
from imported_models import assert_same, infer
from onnx_graphs import Network, imported, run_on_onnx_runtime

SIZE = 4


def cube(opset=18):
    """A network, and a convolution's result, which the importer keeps with its channels last."""
    net = Network(0, opset, [SIZE] * 4)
    return net, convolved(net, "x")


def convolved(net, x):
    return net.add("Conv", x, net.values(SIZE, SIZE, 3, 3) / 4, pads=[1] * 4)


def agrees(user, net, outputs):
    model = net.model(*outputs)
    imported(user, model)
    assert_same(infer(user, "net.circle", [net.x]), run_on_onnx_runtime(model, {"x": net.x}))


def test_axes_and_parameters_move_with_the_layout(product):
    net, y = cube()
    middles = [
        net.add("PRelu", y, net.values(SIZE, 1, 1)),
        net.add("BatchNormalization", y, *net.values(3, SIZE), net.values(SIZE) + 2),
        net.add("InstanceNormalization", y, *net.values(2, SIZE)),
        net.add("Pad", y, np.int64([0, 0, 1, 2, 0, 0, 3, 0])),
    ]
    for axis in range(4):
        middles += [
            net.add("Softmax", y, axis=axis),
            net.add("CumSum", y, np.array(axis)),
            net.add("Gather", y, np.int64([2, 0, 3, 1]), axis=axis),
            net.add("Sub", y, net.add("ReduceMax", y, np.int64([axis]))),
        ]
    agrees(product.user, net, [convolved(net, middle) for middle in middles])


def test_a_reshape_keeps_the_sources_order(product):
    net, y = cube()
    flat = net.add("Flatten", y)
    outputs = [net.add("Gemm", flat, net.values(SIZE**3, 3) / 8)]
    outputs += [net.add("Flatten", y, axis=axis) for axis in range(4)]
    outputs += [net.add("Reshape", y, np.int64(sizes)) for sizes in ([0, 0, -1], [0, -1, SIZE])]
    outputs.append(convolved(net, net.add("Reshape", y, np.int64([SIZE, SIZE, 2, 8]))))
    agrees(product.user, net, outputs)


def test_operands_of_other_ranks_broadcast_in_either_order(product):
    net, y = cube()
    outputs = []
    for shape in ([SIZE], [SIZE, 1], [SIZE, SIZE], [SIZE, 1, 1], [SIZE, 1, SIZE], [SIZE] * 3):
        count = np.int64([np.prod(shape)])
        first = net.add("Slice", net.add("Reshape", "x", np.int64([-1])), np.int64([0]), count)
        for other in (net.values(*shape), net.add("Reshape", first, np.int64(shape))):
            outputs += [convolved(net, net.add("Sub", *pair)) for pair in ((y, other), (other, y))]
    agrees(product.user, net, outputs)
