"""Caffe2's operators give what NumPy and TensorFlow compute for their definitions."""

import numpy as np
import pytest
import tensorflow as tf
from caffe_nets import Caffe2, field
from imported_models import assert_same, infer, ports


@pytest.fixture
def net(product):
    return Caffe2(product.user)


def assert_as_expected(net):
    net.imported("-I", ",".join(net.feeds), "-s", net.shapes(), "-O", ",".join(net.expected))
    ours = infer(net.user, "net.circle", net.feeds.values())
    assert_same(ours, list(net.expected.values()), list(net.expected))


def padded(x, top, left, bottom, right, value=0):
    return np.pad(x, [(0, 0), (top, bottom), (left, right), (0, 0)], constant_values=value)


def windows(x, size, stride):
    return np.lib.stride_tricks.sliding_window_view(x, (size, size), (1, 2))[:, ::stride, ::stride]


@pytest.mark.parametrize("order", ["NCHW", "NHWC"])
def test_operators_on_images(net, order):
    def laid_out(y):
        return np.asarray(y) if order == "NHWC" else np.moveaxis(y, -1, 1)

    name, given = net.input(*laid_out(np.empty((2, 8, 7, 4))).shape)
    x = given if order == "NHWC" else np.moveaxis(given, 1, -1)

    def add(kind, weights, result, **arguments):
        net.add(kind, [name, *weights], laid_out(result), order=order, **arguments)

    w, single, bias, scale = (
        net.values(4, 3, 2, 4),
        net.values(4, 3, 3, 1),
        net.values(4),
        net.values(4),
    )
    kernel = w.transpose(1, 2, 3, 0)
    y = tf.nn.conv2d(padded(x, 1, 0, 2, 1), kernel, [2, 1], "VALID") + bias
    add("Conv", [laid_out(w), bias], y, kernel_h=3, kernel_w=2, strides=[2, 1], pads=[1, 0, 2, 1])
    add(
        "Conv",
        [laid_out(w)],
        tf.nn.conv2d(x, kernel, 2, "SAME"),
        kernels=[3, 2],
        stride=2,
        legacy_pad=2,
    )
    y = tf.nn.depthwise_conv2d(
        padded(x, 1, 1, 1, 1), single.transpose(1, 2, 0, 3), [1] * 4, "VALID", dilations=[2, 2]
    )
    add("Conv", [laid_out(single)], y, kernel=3, pad=1, dilation=2, group=4, exhaustive_search=1)
    y = tf.nn.conv2d_transpose(x, kernel, (2, 17, 14, 4), 2, "VALID").numpy()
    y = padded(y, 0, 0, 1, 1)[:, 1:, :-1] + bias
    add("ConvTranspose", [laid_out(w), bias], y, stride=2, pad_t=1, pad_r=1, adj=1)

    add(
        "MaxPool",
        [],
        windows(padded(x, 1, 1, 1, 1, -9), 3, 2).max((4, 5)),
        kernel=3,
        stride=2,
        pad=1,
    )
    y = np.nanmean(windows(padded(x, 1, 1, 1, 1, np.nan), 3, 2), (4, 5))
    add("AveragePool", [], y, kernel=3, stride=2, pad=1)
    y = windows(padded(x, 1, 1, 1, 1), 3, 2).mean((4, 5))
    add("AveragePool", [], y, kernel=3, stride=2, pad=1, count_include_pad=1)
    add(
        "MaxPool",
        [],
        windows(padded(x, 0, 0, 1, 0, -9), 3, 2).max((4, 5)),
        kernel=3,
        stride=2,
        legacy_pad=3,
    )
    add("AveragePool", [], x.mean((1, 2), keepdims=True), global_pooling=1)

    mean, variance = net.values(4), net.values(4) + 1
    y = (x - mean) / np.sqrt(variance + 0.1) * scale + bias
    add("SpatialBN", [scale, bias, mean, variance], y, epsilon=0.1, is_test=1)
    y = (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 0.2)
    add("InstanceNorm", [scale, bias], y * scale + bias, epsilon=0.2)
    add("AffineChannel", [scale, bias], x * scale + bias)
    add("PRelu", [scale], np.where(x > 0, x, x * scale))
    add("LRN", [], tf.nn.lrn(x, 1, 2.0, 0.2, 0.7), size=3, alpha=0.6, beta=0.7, bias=2.0)
    add("ResizeNearest", [], x.repeat(2, 1).repeat(3, 2), height_scale=2.0, width_scale=3.0)
    add(
        "ResizeNearest",
        [],
        x[:, ::2][:, :, np.arange(10) * 2 // 3],
        height_scale=0.5,
        width_scale=1.5,
    )
    add("ChannelShuffle", [], x[..., [0, 2, 1, 3]], group=2)
    add("Concat", [name], np.concatenate([x, x], 3), outputs=["joined", "sizes"])
    net.add(
        "Split",
        [name],
        [laid_out(x[..., :1]), laid_out(x[..., 1:])],
        ["a", "b"],
        order=order,
        split=[1, 3],
    )
    assert_as_expected(net)


def test_operators_on_tensors(net):
    (name, x), (other, y) = net.input(2, 3, 4), net.input(2, 3, 4)
    w, bias, row = net.values(5, 3, 4), net.values(5), net.values(3)
    for kind, result in {"Add": x + y, "Sub": x - y, "Mul": x * y, "Div": x / y}.items():
        net.add(kind, [name, other], result)
    net.add("Mul", [name, row], x * row[:, None], broadcast=1, axis=1)
    net.add("Add", [name, w[0]], x + w[0], broadcast=1)
    net.add("Sum", [name, other, name], 2 * x + y)
    net.add("Max", [name, other], np.maximum(x, y))
    net.add("FC", [name, w, bias], x.reshape(2, 12) @ w.reshape(5, 12).T + bias)
    net.add("FC", [name, w], x @ w.reshape(15, 4).T, axis=2, axis_w=2)
    net.add("Concat", [name, other], np.stack([x, y], 2), axis=2, add_axis=1)
    for kind, arguments, result in [
        ("Relu", {}, x.clip(0)),
        ("Sigmoid", {}, tf.sigmoid(x)),
        ("Tanh", {}, np.tanh(x)),
        ("LeakyRelu", {"alpha": 0.3}, np.where(x > 0, x, 0.3 * x)),
        ("Elu", {"alpha": 0.3}, np.where(x > 0, x, 0.3 * np.expm1(x))),
        ("Clip", {"min": -0.2, "max": 0.9}, x.clip(-0.2, 0.9)),
        ("Scale", {"scale": 3.0}, 3 * x),
        ("Softmax", {}, np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)),
        ("Flatten", {"axis": 2}, x.reshape(6, 4)),
        ("Reshape", {"shape": [0, -1, 2], "outputs": ["reshaped", "old"]}, x.reshape(2, 6, 2)),
        ("Transpose", {}, x.T),
        ("NCHW2NHWC", {}, x.transpose(0, 2, 1)),
        ("NHWC2NCHW", {}, x.transpose(0, 2, 1)),
        ("Dropout", {"ratio": 0.5, "is_test": 1, "outputs": ["kept", "mask"]}, x),
        *((kind, {}, x) for kind in ("Alias", "Copy", "StopGradient")),
    ]:
        net.add(kind, [name], result, **arguments)
    wider = net.add("ExpandDims", [name], x[None, :, None], dims=[2, 0])
    net.add("Squeeze", [wider], x[:, None], dims=[0])
    for kind in ("GivenTensorIntFill", "GivenTensorInt64Fill"):
        net.add("Reshape", [name, net.fill(kind, shape=[2], values=[-1, 3])], x.reshape(8, 3))
    net.add("Add", [name, net.fill("ConstantFill", shape=[4], value=1.5)], x + 1.5, broadcast=1)
    grid = {"shape": [4], "Y_scale": 0.5, "Y_zero_point": 2}
    for kind, codes in [
        ("Int8GivenTensorFill", bytes([0, 2, 3, 200])),
        ("Int8GivenIntTensorFill", [0, 2, 3, 200]),
    ]:
        net.add(
            "Add", [name, net.fill(kind, values=codes, **grid)], x + [-1, 0, 0.5, 99], broadcast=1
        )
    assert_as_expected(net)


def test_ports_are_found_and_a_dummy_input_is_replaced(net):
    (name, x), w = net.input(2, 3), net.values(4, 3)
    net.add("FC", [name, w], outputs=["y"])
    net.add("Relu", ["y"], outputs=["y"])
    net.add("Dropout", ["y"], outputs=["result", "mask"])
    assert "inputs: x0" in net.imported("-s", "2,3")
    assert ports(net.user, "outputs") == [("result", [2, 4])]
    net.init += net.operator("ConstantFill", [], [name], {"shape": [1]})
    net.predict += field(7, [name, "w1"]) + field(8, "y")
    net.imported("-s", "-1,3")
    assert ports(net.user, "outputs") == [("y", [-1, 4])]
    assert_same(infer(net.user, "net.circle", [x]), [(x @ w.T).clip(0)])

    text = 'op { input: "x0" input: "w1" output: "y" type: "FC" device_option { device_type: 1 } }'
    net.user.write("net.pbtxt", text)
    net.run("caffe2", "-i", "net.pbtxt", "--weights", "init_net.pb", "-I", "x0", "-s", "2,3")
    assert_same(infer(net.user, "net.circle", [x]), [x @ w.T])


def test_what_is_wrong_is_named(net):
    name, _ = net.input(1, 2, 3, 3)
    net.add("Warp", [net.add("Warp", [name])])
    net.add("Relu", [name], novel=1)
    net.add("Conv", [name, net.values(4, 5, 1, 1)], kernel=1)
    message = net.imported("-s", net.shapes(), status=1)
    assert "2 x Warp: it is not supported" in message
    assert "1 x Relu: argument novel is not supported" in message
    assert "do not fit an input of [1, 2, 3, 3]; give the init net" in message
    assert "stores no shapes" in net.imported(status=1)
    assert "`onecc import caffe2` with --weights" in net.run("-i", "predict_net.pb", status=1)
    assert "it is an init net" in net.run("caffe2", "-i", "init_net.pb", status=1)
    net.init = net.init[:-3]
    assert "init_net.pb: it is truncated" in net.imported(status=1)
