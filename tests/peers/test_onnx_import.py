"""Imported ONNX models give ONNX Runtime's answer, with its optimizer off."""

import os

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_graphs import (
    Network,
    assert_runs_like,
    imported,
    operators_of,
    run_imported,
    run_on_onnx_runtime,
)

ROUNDS = int(os.environ.get("ONED_PEER_ROUNDS", "1"))


@pytest.mark.parametrize("seed", range(120 * ROUNDS))
def test_a_generated_graph_agrees(product, seed):
    shape = [1 + seed % 2, 3, *[[7, 6], [9], [7, 6], [4, 5, 3], [5, 8]][seed % 5]]
    declared = ["batch", 3, *"abc"[: len(shape) - 2]] if seed % 7 < 3 else shape
    net = Network(seed, [7, 9, 11, 13, 18, 21][seed % 6], shape, declared)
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
    assert operators_of(product.user)["TRANSPOSE"] == 1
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


def test_the_ports_can_take_their_channels_last(product):
    net, model = residual_network([2, 3, 9, 8])
    flags = "--nchw_to_nhwc_input_shape", "--nchw_to_nhwc_output_shape"
    imported(product.user, model, "-O", "t4", *flags)
    assert "TRANSPOSE" not in operators_of(product.user)
    (ours,) = run_imported(product.user, net.x.transpose(0, 2, 3, 1))
    (theirs,) = run_on_onnx_runtime(net.model("t4"), {"x": net.x})
    np.testing.assert_allclose(ours, theirs.transpose(0, 2, 3, 1), 1e-4, 1e-5)


def test_a_graph_is_cut_at_any_tensor(product):
    net, model = residual_network([2, 3, 9, 8])
    middle, theirs = run_on_onnx_runtime(net.model("t2", "t7"), {"x": net.x})
    imported(product.user, model, "-I", "t2")
    np.testing.assert_allclose(run_imported(product.user, middle)[0], theirs, 1e-4, 1e-5)
    assert "need input 'x' too" in imported(product.user, model, "-I", "t3", status=1).stderr

    described = onnx.shape_inference.infer_shapes(model)
    described.graph.node[0].op_type = "Novel"
    imported(product.user, described, "-I", "t2")
    model.graph.node[0].op_type = "Novel"
    assert (
        "does not give the type of 't2'"
        in imported(product.user, model, "-I", "t2", status=1).stderr
    )


def test_names_may_have_the_spelling_of_one(product):
    net = Network(0, 13, [2], ["n"])
    net.add("Split", net.add("Relu", "x"))
    imported(
        product.user, net.model(*net.more_outputs(2)), "-O", "t1_1", "--output_shapes", "t1_1[4]"
    )
    port = product.user.json("inspect", "net.circle")["outputs"][0]
    assert (port["name"], port["shape"]) == ("t1.1", [4])


def test_shape_arithmetic_folds(product):
    net = Network(0, 13, [2, 6, 4], ["batch", 6, 4])
    sizes = net.add("Shape", "x")
    width = net.add("Mul", *(net.add("Gather", sizes, np.int64([axis])) for axis in (1, 2)))
    model = net.model(
        net.add(
            "Reshape",
            "x",
            net.add("Concat", net.add("Gather", sizes, np.int64([0])), width, axis=0),
        )
    )
    imported(product.user, model)
    assert operators_of(product.user) == {"RESHAPE": 1}
    assert_runs_like(product.user, model, net.values(5, 6, 4))


def test_float16_weights_stay_small(product):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        net (float16[2, 64] x) => (float16[2, 64] y) { y = MatMul(x, w) }""")
    w, x = (
        np.random.default_rng(0).uniform(-1, 1, (rows, 64)).astype(np.float16) for rows in (64, 2)
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    imported(product.user, model)
    assert (product.user.folder / "net.circle").stat().st_size < 1.5 * w.nbytes
    (theirs,) = run_on_onnx_runtime(model, {"x": x})
    np.testing.assert_allclose(run_imported(product.user, x)[0], theirs, 2**-10, strict=True)


def with_functions(text):
    return onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["" : 18, "my" : 1]>
        net (float[3] x) => (float[3] y) { a = my.Outer<slope = 0.5>(x)  y = my.Inner(a, x) }"""
        + text.replace("FUNCTION", '<domain: "my", opset_import: ["" : 18, "my" : 1]>')
    )


def test_local_functions_take_attributes_and_defaults(product):
    model = with_functions("""
        FUNCTION Outer <slope> (x) => (y) { a = Neg(x)  y = my.Inner<alpha: float = @slope>(a) }
        FUNCTION Inner <alpha: float = 0.25> (x, most) => (y) {
            a = LeakyRelu<alpha: float = @alpha>(x)  y = Clip(a, "", most) }""")
    imported(product.user, model)
    # LeakyRelu by 0.5 of -x, then by 0.25, and at most x.
    np.testing.assert_array_equal(
        run_imported(product.user, np.float32([8, -4, 0]))[0], [-1, -4, 0]
    )


def test_functions_that_never_end_are_refused(product):
    inner = "FUNCTION Inner (x, z) => (y) { y = Add(x, z) }"
    model = with_functions("FUNCTION Outer (x) => (y) { y = my.Outer(x) }" + inner)
    assert "call themselves" in imported(product.user, model, status=1).stderr
    names = ["Outer", *(f"F{level}" for level in range(40)), "Last"]
    doubling = "".join(
        f"FUNCTION {a} (x) => (y) {{ z = my.{b}(x) y = my.{b}(z) }}"
        for a, b in zip(names, names[1:], strict=False)
    )
    assert (
        "--max_operators"
        in imported(product.user, with_functions(doubling + inner), status=1).stderr
    )


def test_all_that_is_unsupported_is_listed_at_once(product):
    net = Network(0, 13, [1, 1, 4, 4])
    outputs = [net.add("Novel", net.add("Novel", "x")), net.add("Relu", "x", novel=1)]
    outputs.append(net.add("DepthToSpace", "x", blocksize=1, mode="odd"))
    (product.user.folder / "net.circle").unlink(missing_ok=True)
    message = imported(product.user, net.model(*outputs), status=1).stderr
    assert "2 x Novel: the operator is not supported ('t0', 't1')" in message
    assert "1 x Relu: attribute novel is not supported ('t2')" in message
    assert "1 x DepthToSpace: attribute mode = odd" in message
    assert not (product.user.folder / "net.circle").exists()


def test_check_lists_custom_operators(product):
    net = Network(0, 13, [2, 2])
    imported(product.user, net.model(net.add("Det", "x")))
    assert product.user.json("check", "net.circle")["custom"] == [
        {"cause": "OnedDeterminant: only oned runs it", "names": ["t0"]}
    ]


def test_a_cut_file_is_refused(product):
    user, whole = product.user, residual_network([2, 3, 9, 8])[1].SerializeToString()
    for size in (0, 1, 2, 100, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        (user.folder / "cut.onnx").write_bytes(whole[:size])
        message = user.onecc("import", "onnx", "-i", "cut.onnx", "-o", "x", status=1).stderr
        assert "truncated" in message or "empty" in message


def test_external_data_travels_but_stays_in_its_folder(product, tmp_path):
    user, (net, model) = product.user, residual_network([2, 3, 9, 8])
    path, data = tmp_path / "model/net.onnx", tmp_path / "model/weights/all.bin"
    data.parent.mkdir(parents=True)
    onnx.save(
        net.model("t7"),
        path,
        save_as_external_data=True,
        size_threshold=0,
        location="weights/all.bin",
    )
    user.onecc("import", "-i", path, "-o", "net.circle")
    assert_runs_like(user, model, net.x)

    def refusal():
        return user.onecc("import", "onnx", "-i", path, "-o", "refused", status=1).stderr

    outside = tmp_path / "outside.bin"
    outside.write_bytes(data.read_bytes())
    data.write_bytes(data.read_bytes()[:-1])
    assert "weights/all.bin is truncated" in refusal()
    data.unlink()
    assert f"{data} is missing" in refusal()
    data.symlink_to(outside)
    assert "links to a file outside" in refusal()
    for location in ("../outside.bin", str(outside)):
        bare = onnx.load(path, load_external_data=False)
        bare.graph.initializer[0].external_data[0].value = location
        path.write_bytes(bare.SerializeToString())
        assert "is not a file in the model's folder" in refusal()


def test_a_sparse_initializer_becomes_dense(product):
    net = Network(0, 13, [2, 3])
    model = net.model(net.add("Add", "x", "w"))
    parts = (
        onnx.numpy_helper.from_array(np.float32([5, 7]), "w"),
        onnx.numpy_helper.from_array(np.int64([[0, 2], [1, 0]])),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    imported(product.user, model)
    assert_runs_like(product.user, model, net.x)
