"""What `onecc export tflite` writes gives the expected answer in LiteRT."""

import csv
import itertools

import litert
import numpy as np
import pytest
from builder import CIRCLE_OPERATORS, Graph, Model, Quantization, Tensor, constant, schema
from comparison import EXACT, assert_agree
from programs import SHARED
from quantized_calls import SHAPE, Call, calls, grid, layers
from registry import cases_of


def exported(product, model):
    circle, tflite = (product.user.folder / f"exported.{suffix}" for suffix in ("circle", "tflite"))
    product.user.onecc("import", "-i", model, "-o", circle)
    product.user.onecc("export", "tflite", "-i", circle, "-o", tflite)
    return tflite.read_bytes()


def run(model, case):
    peer = litert.LiteRT(model, case.resolver or litert.REFERENCE, case.signature)
    return (peer.run_each if case.is_stream else peer.run)(case.inputs)


LOWERED = [*CIRCLE_OPERATORS, "AddV2", "All", "BatchMatMulV2", "BroadcastTo"]
KEPT = ["CALL_ONCE", "DENSIFY", "HASHTABLE", "LSTM", "NEG", "WHILE", "DEPTHWISE_CONV_2D"]


@pytest.mark.parametrize("operator", [*LOWERED, *KEPT, "FULLY_CONNECTED"])
def test_generated_cases_survive(product, operator):
    for case in cases_of(operator):
        model = product.save(case)
        if "ggml" in case.label:
            result = product.user.onecc("export", "tflite", "-i", model, "-o", "x", status=1)
            assert "FULLY_CONNECTED 't3': TFLite has no type ggml" in result.stderr
            assert "x" not in product.user.files()
        elif case.resolver or operator != "WHILE":
            outputs = run(exported(product, model), case)
            assert_agree(outputs, case.expected, case.tolerance, case.quantized_outputs)


def test_all_that_cannot_be_exported_is_listed(product):
    x, y, z = (Tensor("uint8", [1, 2], Quantization(0.5, 3), name=name) for name in "xyz")
    graph = Graph([x], [z])
    weights = constant(np.ones([2, 2], np.uint8), Quantization([1, 2], 0))
    graph.add("FULLY_CONNECTED", [x, weights], y, schema.FullyConnectedOptionsT())
    graph.add("FULLY_CONNECTED", [y, weights], z, schema.FullyConnectedOptionsT())
    (product.user.folder / "net.circle").write_bytes(Model([graph]).to_bytes())
    message = product.user.onecc("export", "tflite", "-i", "net.circle", "-o", "x", status=1).stderr
    for name in "yz":
        assert f"'{name}': TFLite has no uint8 operators with a scale per channel" in message
    assert "--quantized_dtype int8" in message


def assert_litert_runs_as_we_do(product, graph, inputs, tolerance):
    """For a graph whose outputs have the names of their operators."""
    folder = product.user.folder
    (folder / "net.circle").write_bytes(Model([graph]).to_bytes())
    words = ["infer", "net.circle", "-b", "reference", "--output_dir", "ours"]
    for index, values in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", values)
        words += ["--input", f"input_{index}.npy"]
    product.user.onecc(*words)
    product.user.onecc("export", "tflite", "-i", "net.circle", "-o", "net.tflite")
    for resolver in (litert.REFERENCE, litert.DEFAULT):
        outputs = litert.LiteRT((folder / "net.tflite").read_bytes(), resolver).run(inputs)
        for index, (port, theirs) in enumerate(zip(graph.outputs, outputs, strict=True)):
            ours = np.load(folder / f"ours/output_{index}.npy")
            np.testing.assert_allclose(np.float64(ours), theirs, 0, tolerance, err_msg=port.name)


def graph_of(inputs, some_calls, output_grid):
    graph = Graph(inputs)
    for index, call in enumerate(some_calls):
        output = Tensor(inputs[0].dtype, None, output_grid, name=f"{call.name} {index}")
        graph.outputs.append(graph.add(call.name, call.inputs, output, call.options))
    return graph


@pytest.mark.parametrize("keeps_scale", [True, False])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_every_quantized_operator_gets_a_form_that_litert_runs(product, dtype, keeps_scale):
    random = np.random.default_rng(1)
    grids = [grid(dtype, 2, 5), grid(dtype, 2.5, -9), grid(dtype, 3, 11)]
    first, second, result = [grids[0]] * 3 if keeps_scale else grids
    inputs = [
        np.round(random.uniform(low, 1.8, SHAPE) / on.scale + on.zero_point).astype(dtype)
        for low, on in [(-1.8, first), (0.7, second)]
    ]
    x, positive = Tensor(dtype, SHAPE, first), Tensor(dtype, SHAPE, second)
    graph = graph_of([x, positive], calls(x, positive, random), result)
    assert_litert_runs_as_we_do(product, graph, inputs, 1)


def test_int16_sums_on_scales_near_powers_of_two_broadcast_in_litert(product):
    near = Quantization(1 / 32767, 0)
    x, one = Tensor("int16", [5], near), constant(np.int16([7]), near)
    sums = [
        Call(name, [x, one], options(potScaleInt16=True))
        for name, options in [("ADD", schema.AddOptionsT), ("SUB", schema.SubOptionsT)]
    ]
    inputs = [np.int16([-32768, -9, 0, 1000, 32767])]
    assert_litert_runs_as_we_do(product, graph_of([x], sums, near), inputs, 1)


def test_hybrid_layers_get_forms_that_litert_runs(product):
    random = np.random.default_rng(1)
    x = Tensor("float32", SHAPE)
    inputs = [np.float32(random.uniform(-2, 2, SHAPE))]
    # Kernels differ in whether they quantize the input, which moves results by this much.
    assert_litert_runs_as_we_do(product, graph_of([x], layers(x, random), None), inputs, 0.02)


def test_weights_that_are_dequantized_run_in_litert(product):
    random = np.random.default_rng(1)
    x = Tensor("float32", [2, 5])
    graph = Graph([x])
    rows = Quantization([0.1, 0.2, 0.3], [0] * 3)
    values = np.int8(random.integers(-7, 8, [3, 5]))
    table = constant(values, Quantization(0.1, 0))
    picked = Tensor("int8", None, table.quantization)
    graph.add("GATHER", [table, constant(np.int32([2, 0]))], picked, schema.GatherOptionsT())
    for stored in (
        constant(values, rows),
        constant(values, rows, "int4"),
        constant(np.float16(values)),
        picked,
    ):
        weights = graph.add("DEQUANTIZE", [stored], Tensor("float32"))
        y = Tensor("float32", name=f"{stored.dtype} {len(graph.outputs)}")
        graph.add("FULLY_CONNECTED", [x, weights], y, schema.FullyConnectedOptionsT())
        graph.outputs.append(y)
    assert_litert_runs_as_we_do(product, graph, [np.float32(random.uniform(-1, 1, x.shape))], 1e-5)


def published_models():
    if not SHARED.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="needs ../shared"))]
    with (SHARED / "models/index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["format"] == "tflite"]
    return [pytest.param(row, id=row["name"]) for row in rows]


@pytest.mark.parametrize("row", published_models())
def test_a_published_model_gives_the_same_bits(product, row):
    folder = SHARED / "models" / row["name"]
    original = next(folder.glob("*.tflite"))
    inputs = [np.load(path) for path in sorted(folder.glob("input_*.npy"))]
    copy = exported(product, original)
    try:
        expected = litert.LiteRT(original.read_bytes(), litert.DEFAULT).run(inputs)
    except (RuntimeError, ValueError) as error:
        pytest.skip(f"LiteRT does not run it: {error}")
    outputs = litert.LiteRT(copy, litert.DEFAULT).run(inputs)
    assert_agree(outputs, expected, EXACT, [False] * len(expected))


def run_quantized_resnet(user, scheme):
    """Our outputs, and those of each kind of LiteRT's kernels on the export."""
    if not SHARED.exists():
        pytest.skip("needs ../shared")
    data = SHARED / "datasets/cifar10"
    words = ["-i", SHARED / "models/tflite_resnet8_float/model.tflite", "-o", "q.circle"]
    if scheme.startswith("int"):
        words += ["-d", data / "calibration.h5", "--granularity", "channel"]
        words += ["--input_type", "float32", "--output_type", "float32"]
    user.onecc("quantize", *words, "--quantized_dtype", scheme)
    user.onecc("export", "tflite", "-i", "q.circle", "-o", "q.tflite")
    images = np.float32(np.load(data / "test_images.npy")[:40, None])
    np.save(user.folder / "images.npy", images)
    user.onecc("infer", "q.circle", "--each", "--input", "images.npy", "--output_dir", "ours")
    model = (user.folder / "q.tflite").read_bytes()
    resolvers = (litert.REFERENCE, litert.OPTIMIZED, litert.DEFAULT)
    theirs = [litert.LiteRT(model, resolver).run_each([images])[0] for resolver in resolvers]
    return np.load(user.folder / "ours/output_0.npy"), theirs


def test_int8_matches_litert_within_the_spread_of_its_kernels(product):
    ours, theirs = run_quantized_resnet(product.user, "int8")
    spread = max(np.abs(a - b).mean() for a, b in itertools.combinations(theirs, 2))
    assert min(np.abs(ours - outputs).mean() for outputs in theirs) <= spread


def test_int16x8_is_on_average_within_a_step_of_litert(product):
    ours, theirs = run_quantized_resnet(product.user, "int16x8")
    assert np.abs(ours - theirs[0]).mean() <= 2**-15


def test_dynamic_range_matches_litert_where_no_rounding_flips(product):
    """The last bit of a float sum can move a hybrid layer's input by a whole step. That happens on
    four in ten images between LiteRT's own kernels too."""
    ours, theirs = run_quantized_resnet(product.user, "dynamic_int8")
    assert np.quantile(np.abs(ours - theirs[0]).max(axis=2), 0.25) < 1e-6


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
@pytest.mark.parametrize(
    ("scheme", "instead"), [("uint8", "int8"), ("int16", "int16x8"), ("weights_int16", "float16")]
)
def test_a_scheme_that_tflite_lacks_is_refused_with_one_that_it_has(product, scheme, instead):
    words = ["-i", SHARED / "models/tflite_resnet8_float/model.tflite", "-o", "q.circle"]
    product.user.onecc("quantize", *words, "--quantized_dtype", scheme, "--granularity", "channel")
    refusal = product.user.onecc("export", "tflite", "-i", "q.circle", "-o", "x", status=1).stderr
    assert f"--quantized_dtype {instead}\n" in refusal


@pytest.mark.parametrize("scheme", ["weights_int8", "weights_int4", "float16"])
def test_stored_weights_give_the_floats_of_litert(product, scheme):
    ours, theirs = run_quantized_resnet(product.user, scheme)
    for outputs in theirs:
        np.testing.assert_allclose(ours, outputs, 1e-5, 1e-5)
