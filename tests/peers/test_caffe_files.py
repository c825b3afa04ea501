"""How Caffe's files wire a network, the importer's flags, and files that are wrong."""

import numpy as np
import pytest
from caffe_nets import Caffe, field
from imported_models import assert_same, infer, ports


@pytest.fixture
def net(product):
    """With layers that work in place, also on the input."""
    net = Caffe(product.user)
    x = net.input(1, 2, 4, 4)
    net.add("Power", x, "power_param { scale: 2 }  # Doubles it.\n", tops=[x])
    settings = 'convolution_param { num_output: 3 kernel_size: 1 weight_filler { type: "xavier" } }'
    net.add("Convolution", x, settings + " param { lr_mult: 1 }", (3, 2, 1, 1), (3,), tops=["y"])
    net.add("Scale", "y", "", [1, 2, 3], tops=["y"])
    net.add("ReLU", "y", tops=["y"])
    net.add("AbsVal", "y", "include { phase: TRAIN }", tops=["unused"])
    net.add("Power", "y", "exclude { phase: TEST } power_param { shift: 9 }", tops=["y"])
    net.add("TanH", "y", "include { phase: TEST }", tops=["squashed"])
    net.add("Flatten", "y", tops=["flat"])
    net.add("Silence", net.add("Sigmoid", "y"), tops=[])
    return net


def assert_computes(net, x):
    weights, bias = net.blobs["convolution1"]
    y = np.einsum("oi,nihw->nhwo", weights[..., 0, 0], 2 * x) + bias
    y = np.maximum(y * np.float32([1, 2, 3]), 0).transpose(0, 3, 1, 2)
    assert_same(infer(net.user, "net.circle", [x]), [y.reshape(len(x), -1), np.tanh(y)])


def test_the_outputs_are_the_unread_blobs_of_the_test_phase(net):
    assert "warning" not in net.imported()
    assert ports(net.user, "inputs") == [("x0", [1, 2, 4, 4])]
    assert ports(net.user, "outputs") == [("flat", [1, 48]), ("squashed", [1, 3, 4, 4])]
    assert_computes(net, net.feeds["x0"])
    assert "RELU" not in net.user.json("inspect", "net.circle")["operators"]


def test_flags_resize_and_cut_the_network(net):
    net.imported("-s", "-1,2,3,5")
    assert ports(net.user, "outputs")[0] == ("flat", [-1, 45])
    assert_computes(net, net.values(3, 2, 3, 5))
    net.imported("-I", "y", "-s", "2,3", "-O", "squashed")
    y = net.values(2, 3)
    assert_same(infer(net.user, "net.circle", [y]), [np.tanh(y)])
    assert "did you mean 'squashed'" in net.imported("-O", "squash", status=1)
    assert "give --input_shapes" in net.imported("-I", "y", status=1)
    assert "nothing gives blob 'x0'" in net.imported("-I", "flat", "-s", "1,2", status=1)


@pytest.mark.parametrize(
    "start, line_end", [("\ufeff", "\r\n"), ("\n# Café\n", "\r"), ("", " \t\n\n")]
)
def test_text_reads_the_same_from_any_editor(net, start, line_end):
    net.user.write("net.prototxt", (start + net.save().read_text()).replace("\n", line_end))
    net.run("caffe", "-i", "net.prototxt", "--weights", "net.caffemodel")
    assert_computes(net, net.feeds["x0"])


def test_a_binary_deploy_network_needs_no_flags(net):
    weights = net.values(2, 3)
    inputs = field(3, "x") + field(8, field(1, [1, 3]))
    layer = field(1, "fc") + field(2, "InnerProduct") + field(3, "x") + field(4, "y")
    layer += field(7, net.blob(weights)) + field(117, field(1, 2) + field(2, 0))
    (net.user.folder / "whole.caffemodel").write_bytes(field(1, "net") + inputs + field(100, layer))
    x = net.values(1, 3)
    assert_same(infer(net.user, "whole.caffemodel", [x]), [x @ weights.T])


def test_weights_may_have_the_other_form(net):
    old = Caffe(net.user, is_old=True)
    net.weights = b"".join(
        field(2, field(4, name) + field(6, [old.blob(values) for values in blobs]))
        for name, blobs in net.blobs.items()
    )
    net.imported()
    assert_computes(net, net.feeds["x0"])


def test_all_that_is_unsupported_is_listed_at_once(net):
    net.add("SoftmaxWithLoss", net.add("Warp", net.add("Warp", "y", "warp_param { by: 2 }")))
    net.add("Pooling", "y", "pooling_param { pool: STOCHASTIC kernel_size: 2 }")
    net.add("Python", "y")
    message = net.imported(status=1)
    assert "2 x Warp: it is not supported ('warp10', 'warp11')" in message
    assert "1 x Pooling: pool = STOCHASTIC is not supported" in message
    assert "1 x Python: it holds Python code, which is never run" in message
    assert "1 x SoftmaxWithLoss: it is for training; import the deploy network" in message
    assert "field 'warp_param' is unknown" in net.imported("-O", "flat")


def test_weights_that_do_not_fit_say_what_to_do(net):
    text, weights = net.text, net.weights
    net.save()
    net.run("-i", "net.prototxt")  # Weights of the same name need no flag.
    assert_computes(net, net.values(1, 2, 4, 4))
    net.user.write("lone.prototxt", (net.user.folder / "net.prototxt").read_text())
    assert "with --weights NET.caffemodel" in net.run("-i", "lone.prototxt", status=1)
    for old, new, problem in [
        (
            "num_output: 3",
            "num_output: 4",
            "but the network needs [4, 2, 1, 1]; give the .caffemodel",
        ),
        ("num_output: 3", "num_output: 3 bias_term: false", "needs 1 blobs, but --weights has 2"),
        ('name: "scale2"', 'name: "other"', ".caffemodel has no blobs under its name"),
    ]:
        net.text = text.replace(old, new)
        assert problem in net.imported(status=1)
    net.text, net.weights = text, weights[:-20]
    assert "net.caffemodel: it is truncated" in net.imported(status=1)
    short = field(7, field(1, [3])) + field(5, np.float32([1, 2]))
    net.weights = weights + field(100, field(1, "scale2") + field(7, short))
    assert "of shape [3] has 2 elements" in net.imported(status=1)


def test_damaged_text_names_its_line(net):
    text = net.text
    for net.text, problem in [
        (text.replace("scale: 2", "scale: two"), "line 4: Expected double, got: two"),
        (text[:-4], "Expected identifier"),
        ('net: "train.prototxt" base_lr: 0.1', "but a solver"),
        ("a { " * 10_000, "too deep"),
        ("", "empty"),
    ]:
        assert problem in net.imported(status=1)
