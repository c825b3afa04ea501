"""Imported ONNX models give ONNX Runtime's answer, with its optimizer off."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_graphs import Network, run_on_onnx_runtime


def imported(user, model, *flags, status=0):
    onnx.save(model, user.folder / "net.onnx")
    return user.onecc("import", "onnx", "-i", "net.onnx", "-o", "net.circle", *flags, status=status)


def assert_runs_like(user, model, x):
    np.save(user.folder / "x.npy", x)
    user.onecc("infer", "net.circle", "--input", "x=x.npy", "--output_dir", "out")
    for index, theirs in enumerate(run_on_onnx_runtime(model, {"x": x})):
        ours = np.load(user.folder / f"out/output_{index}.npy")
        # Roundings add up over a dozen operators.
        np.testing.assert_allclose(
            ours, theirs, 1e-4, 1e-5 * max(1, np.abs(theirs).max()), strict=True
        )


@pytest.mark.parametrize("seed", range(80))
def test_a_generated_graph_agrees(product, seed):
    net = Network(seed, opset=[7, 9, 11, 13, 18, 21][seed % 6], shape=[1 + seed % 2, 3, 7, 6])
    tensors = ["x"]
    for _ in range(6):
        tensors.append(net.grow(tensors[-1]))
    model = net.model(tensors[-1], tensors[3])
    imported(product.user, model)
    assert_runs_like(product.user, model, net.x)


def residual_network(declared):
    net = Network(0, 13, [2, 3, 9, 8], declared)
    x = net.add("Conv", "x", net.values(4, 3, 3, 3), strides=[2, 2], pads=[1] * 4)
    x = net.add("MaxPool", net.add("Relu", x), kernel_shape=[3, 3], pads=[1] * 4)
    x = net.add("Add", net.add("Conv", x, net.values(4, 4, 3, 3), pads=[1] * 4), x)
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    return net, net.model(net.add("Gemm", x, net.values(5, 4), net.values(5), transB=1))


def test_one_transpose_is_left_and_symbols_stay(product):
    net, model = residual_network(["batch", 3, "height", "width"])
    imported(product.user, model)
    assert product.user.json("inspect", "net.circle")["operators"]["TRANSPOSE"] == 1
    assert "float32[batch, 3, height, width]" in product.user.onecc("inspect", "net.circle").stdout
    for shape in ([2, 3, 9, 8], [1, 3, 4, 13]):
        assert_runs_like(product.user, model, net.values(*shape))


def test_flags_pin_the_inputs_and_choose_the_outputs(product):
    net, model = residual_network(["batch", 3, "height", "width"])
    imported(product.user, model, "--input_shapes", "x[2, 3, 9, 8]", "-O", "t2,t0")
    report = product.user.json("inspect", "net.circle")
    assert [(port["name"], port["shape"]) for port in report["outputs"]] == [
        ("t2", [2, 4, 5, 4]),
        ("t0", [2, 4, 5, 4]),
    ]
    assert_runs_like(product.user, net.model("t2", "t0"), net.x)
    assert (
        "cannot become"
        in imported(product.user, model, "--input_shapes", "[1,4,9,8]", status=1).stderr
    )
    assert "'nope'" in imported(product.user, model, "-O", "nope", status=1).stderr


def test_a_branch_takes_values_from_around_it(product):
    net = Network(0, 13, [3], ["n"])
    port = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    nodes = [
        helper.make_node("Concat", ["x", "t0"], ["y"], axis=0),
        helper.make_node("Neg", ["t0"], ["y"]),
    ]
    yes, no = (helper.make_graph([node], "branch", [], [port]) for node in nodes)
    is_positive = net.add("Greater", net.add("ReduceSum", net.add("Tanh", "x")), np.float32([0]))
    model = net.model(net.add("If", is_positive, then_branch=yes, else_branch=no))
    imported(product.user, model)
    for x in ([1, 2], [-1, -2, 1]):
        assert_runs_like(product.user, model, np.float32(x))


def test_all_that_is_unsupported_is_listed_at_once(product):
    net = Network(0, 13, [1, 1, 4, 4])
    outputs = [net.add("Det", net.add("Det", "x")), net.add("Relu", "x", novel=1)]
    outputs.append(net.add("MaxPool", "x", kernel_shape=[2, 2], dilations=[2, 2]))
    (product.user.folder / "net.circle").unlink(missing_ok=True)
    message = imported(product.user, net.model(*outputs), status=1).stderr
    assert "2 x Det: the operator is not supported ('t0', 't1')" in message
    assert "1 x Relu: attribute novel is not supported ('t2')" in message
    assert "1 x MaxPool: attribute dilations" in message
    assert not (product.user.folder / "net.circle").exists()


def test_a_cut_file_and_external_data_are_refused(product):
    user, (_, model) = product.user, residual_network([2, 3, 9, 8])
    whole = model.SerializeToString()
    for size in (0, 1, 2, 100, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        (user.folder / "cut.onnx").write_bytes(whole[:size])
        message = user.onecc("import", "onnx", "-i", "cut.onnx", "-o", "x", status=1).stderr
        assert "truncated" in message or "empty" in message
    onnx.save(model, user.folder / "split.onnx", save_as_external_data=True, size_threshold=0)
    assert "in another file" in user.onecc("import", "-i", "split.onnx", "-o", "x", status=1).stderr
