"""`onecc codegen -b c`: the C builds without warnings, and computes what `reference` does."""

import csv
import re
import shutil

import numpy as np
import pytest
from builder import Graph, Model, Quantization, Tensor, constant, schema, variable
from cases_layers import draw_layer, draw_window
from draft import Draft
from generated_c import STRICT, assert_matches, build, check, generate, outputs_of_both, run
from programs import REPOSITORY, SHARED
from registry import ROUNDS, drafts_of

EXAMPLE = REPOSITORY / "docs/examples/fashion_cnn.tflite"
FILES = ["main.c", "model.c", "model.h"]
SANITIZED = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
LAYER_TYPES = ("float32*float32", "float32*int8", "int8*int8", "uint8*uint8")
TYPES = ("float32", "int8", "uint8", *LAYER_TYPES, "float32*uint8", "int8*int4", "float32*int4")
STORABLE = {"float32", "int8", "uint8", "int32", "int64"}
# The manual's table of operators, by family.
FAMILIES = {
    family: re.findall(r"`(\w+)`", operators)
    for family, operators in re.findall(
        r"^\| (\w+) \| (`[A-Z_2]{3,}.*) \|$",
        (REPOSITORY / "docs/codegen.md").read_text(),
        re.MULTILINE,
    )
}


@pytest.fixture
def user(product):
    return product.user


def save(user, name, graph):
    path = user.folder / f"{name}.circle"
    path.write_bytes(Model([graph]).to_bytes())
    return path


def with_constant_settings(draft):
    """Turns the inputs that hold weights, sizes or axes into constants. Returns the others."""
    weighted = FAMILIES["Layers"] + ["INSTANCE_NORM"]
    weights = [op.inputs[1] for op in draft.graph.operators if op.name in weighted]
    weights += [op.inputs[2] for op in draft.graph.operators if op.name == "INSTANCE_NORM"]
    kept = []
    for tensor, values in zip(draft.graph.inputs, draft.inputs, strict=True):
        if tensor in weights or tensor.dtype in ("int32", "int64"):
            tensor.data = values
        else:
            kept.append((tensor, values))
    return kept


def is_plain_integer(tensor):
    return tensor.dtype != "float32" and not tensor.quantization


def is_within_limits(draft):
    tensors = [t for t in draft.graph.tensors() if t.data is None]
    op = draft.graph.operators[0]
    return (
        all(t.dtype in STORABLE and 0 not in t.shape for t in tensors)
        and all(np.size(t.quantization.scale) == 1 for t in tensors if t.quantization)
        and not (op.name in ("MAXIMUM", "MINIMUM") and is_plain_integer(tensors[-1]))
        and not getattr(op.options, "batchDims", 0)
        and not (op.name == "CAST" and tensors[0].dtype == "float32" != tensors[-1].dtype)
        and not (op.name == "BATCH_MATMUL" and len({t.dtype for t in draft.graph.tensors()}) > 1)
    )


def check_together(user, name, drafts):
    """One model holds all the cases, so that the compiler runs once."""
    graph, inputs, labels = Graph(), [], []
    for label, draft in drafts:
        for tensor, values in with_constant_settings(draft):
            graph.inputs.append(tensor)
            inputs.append(values)
        graph.operators += draft.graph.operators
        graph.outputs += draft.graph.outputs
        for output in draft.graph.outputs:
            output.name = f"{label}-{len(labels)}"
            labels.append(label)
    model = save(user, name, graph)
    program = build(generate(user, model, name), *SANITIZED)
    actual, expected = outputs_of_both(user, model, program, inputs)
    for label, ours, theirs in zip(labels, actual, expected, strict=True):
        try:
            assert_matches([ours], [theirs])
        except AssertionError as error:
            pytest.fail(f"{label}: {error}", pytrace=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_listed_operator_matches_the_reference(user, family):
    drafts = []
    for operator in FAMILIES[family]:
        usable = [(c.label, d) for d, c in drafts_of(operator, TYPES) if is_within_limits(d)]
        assert usable, f"no case for {operator}"
        drafts += usable
    check_together(user, family, drafts)


def test_layers_of_every_width_around_a_block(user):
    drafts = []
    for dtype in LAYER_TYPES:
        for width in (8, 9, 16, 24, 35):
            for operator in ("CONV_2D", "DEPTHWISE_CONV_2D"):
                label = f"{operator}-{dtype}-{width}"
                d = Draft(operator, dtype, label)
                is_dense = operator == "CONV_2D"
                options = schema.Conv2DOptionsT() if is_dense else schema.DepthwiseConv2DOptionsT()
                sizes, taps = draw_window(d, options)
                shape, axis = ([2 * width, *taps, 3], 0) if is_dense else ([1, *taps, width], 3)
                layer = draw_layer(d, [1, *sizes, 6 if is_dense else width], shape, axis)
                d.add(layer.inputs, layer.y, options)
                drafts.append((label, d))
    check_together(user, "widths", drafts)


@pytest.mark.parametrize(
    "scheme",
    [
        "--quantized_dtype uint8 --granularity channel",
        "--quantized_dtype int8 --granularity channel --input_type float32 --output_type float32",
    ],
)
def test_what_our_quantizer_makes(user, scheme):
    name = scheme.split()[1]
    user.onecc("import", "-i", EXAMPLE, "-o", "example.circle")
    user.onecc("quantize", "-i", "example.circle", "-o", f"{name}.circle", *scheme.split())
    (port,) = user.json("inspect", f"{name}.circle")["inputs"]
    image = np.random.default_rng(0).random([1, *port["shape"][1:]])
    image = (image if port["dtype"] == "float32" else image * 255).astype(port["dtype"])
    check(user, user.folder / f"{name}.circle", [image], name, "-O2")


def test_a_model_from_onnx_rounds_once(user):
    from onnx import TensorProto, helper, numpy_helper

    rng = np.random.default_rng(0)
    constants = {
        "scale": np.float32(0.5),
        "zero": np.int8(0),
        "w": rng.integers(-3, 4, [4, 2, 1, 1], np.int8),
        "y_scale": np.float32(1.7),
    }
    operands = ["x", "scale", "zero", "w", "scale", "zero", "y_scale", "zero"]
    graph = helper.make_graph(
        [helper.make_node("QLinearConv", operands, ["y"])],
        "once",
        [helper.make_tensor_value_info("x", TensorProto.INT8, [1, 2, 8, 8])],
        [helper.make_tensor_value_info("y", TensorProto.INT8, [1, 4, 8, 8])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = user.folder / "once.onnx"
    opsets = [helper.make_opsetid("", 13)]
    model.write_bytes(helper.make_model(graph, opset_imports=opsets).SerializeToString())
    check(user, model, [rng.integers(-128, 128, [1, 2, 8, 8], np.int8)], "once", "-O3")


def test_outputs_that_no_step_writes_and_inputs_that_none_reads(user):
    x, unread = Tensor("float32", [2, 3]), Tensor("int8", [4], Quantization(1))
    graph = Graph([x, unread])
    y = graph.add("NEG", [x], Tensor("float32", [2, 3]))
    flat = graph.add("RESHAPE", [y, constant(np.int32([6]))], Tensor("float32", [6]))
    odd = constant(np.float32([np.inf, -np.inf, np.nan, -0.0, 1e-45, 3.4e38]))
    place = graph.add(
        "ARG_MAX",
        [y, constant(np.int32(1))],
        Tensor("int64", [2]),
        schema.ArgMaxOptionsT(schema.TensorType.INT64),
    )
    graph.outputs = [flat, y, x, odd, y, graph.add("CAST", [place], Tensor("float32", [2]))]
    inputs = [np.float32([[1, -2, 3], [-4, 5, 6]]), np.zeros(4, np.int8)]
    check(user, save(user, "ports", graph), inputs, "ports", "-O2")


def test_elementwise_steps_overwrite_only_what_is_spent(user):
    def step(operator, *inputs):
        return graph.add(operator, inputs, Tensor("float32", [256]))

    x = Tensor("float32", [256])
    graph = Graph([x])
    kept = step("ABS", step("NEG", x))
    graph.outputs = [step("SUB", step("SQUARE", step("SIN", kept)), kept)]
    values = np.linspace(-3, 3, 256, dtype=np.float32)
    folder = check(user, save(user, "in_place", graph), [values], "in_place", "-O2")
    assert f"#define MODEL_RAM_BYTES {2 * 256 * 4}\n" in (folder / "model.h").read_text()


def test_names_cannot_break_the_code(user):
    names = [
        "*/ #error escaped /*",
        'a"b\n#error escaped\r\n',
        "trigraph??/",
        "backslash\\",
        "/* nested",
        "int",
        "nn_softmax(",
        "nul\0, \u202e and 이름",
        "x" * 100_000,
        "*/",
    ]
    graph = Graph([Tensor("float32", [3], name=name) for name in names])
    graph.outputs = [
        graph.add("NEG", [x], Tensor("float32", [3], name=x.name + x.name)) for x in graph.inputs
    ]
    inputs = [np.float32([i, 1, 2]) for i in range(len(names))]
    folder = check(user, save(user, "names", graph), inputs, "names")
    assert all((folder / name).read_bytes().isascii() for name in FILES)


def test_one_message_lists_all_that_cannot_be_generated(user):
    x = Tensor("float32", [1, 4], name="x")
    text = Tensor("float32", [1, 4], unknown=[1], name="text")
    wide = Tensor("int16", [4], Quantization(1), name="wide")
    weights = Tensor("float32", [2, 4], name="weights")
    graph = Graph([x, text, wide, weights])
    options = schema.ShapeOptionsT(schema.TensorType.INT32)
    size = graph.add("SHAPE", [text], Tensor("int32", [2], name="foldable size"), options)
    graph.outputs = [
        graph.add("Mystery", [x], Tensor("float32", [1, 4], name="a"), b""),
        graph.add("CUMSUM", [x, constant(np.int32(1))], Tensor("float32", [1, 4], name="b")),
        graph.add("FULLY_CONNECTED", [x, weights], Tensor("float32", [1, 2], name="c")),
        graph.add("NEG", [text], Tensor("float32", [1, 4], unknown=[1], name="d")),
        graph.add("FLOOR_MOD", [text, text], Tensor("float32", [1, 4], unknown=[1], name="e")),
        graph.add("NEG", [variable("float32", [4])], Tensor("float32", [4], name="f")),
        graph.add("ADD", [size, size], Tensor("int32", [2], name="foldable")),
    ]
    model = save(user, "refused", graph)
    message = user.onecc("codegen", "-b", "c", model, "-o", "refused", status=1).stderr
    for line in (
        "Mystery: there is no C for this operator ('a')",
        "CUMSUM: there is no C for this operator ('b')",
        "FULLY_CONNECTED: input 1 must be a constant ('c')",
        "FLOOR_MOD: there is no C for this operator ('e')",
        "NEG: variables are not supported ('f')",
        "is dynamic; fix it with `onecc resize` ('text')",
        "int16 is not supported ('wide')",
    ):
        assert line in message
    assert "foldable" not in message
    assert not (user.folder / "refused").exists()


def test_an_unknown_batch_is_one(user):
    graph = Graph([Tensor("float32", [1, 4], unknown=[0])])
    graph.outputs = [graph.add("NEG", graph.inputs, Tensor("float32", [1, 4], unknown=[0]))]
    result = user.onecc("codegen", "-b", "c", save(user, "batch", graph), "-o", "batch")
    assert "batch size is taken as 1" in result.stderr
    assert "#define MODEL_OUTPUT_0_ELEMENTS 4\n" in (user.folder / "batch/model.h").read_text()


def test_every_spelling_gives_the_same_bytes(user):
    first = generate(user, EXAMPLE, "spelled")
    # Other files, so that no result comes from the daemon's cache.
    for padding, name in enumerate(["plain.tflite", "cfg.tflite"], 1):
        (user.folder / name).write_bytes(EXAMPLE.read_bytes() + bytes(padding))
    user.onecc("codegen", "plain.tflite", "-o", "plain", "--backend=c")
    section = "[one-codegen]\r\nbackend=c\r\ncommand=cfg.tflite  -o by/cfg\r\n"
    user.onecc("-C", user.write("c.cfg", "[onecc]\r\none-codegen=True\r\n" + section))
    for folder in (user.folder / "plain", user.folder / "by/cfg"):
        assert sorted(path.name for path in folder.iterdir()) == FILES
        assert all((folder / name).read_bytes() == (first / name).read_bytes() for name in FILES)


def test_the_report_gives_the_sizes_in_the_object_file(user):
    report = user.onecc("codegen", "-b", "c", EXAMPLE, "-o", "sized").stdout
    rom, ram = (int(re.search(rf"{kind}: (\d+) bytes", report)[1]) for kind in ("ROM", "RAM"))
    folder = user.folder / "sized"
    run("cc", "-c", folder / "model.c", "-o", folder / "model.o")
    symbols = [
        line.split() for line in run("nm", "-PS", "-td", folder / "model.o").stdout.splitlines()
    ]
    assert sum(int(s[3]) for s in symbols if s[0].startswith("constant_")) == rom
    assert sum(int(s[3]) for s in symbols if s[1] in "bBdDC" and s[0] == "arena") == ram
    assert not {s[0] for s in symbols} & {"malloc", "calloc", "realloc", "free"}


def test_the_program_refuses_files_of_the_wrong_size(user):
    program = build(generate(user, EXAMPLE, "files"))
    source, result = program.parent / "input", program.parent / "output"
    assert "usage" in run(program, source, status=2).stderr
    assert "No such file" in run(program, source, result, status=1).stderr
    for size in (28 * 28 * 4 - 1, 28 * 28 * 4 + 1):
        source.write_bytes(bytes(size))
        assert "exactly 3136 raw bytes" in run(program, source, result, status=1).stderr
    assert not result.exists()


def published_models():
    if not SHARED.exists():
        return [pytest.param("", marks=pytest.mark.skip(reason="needs ../shared"))]
    with (SHARED / "models/index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    return [
        row["name"]
        for row in rows
        if row["format"] == "tflite" and not re.search("LSTM|WHILE", row["operators"])
    ]


@pytest.mark.parametrize("name", published_models())
def test_published_model(user, name):
    folder = SHARED / "models" / name
    if ROUNDS == 1 and (folder / "model.tflite").stat().st_size > 1 << 20:
        pytest.skip("a compiler takes seconds over its weights; ONED_PEER_ROUNDS=2 runs it")
    inputs = [np.load(path) for path in sorted(folder.glob("input_*.npy"))]
    shutil.rmtree(check(user, folder / "model.tflite", inputs, name))


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs gcc-arm-none-eabi")
def test_the_keyword_model_links_for_a_cortex_m4(user):
    folder = generate(user, SHARED / "models/tflite_kws_dscnn_int8/model.tflite", "m4")
    compiler = ["arm-none-eabi-gcc", *STRICT, "-mcpu=cortex-m4", "-mthumb", "-Os"]
    run(*compiler, "--specs=nosys.specs", *folder.glob("*.c"), "-lm", "-o", folder / "all.elf")
    # Without main.c, nothing may want a heap or a system call.
    bare = ["-nostartfiles", "-Wl,-e,model_run", folder / "model.c", "-lm"]
    run(*compiler, *bare, "-o", folder / "bare.elf")
    assert "malloc" not in run("arm-none-eabi-nm", folder / "bare.elf").stdout
