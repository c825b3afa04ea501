"""Forms of ONNX operators that the package's node tests leave out, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_graphs import Network, assert_runs_like, imported, operators_of, run_imported


def agrees(user, net, *outputs):
    model = net.model(*outputs)
    imported(user, model)
    assert_runs_like(user, model, net.x)


@pytest.mark.parametrize(
    "equation",
    ["bij,bjk->bik", "bij,bkj,ik->jb", "...ij,jk", "bii,ij->jb", "bij,kb->", "bij,k->kijb"],
)
def test_einsum_becomes_builtins(product, equation):
    sizes = {"b": 2, "i": 3, "j": 3, "k": 5}
    net = Network(0, 13, [2, 3, 3], ["batch", 3, 3])
    others = [net.values(*map(sizes.get, term)) for term in equation.split("->")[0].split(",")[1:]]
    agrees(product.user, net, net.add("Einsum", "x", *others, equation=equation))
    assert all(name.isupper() for name in operators_of(product.user))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("outside", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("corners", [0, 1])
def test_grid_sample(product, mode, outside, corners):
    net = Network(corners, 20, [2, 3, 5, 4])
    agrees(
        product.user,
        net,
        net.add(
            "GridSample",
            "x",
            2 * net.values(2, 6, 7, 2),
            mode=mode,
            padding_mode=outside,
            align_corners=corners,
        ),
    )


@pytest.mark.parametrize("seed", range(8))
def test_roi_align(product, seed):
    net = Network(seed, [10, 16][seed % 2], [2, 3, 9, 8])
    starts = 10 * net.values(5, 2) + 6
    boxes = np.hstack([starts, starts + 7 * (net.values(5, 2) + 1)])
    agrees(
        product.user,
        net,
        net.add(
            "RoiAlign",
            "x",
            boxes,
            np.int64([0, 1, 1, 0, 1]),
            output_height=2,
            output_width=3,
            spatial_scale=0.5,
            sampling_ratio=seed // 4 * 2,
            mode=["avg", "max"][seed // 2 % 2],
        ),
    )


@pytest.mark.parametrize("seed", range(4))
def test_non_max_suppression(product, seed):
    net = Network(seed, 11, [2, 3, 40], [2, 3, "boxes"])
    limits = [np.int64([[4, 100][seed // 2]]), np.float32([0.3]), np.float32([-0.2])]
    agrees(
        product.user,
        net,
        net.add(
            "NonMaxSuppression", net.values(2, 40, 4) + 1, "x", *limits, center_point_box=seed % 2
        ),
    )


@pytest.mark.parametrize("scales", [[2, 2], [3, 1], [1.5, 0.7]])
@pytest.mark.parametrize(
    "opset, mode",
    [
        (9, "nearest"),
        (9, "linear"),
        (10, "nearest"),
        (10, "linear"),
        (13, "nearest"),
        (13, "linear"),
    ],
)
def test_resizing_by_scales_of_unknown_sizes(product, scales, opset, mode):
    net = Network(0, opset, [1, 2, 7, 9], ["n", 2, "h", "w"])
    factors = np.float32([1, 1, *(np.maximum(scales, 1) if opset == 9 else scales)])
    agrees(
        product.user,
        net,
        net.add(
            "Upsample" if opset == 9 else "Resize", "x", *[""] * (opset > 10), factors, mode=mode
        ),
    )


@pytest.mark.parametrize("order", [0, 1])
def test_a_pool_gives_its_indices(product, order):
    net = Network(0, 13, [2, 3, 7, 6], ["n", 3, "h", "w"])
    net.add(
        "MaxPool",
        "x",
        kernel_shape=[3, 2],
        strides=[2, 2],
        pads=[1, 0, 1, 1],
        dilations=[1, 2],
        storage_order=order,
    )
    agrees(product.user, net, *net.more_outputs(2))


def test_an_index_outside_its_axis_is_an_error(product):
    for kind, *operands in (["Gather"], ["ScatterElements", np.float32([[1]])]):
        net = Network(0, 13, [2, 3])
        indices = net.add("Cast", net.add("Slice", "x", np.int64([0, 0]), np.int64([1, 1])), to=7)
        imported(product.user, net.model(net.add(kind, "x", indices, *operands, axis=1)))
        np.save(product.user.folder / "x.npy", np.full((2, 3), 3, np.float32))
        result = product.user.onecc(
            "infer", "net.circle", "--input", "x.npy", "--output_dir", "out", status=1
        )
        assert "index 3 is outside [0, 3)" in result.stderr


def test_an_operand_of_too_low_a_rank_is_listed(product):
    net = Network(0, 29, [])
    model = net.model(net.add("LinearAttention", "x", "x", "x", q_num_heads=1, kv_num_heads=1))
    assert (
        "LinearAttention: an operand has too few axes"
        in imported(product.user, model, status=1).stderr
    )


def test_random_numbers_have_their_moments(product):
    net = Network(0, 13, [20000])
    outputs = (
        net.add("RandomNormalLike", "x", mean=3.0, scale=2.0, seed=1.0),
        net.add("RandomUniform", shape=[20000], low=1.0, high=7.0, seed=0.0),
    )
    imported(product.user, net.model(*outputs))
    moments = [(numbers.mean(), numbers.std()) for numbers in run_imported(product.user, net.x)]
    np.testing.assert_allclose(moments, [(3, 2), (4, 3**0.5)], atol=0.05)
