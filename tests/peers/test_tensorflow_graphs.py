"""`onecc import tf` on GraphDefs: flags, cuts, the forms of files, and bad input."""

import h5py
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from google.protobuf import text_format
from tensorflow_graphs import (
    assert_imports,
    assert_same,
    circle_operators,
    graph_of,
    imported,
    infer,
    ports,
    run_on_tensorflow,
    saved,
    tf,
    v1,
)
from tensorflow_operators import floats, weights

IMAGE, GAIN = floats(1, 6, 6, 3), np.float32(1.5)
FILTER, DENSE = weights(3, 3, 3, 4), weights(4, 2)
MOMENTS = [weights(4), weights(4), weights(4), weights(4, low=0.1)]


def classifier(image, gain):
    x = tf.nn.conv2d(image * gain, FILTER, 1, "SAME")
    x = tf.nn.relu(v1.nn.fused_batch_norm(x, *MOMENTS, is_training=False)[0], "body/features")
    left, right = tf.split(x, 2, 1, name="halves")
    return tf.nn.softmax(tf.nn.bias_add(tf.reduce_mean(left - right, [1, 2]) @ DENSE, [1.0, 2.0]))


@pytest.fixture(scope="module")
def graph():
    return graph_of(classifier, [IMAGE, GAIN], knows_sizes=False)[0]


def from_text(user, text, *flags, status=0):
    user.write("net.pbtxt", text)
    return user.onecc(
        "import", "tf", "-i", "net.pbtxt", "-o", "net.circle", *flags, status=status
    ).stderr


def node(name, op, *inputs, **attributes):
    fields = [f'name: "{name}" op: "{op}"', *(f'input: "{x}"' for x in inputs)]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f"node {{ {' '.join(fields)} }}\n"


def constant(name, shape, values):
    sizes = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return node(
        name, "Const", value=f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {sizes} }} {values} }}"
    )


INPUT = node("x", "Placeholder", dtype="type: DT_FLOAT")


def test_the_ports_are_found_and_named(product, graph):
    said = imported(product.user, graph.as_graph_def()).stderr
    assert "took as inputs: 'x0', 'x1'" in said and "took as outputs: 'y0'" in said
    assert ports(product.user, "inputs") == [("x0", [-1] * 4), ("x1", [])]


def test_flags_order_the_ports_and_layers_come_fused(product, graph):
    user, outputs = product.user, ["y0", "body/features"]
    imported(
        user,
        graph.as_graph_def(),
        "--v2",
        "-I",
        "x1, x0:0",
        "-s",
        ":1,6,6,3",
        "-O",
        ",".join(outputs),
    )
    assert ports(user, "inputs") == [("x1", []), ("x0", [1, 6, 6, 3])]
    assert ports(user, "outputs") == [("y0", [1, 2]), ("body/features", [1, 6, 6, 4])]
    assert_same(
        infer(user, "net.circle", [GAIN, IMAGE]), run_on_tensorflow(graph, outputs, [IMAGE, GAIN])
    )
    assert not {"ADD", "RELU"} & set(circle_operators(user))


def test_a_cut_takes_its_type_from_what_it_cuts_off(product):
    user, graph = product.user, graph_of(classifier, [IMAGE, GAIN])[0]
    imported(user, graph.as_graph_def(), "-I", "halves:1,halves", "-O", "sub,halves:1")
    assert ports(user, "inputs") == [("halves:1", [1, 3, 6, 4]), ("halves", [1, 3, 6, 4])]
    left, right = floats(1, 3, 6, 4), floats(1, 3, 6, 4)
    assert_same(infer(user, "net.circle", [right, left]), [left - right, right])


def test_text_as_editors_save_it(product, graph):
    user, text = product.user, text_format.MessageToString(graph.as_graph_def())
    user.write("net.txt", "\ufeff# A comment\r\n\r\n" + text.replace("\n", "\r\n"))
    expected = run_on_tensorflow(graph, ["y0"], [IMAGE, GAIN])
    assert_same(infer(user, "net.txt", [IMAGE, GAIN]), expected)


def test_short_lists_an_unknown_rank_and_an_old_batch_norm(product):
    text = node(
        "y",
        "BatchNormWithGlobalNormalization",
        "x",
        "m",
        "v",
        "m",
        "v",
        variance_epsilon="f: 1",
        scale_after_normalization="b: true",
    )
    text += constant("m", [3], "") + constant("v", [3], "float_val: [8, 3]") + INPUT
    from_text(product.user, text)
    assert_same(infer(product.user, "net.circle", [IMAGE]), [IMAGE * np.float32([8 / 3, 1.5, 1.5])])


def test_the_detection_node_of_an_exported_ssd(product):
    scales = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale"], "f: 1")
    limits = {"nms_score_threshold": "f: 0.1", "nms_iou_threshold": "f: 0.5"}
    text = INPUT + constant("offsets", [1, 2, 4], "")
    text += constant("anchors", [2, 4], "float_val: [1, 1, 2, 2, 7, 7, 2, 4]")
    text += node(
        "found",
        "TFLite_Detection_PostProcess",
        "offsets",
        "x",
        "anchors",
        max_detections="i: 1",
        num_classes="i: 2",
        **scales,
        **limits,
    )
    from_text(product.user, text, "-s", "1,2,2", "-O", "found,found:1,found:2,found:3")
    found = infer(product.user, "net.circle", [np.float32([[[0.3, 0], [0, 0.9]]])])
    assert_same(found, [np.float32(x) for x in ([[[6, 5, 8, 9]]], [[1]], [[0.9]], [1])])


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_space_to_batch_becomes_a_dilation(product, padding):
    def dilated(x, sequence):
        x = tf.nn.atrous_conv2d(x, FILTER, 2, padding)
        x = tf.nn.depthwise_conv2d(x, weights(2, 3, 4, 2), [1] * 4, padding, dilations=[3, 2])
        return x, tf.nn.convolution(
            sequence, np.float32(weights(2, 3, 4)), padding=padding, dilations=3
        )

    inputs = [floats(2, 11, 12, 3), floats(2, 10, 3)]
    assert str(graph_of(dilated, inputs)[0].as_graph_def()).count('op: "SpaceToBatchND"') == 3
    assert_imports(product.user, dilated, inputs)
    assert not {"SPACE_TO_BATCH_ND", "PAD"} & set(circle_operators(product.user))
    assert_imports(product.user, dilated, inputs, knows_sizes=False)


def test_channels_first_layers_keep_two_transposes(product):
    def layers(x):
        for kernel in (FILTER, weights(1, 1, 4, 3)):
            x = tf.nn.conv2d(x, kernel, 1, "SAME", "NCHW")
            x = tf.nn.relu(tf.nn.bias_add(x, weights(x.shape[1]), "NCHW"))
        return tf.nn.max_pool2d(x, 2, 2, "VALID", "NCHW")

    imported(product.user, graph_of(layers, [floats(1, 3, 6, 6)])[0].as_graph_def())
    operators = circle_operators(product.user)
    assert operators == {"CONV_2D": 2, "MAX_POOL_2D": 1, "TRANSPOSE": 2}


def test_a_cfg_of_ones_runs_from_import_to_pack(product, graph):
    user = product.user
    saved(user, graph.as_graph_def())
    with h5py.File(user.folder / "samples.h5", "w") as file:
        file["value/0/0"], file["value/0/1"] = IMAGE, GAIN
    steps = ["one-import-tf", "one-optimize", "one-quantize", "one-pack"]
    user.write(
        "net.cfg",
        "[onecc]\n" + "".join(f"{step}=True\n" for step in steps) + "[one-import-tf]\n"
        "input_path=net.pb\noutput_path=built.circle\ninput_arrays=x0,x1\ninput_shapes=1,6,6,3:\n"
        "output_arrays=body/features\nconverter_version=v1\nmodel_format=graph_def\nsave_intermediate=True\n"
        "[one-optimize]\ninput_path=built.circle\noutput_path=built.opt.circle\n"
        "[one-quantize]\ninput_path=built.opt.circle\noutput_path=built.q.circle\n"
        "input_data=samples.h5\n[one-pack]\ninput_path=built.q.circle\noutput_path=packages\n",
    )
    user.onecc("-C", "net.cfg")
    assert user.json("inspect", "packages/built.q")["inputs"][0]["dtype"] == "uint8"
    litert = Interpreter(str(user.folder / "built.tflite"))
    litert.allocate_tensors()
    for port, values in zip(litert.get_input_details(), [IMAGE, GAIN], strict=True):
        litert.set_tensor(port["index"], values)
    litert.invoke()
    features = litert.get_tensor(litert.get_output_details()[0]["index"])
    assert_same([features], run_on_tensorflow(graph, ["body/features"], [IMAGE, GAIN]))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-O features", 1, "did you mean 'body/features'"),
        ("-O body/feature", 1, "did you mean 'body/features'"),
        ("-O halves:2", 1, "output 2 is not supported"),
        ("-I x0 -O y0", 1, "add it to --input_arrays ('x1')"),
        ("-I x0,x0:0", 1, "listed twice"),
        ("-s 1,6,6:", 1, "cannot become [1, 6, 6]"),
        ("-s 1,6,6,5:", 1, "do not fit"),
        ("-s 1,6,6,3", 2, "one shape for each input ('x0', 'x1')"),
        ("-s 1x6", 2, "--input_shapes takes sizes"),
        ("--v1 --v2", 2, "exclude each other"),
        ("--graph_def --keras_model", 2, "exclude each other"),
        ("--saved_model", 1, "give --graph_def"),
        ("--keras_model", 1, "give --graph_def"),
        ("--signature serve", 2, "for a SavedModel"),
    ],
)
def test_a_wrong_flag_is_explained(product, graph, flags, status, message):
    assert (
        message
        in imported(product.user, graph.as_graph_def(), *flags.split(), status=status).stderr
    )


def test_all_that_is_unsupported_is_listed_at_once(product):
    text = INPUT + node("a", "Lgamma", "x") + node("b", "Lgamma", "a") + node("c", "PyFunc", "b")
    text += node("d", "Relu", "x", novel="i: 1") + node("v", "VariableV2") + node("dead", "Zeta")
    said = from_text(product.user, text + node("y", "AddN", "c", "d", "v"), "-O", "y", status=1)
    assert "2 x Lgamma: the operator is not supported ('a', 'b')" in said
    assert "1 x PyFunc" in said and "1 x Relu: attribute novel" in said
    assert "the graph is not frozen" in said and "Zeta" not in said


def calling(callees):
    """Function i calls each of callees[i]."""
    functions = []
    for index, names in enumerate(callees):
        tensors = ["x", *(f"c{i}:y:0" for i in range(len(names)))]
        calls = "".join(node(f"c{i}", name, tensors[i]) for i, name in enumerate(names))
        heading = f'name: "f{index}" input_arg {{ name: "x" }} output_arg {{ name: "y" }}'
        body = calls.replace("node", "node_def") + f'ret {{ key: "y" value: "{tensors[-1]}" }}'
        functions.append(f"function {{ signature {{ {heading} }} {body} }}")
    return INPUT + node("y", "f0", "x") + f"library {{ {' '.join(functions)} }}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("[onecc]\n", "not a GraphDef"),
        (INPUT + "node { name: 'y'\n", "line 3"),
        (INPUT + INPUT, "two nodes are named 'x'"),
        (node("y", "Relu", "z"), "it reads 'z', which the graph lacks"),
        (INPUT + node("a", "Add", "x", "y") + node("y", "Relu", "a"), "depends on itself"),
        (INPUT + node("y", "Merge", "x", "x"), "do not come from a Switch"),
        (INPUT + node("y", "Exit", "x"), "leaves no loop"),
        (INPUT + node("y", "While", "x"), "does not name its functions"),
        (INPUT + node("y", "Conv2D", "x"), "attribute padding is missing"),
        (constant("y", [2], "tensor_content: 'abc'"), "it has 3 bytes"),
        (constant("y", [2], "float_val: [1, 2, 3]"), "it lists 3 elements"),
        (constant("y", [1 << 15, 1 << 15], "float_val: 1"), "past the limit of 2 GiB"),
        (calling([["f0"]]), "calls are recursive"),
        (
            calling([[f"f{i + 1}"] * 9 for i in range(12)] + [["Identity"]]),
            "--max_operators",
        ),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_malformed_graph_is_explained(product, text, message):
    assert message in from_text(product.user, text, "-O", "y", status=1)


def test_a_damaged_file_never_crashes(product, graph):
    user, whole = product.user, graph.as_graph_def().SerializeToString(deterministic=True)
    rng = np.random.default_rng(0)
    damaged = [whole[: len(whole) // 2]]
    for place in rng.integers(0, len(whole), 25):
        damaged.append(whole[:place] + rng.bytes(1) + whole[place + 1 :])
    for content in damaged:
        (user.folder / "damaged.pb").write_bytes(content)
        try:
            user.onecc("import", "tf", "-i", "damaged.pb", "-o", "net.circle")
        except AssertionError as refusal:
            assert "damaged.pb: " in str(refusal)
