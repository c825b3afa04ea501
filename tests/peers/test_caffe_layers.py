"""Caffe's layers give the answer of OpenCV's importer, or else of their formula."""

import cv2
import numpy as np
import pytest
from caffe_nets import Caffe
from imported_models import assert_same, infer


@pytest.fixture
def net(product):
    return Caffe(product.user)


def results(net, tops):
    net.imported("-O", ",".join(tops))
    return infer(net.user, "net.circle", net.feeds.values())


def assert_like_opencv(net, tops=None):
    tops = tops or net.tops
    ours = results(net, tops)
    peer = cv2.dnn.readNetFromCaffe(
        net.user.folder / "net.prototxt", net.user.folder / "net.caffemodel"
    )
    peer.enableFusion(False)
    for name, values in net.feeds.items():
        peer.setInput(values, name)
    # OpenCV knows a blob by its layer.
    layers = [top for top in tops if top in net.blobs]
    theirs = {}
    for layer, blobs in zip(layers, peer.forwardAndRetrieve(layers), strict=True):
        theirs |= {f"{layer}_{i}" if i else layer: blob for i, blob in enumerate(blobs)}
    assert_same(ours, [theirs[top] for top in tops], tops)
    return ours


def assert_gives(net, expected):
    names = " ".join(expected).split()
    values = [y for ys in expected.values() for y in (ys if isinstance(ys, list) else [ys])]
    assert_same(results(net, names), [np.float32(y) for y in values], names)


def test_convolutions(net):
    x = net.input(2, 4, 9, 8)
    for kind, settings, *blobs in [
        ("Convolution", "5 kernel_size: 3 stride: 2 pad: 1", (5, 4, 3, 3), (5,)),
        ("Convolution", "6 kernel_h: 2 kernel_w: 3 pad_h: 2 pad_w: 0 group: 2", (6, 2, 2, 3), (6,)),
        ("Convolution", "8 kernel_size: 3 dilation: 2 pad: 2 group: 4", (8, 1, 3, 3), (8,)),
        (
            "Convolution",
            "3 kernel_size: [1, 2] stride_h: 3 stride_w: 1 bias_term: false",
            (3, 4, 1, 2),
        ),
        ("Deconvolution", "3 kernel_size: 4 stride: 2 pad: 1", (4, 3, 4, 4), (3,)),
        (
            "Deconvolution",
            "3 kernel_h: 3 kernel_w: 2 stride: 3 pad_h: 2 pad_w: 0",
            (4, 3, 3, 2),
            (3,),
        ),
        ("Deconvolution", "6 kernel_size: 3 stride: 2 pad: 1 group: 2", (4, 3, 3, 3), (6,)),
        ("Deconvolution", "4 kernel_size: 4 stride: 2 group: 4 bias_term: false", (4, 1, 4, 4)),
    ]:
        net.add(kind, x, f"convolution_param {{ num_output: {settings} }}", *blobs)
    window = "kernel_size: [2, 3, 2] stride: [2, 1, 2] pad: [1, 0, 1]"
    settings = f"convolution_param {{ num_output: 2 {window} }}"
    net.add("Convolution", net.input(1, 3, 4, 5, 6), settings, (2, 3, 2, 3, 2), (2,))
    assert_like_opencv(net)


def test_pools_round_up_and_count_declared_padding(net):
    for x in (net.input(2, 3, 9, 8), net.input(1, 2, 6, 7)):
        for method in ("MAX", "AVE"):
            for settings in [
                "kernel_size: 2 stride: 2",
                "kernel_size: 3 stride: 2",
                "kernel_size: 3 stride: 2 pad: 1",
                "kernel_size: 3 stride: 3 pad: 2",
                "kernel_size: 3 pad: 1",
                "kernel_h: 4 kernel_w: 2 stride_h: 3 stride_w: 2 pad_h: 0 pad_w: 1",
                "kernel_size: 3 stride: 2 pad: 1 ceil_mode: false",
                "global_pooling: true",
            ]:
                net.add("Pooling", x, f"pooling_param {{ pool: {method} {settings} }}")
    assert_like_opencv(net)


def test_activations_and_arithmetic(net):
    x, y, z = net.input(2, 3, 4, 5), net.input(2, 3, 4, 5), net.input(2, 3, 4, 5)
    for kind in ("ReLU", "Sigmoid", "TanH", "AbsVal", "BNLL", "Swish", "Dropout", "Softmax"):
        net.add(kind, x)
    net.add("ReLU", x, "relu_param { negative_slope: 0.1 }")
    net.add("ELU", x)
    net.add("ReLU6", net.add("Power", x, "power_param { scale: 5 }"))
    net.add("Power", x, "power_param { power: 1.5 scale: 0.5 shift: 2 }")
    net.add("Exp", x, "exp_param { base: 3 scale: 0.5 shift: -1 }")
    net.add("Softmax", x, "softmax_param { axis: 2 }")
    net.add("PReLU", x, "", (3,))
    net.add("PReLU", x, "prelu_param { channel_shared: true }", (1,))
    for settings in ("coeff: [0.5, -1, 1]", "operation: PROD", "operation: MAX"):
        net.add("Eltwise", f"{x} {y} {z}", f"eltwise_param {{ {settings} }}")
    assert_like_opencv(net)


def test_normalizations_and_products(net):
    x = net.input(2, 5, 4, 3)
    net.add("BatchNorm", x, "batch_norm_param { eps: 0.1 }", (5,), [1, 2, 3, 4, 5], [4])
    net.add("Scale", x, "scale_param { bias_term: true }", (5,), (5,))
    net.add("Scale", x, "scale_param { axis: 2 num_axes: 2 }", (4, 3))
    net.add("Scale", f"{x} {net.input(2, 5)}", "scale_param { axis: 0 }")
    net.add("LRN", x, "lrn_param { local_size: 3 alpha: 0.7 beta: 0.6 }")
    net.add("LRN", x, "lrn_param { local_size: 3 alpha: 0.7 norm_region: WITHIN_CHANNEL }")
    net.add("MVN", x)
    net.add("MVN", x, "mvn_param { across_channels: true normalize_variance: false }")
    net.add("Normalize", x, "norm_param { across_spatial: false channel_shared: false }", (5,))
    net.add("Normalize", x, "norm_param { eps: 0.5 }", (1,))
    net.add("InnerProduct", x, "inner_product_param { num_output: 4 }", (4, 60), (4,))
    net.add(
        "InnerProduct", x, "inner_product_param { num_output: 2 axis: 2 bias_term: false }", (2, 12)
    )
    assert_like_opencv(net)


def test_layers_that_move_data(net):
    x, y = net.input(2, 6, 4, 5), net.input(2, 3, 2, 3)
    net.add("Slice", x, "slice_param { axis: 3 slice_point: [1, 3] }", tops=3)
    net.add("Reshape", x, "reshape_param { shape { dim: [0, -1, 2, 5] } }")
    net.add("Reshape", x, "reshape_param { shape { dim: [3, 8] } axis: 1 num_axes: 2 }")
    net.add("Flatten", x)
    net.add("Flatten", x, "flatten_param { axis: 0 end_axis: -2 }")
    net.add("Permute", x, "permute_param { order: [0, 3, 1, 2] }")
    net.add("Crop", f"{x} {y}", "crop_param { offset: 2 }")
    net.add("Crop", f"{x} {y}", "crop_param { axis: 1 offset: [3, 0, 1] }")
    tops = net.tops.copy()
    for kind in ("Slice", "Split"):
        tops.append(net.add("Concat", net.add(kind, x, tops=2), "concat_param { axis: -2 }"))
    assert_like_opencv(net, tops)


def test_the_old_form(product):
    net = Caffe(product.user, is_old=True)
    settings = "blobs_lr: 1 convolution_param { num_output: 4 kernel_size: 3 }"
    x = net.add("CONVOLUTION", net.input(2, 3, 8, 8), settings, (4, 3, 3, 3), (4,))
    x = net.add(
        "POOLING",
        net.add("LRN", net.add("TANH", x), "lrn_param { alpha: 1 }"),
        "pooling_param { kernel_size: 3 stride: 2 }",
    )
    x = net.add("FLATTEN", net.add("CONCAT", f"{x} {net.add('ABSVAL', x)}"))
    net.add(
        "SOFTMAX",
        net.add("INNER_PRODUCT", x, "inner_product_param { num_output: 5 }", (5, 72), (5,)),
    )
    assert_like_opencv(net)


@pytest.mark.parametrize(
    "images, sets, settings",
    [
        (1, 1, "code_type: CENTER_SIZE keep_top_k: 12 confidence_threshold: 0.3"),
        (2, 1, "code_type: CENTER_SIZE keep_top_k: 40 confidence_threshold: 0.62"),
        (1, 1, "code_type: CORNER keep_top_k: 30 confidence_threshold: 0.4"),
        (1, 1, "code_type: CENTER_SIZE keep_top_k: 9 variance_encoded_in_target: true"),
        (1, 4, "code_type: CENTER_SIZE keep_top_k: 20 confidence_threshold: 0.2"),
    ],
)
def test_ssd(net, images, sets, settings):
    maps = f"{net.input(images, 1, 3, 4)} {net.input(images, 3, 30, 40)}"
    sizes = "min_size: 8 max_size: 14 aspect_ratio: 2 clip: false variance: [0.1, 0.1, 0.2, 0.2]"
    first = net.add("PriorBox", maps, f"prior_box_param {{ {sizes} }}")
    sizes = "min_size: 20 aspect_ratio: 3 flip: false clip: true step: 9 offset: 0.3 variance: 0.05"
    second = net.add("PriorBox", maps, f"prior_box_param {{ {sizes} }}")
    priors = net.add("Concat", f"{first} {second}", "concat_param { axis: 2 }")
    if "variance_encoded" in settings:  # Then OpenCV wants the boxes alone.
        priors = net.add("Slice", priors, "slice_param { slice_point: 1 }", tops=2).split()[0]
    scores = net.add("Softmax", net.input(images, 72, 4), "softmax_param { axis: 2 }")
    offsets = net.input(values=net.values(images, 72 * 4 * sets))
    bottoms = f"{offsets} {net.add('Flatten', scores)} {priors}"
    settings += f" share_location: {str(sets == 1).lower()}"
    settings += " num_classes: 4 background_label_id: 0 nms_param { nms_threshold: 0.35 top_k: 25 }"
    found = net.add("DetectionOutput", bottoms, f"detection_output_param {{ {settings} }}")
    assert assert_like_opencv(net, [first, second, found])[2][0, 0, 5, 2] > 0


def test_layers_and_settings_that_opencv_lacks(net):
    name = net.input(2, 4, 3, 5)
    x, ids = net.feeds[name], np.array([[2, 0], [1, 2]])
    table, bias, weights = net.values(3, 4), net.values(4), net.values(60, 2)
    filters, rows = net.values(4, 1, 1, 1), x.reshape(2, -1)
    spread = np.zeros((2, 4, 5, 7))
    for y, column in np.ndindex(2, 2):
        spread[:, :, 2 * y :, 2 * column :][:, :, :3, :5] += x * table[y, column]
    centred = x - x.mean((0, 2, 3), keepdims=True)
    depthwise = "convolution_param { num_output: 4 kernel_size: 1 bias_term: false }"
    dilated = "convolution_param { num_output: 4 kernel_size: 2 dilation: 2 bias_term: false }"
    expected = {}
    for kind, settings, blobs, result in [
        ("Clip", "clip_param { min: -0.5 max: 1 }", [], x.clip(-0.5, 1)),
        ("ELU", "elu_param { alpha: 0.3 }", [], np.where(x > 0, x, 0.3 * np.expm1(x))),
        ("Swish", "swish_param { beta: 2 }", [], x / (1 + np.exp(-2 * x))),
        ("Log", "log_param { base: 2 scale: 0.5 shift: 3 }", [], np.log2(3 + x / 2)),
        ("Threshold", "threshold_param { threshold: 0.4 }", [], x > 0.4),
        ("Tile", "tile_param { axis: -2 tiles: 2 }", [], np.tile(x, (2, 1))),
        ("Permute", "permute_param { order: [0, 3] }", [], x.transpose(0, 3, 1, 2)),
        ("Bias", "bias_param { axis: 1 }", [bias], x + bias[:, None, None]),
        ("Scale", "scale_param { num_axes: 0 }", [[3]], x * 3),
        ("LRN", "lrn_param { local_size: 1 k: 2 }", [], x * (2 + x * x) ** -0.75),
        ("Reduction", "reduction_param { axis: 2 coeff: 3 }", [], 3 * x.sum((2, 3))),
        ("Reduction", "reduction_param { operation: ASUM axis: 1 }", [], abs(rows).sum(1)),
        ("Reduction", "reduction_param { operation: SUMSQ axis: -1 }", [], (x * x).sum(3)),
        ("Reduction", "reduction_param { operation: MEAN }", [], x.mean()),
        ("ArgMax", "argmax_param { axis: 1 top_k: 2 }", [], np.argsort(-x, 1)[:, :2]),
        (
            "ArgMax",
            "argmax_param { out_max_val: true }",
            [],
            np.stack([rows.argmax(1), rows.max(1)], 1)[..., None, None],
        ),
        ("ShuffleChannel", "shuffle_channel_param { group: 2 }", [], x[:, [0, 2, 1, 3]]),
        (
            "Pooling",
            "pooling_param { kernel_size: 2 stride: 4 round_mode: FLOOR }",
            [],
            x[..., :2, :2].max((2, 3), keepdims=True),
        ),
        (
            "BatchNorm",
            "batch_norm_param { use_global_stats: false }",
            [],
            centred / np.sqrt(x.var((0, 2, 3), keepdims=True) + 1e-5),
        ),
        (
            "InnerProduct",
            "inner_product_param { num_output: 2 transpose: true bias_term: false }",
            [weights],
            rows @ weights,
        ),
        ("ConvolutionDepthwise", depthwise, [filters], x * filters[:, 0]),
        ("DepthwiseConvolution", depthwise, [filters], x * filters[:, 0]),
        ("Deconvolution", dilated, [np.eye(4)[:, :, None, None] * table[:2, :2]], spread),
    ]:
        expected[net.add(kind, name, settings, *blobs)] = result
    expected[net.add("Axpy", f"{net.input(values=table[:2])} {name} {name}")] = x * (
        table[:2, :, None, None] + 1
    )
    settings = "embed_param { input_dim: 3 num_output: 4 }"
    expected[net.add("Embed", net.input(values=ids), settings, table, bias)] = table[ids] + bias
    assert_gives(net, expected)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("steps", [4, 70])
def test_recurrent_layers_follow_their_formulas(net, steps):
    names = [net.input(steps, 2, 3), net.input(values=net.random.random((steps, 2)) > 0.2)]
    names += [net.input(2, 5), net.input(1, 2, 2), net.input(1, 2, 2)]
    x, continues, fixed, (h,), (c,) = net.feeds.values()
    lstm = w, b, w_fixed, u = [net.values(*shape) for shape in [(8, 3), (8,), (8, 5), (8, 2)]]
    rnn = v, a, r, v_out, a_out = [
        net.values(*shape) for shape in [(2, 3), (2,), (2, 2), (2, 2), (2,)]
    ]
    state, lstm_outputs, rnn_outputs = np.zeros((2, 2)), [], []
    for step, keeps in zip(x, continues[..., None], strict=True):
        i, f, o, g = np.split(step @ w.T + b + fixed @ w_fixed.T + keeps * h @ u.T, 4, 1)
        c = keeps * sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        state = np.tanh(step @ v.T + a + keeps * state @ r.T)
        lstm_outputs.append(h)
        rnn_outputs.append(np.tanh(state @ v_out.T + a_out))
    settings = "recurrent_param { num_output: 2 expose_hidden: %s }"
    first = net.add("LSTM", " ".join(names), settings % "true", *lstm, tops=3)
    second = net.add("RNN", " ".join(names[:2]), settings % "false", *rnn)
    assert_gives(
        net, {first: [np.stack(lstm_outputs), h[None], c[None]], second: np.stack(rnn_outputs)}
    )
