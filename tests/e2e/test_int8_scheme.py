"""Our int8 scheme against its owners: TensorFlow's converter, and LiteRT's kernels."""

from pathlib import Path

import pytest
from programs import User

np = pytest.importorskip("numpy")
h5py = pytest.importorskip("h5py")
tf = pytest.importorskip("tensorflow")
flatbuffers = pytest.importorskip("flatbuffers")
litert = pytest.importorskip("ai_edge_litert.interpreter")
schema = pytest.importorskip("ai_edge_litert.schema_py_generated")

SAMPLES = np.random.default_rng(1).uniform(-1, 2, (8, 1, 8, 8, 3)).astype(np.float32)


def converter():
    """For a network of the operators on whose parameters LiteRT sets conditions."""
    random = np.random.default_rng(2)
    conv, conv_bias, depthwise, factor, dense, dense_bias = (
        random.uniform(-0.5, 0.5, shape).astype(np.float32)
        for shape in [(3, 3, 3, 4), (4,), (3, 3, 4, 1), (4,), (12, 5), (5,)]
    )

    @tf.function(input_signature=[tf.TensorSpec(SAMPLES.shape[1:])])
    def network(x):
        a = tf.nn.relu6(tf.nn.conv2d(x, conv, 1, "SAME") + conv_bias)
        b = tf.nn.depthwise_conv2d(a, depthwise, [1, 1, 1, 1], "SAME")
        pooled = [tf.nn.max_pool2d(a, 2, 1, "SAME"), tf.nn.avg_pool2d(b, 2, 1, "SAME")]
        joined = tf.concat([*pooled, (a - b) * factor + b], 3)
        padded = tf.pad(tf.transpose(joined, [0, 2, 1, 3]), [[0, 0], [1, 2], [0, 1], [0, 0]])
        features = tf.reduce_mean(tf.reshape(padded, [1, -1, 12]), 1)
        return tf.nn.softmax(tf.matmul(features, dense) + dense_bias)

    return tf.lite.TFLiteConverter.from_concrete_functions(
        [network.get_concrete_function()], network
    )


def as_tflite(circle: Path) -> bytes:
    """For these operators, the two formats differ only in their identifier and version."""
    model = schema.ModelT.InitFromPackedBuf(circle.read_bytes(), 0)
    model.version = 3
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run_in_litert(model: bytes, kernels=litert.OpResolverType.AUTO):
    interpreter = litert.Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    outputs = []
    for sample in SAMPLES:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], sample)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    return np.stack(outputs)


def quantize(user: User, granularity: str) -> bytes:
    (user.folder / "float.tflite").write_bytes(converter().convert())
    with h5py.File(user.folder / "samples.h5", "w") as file:
        for number, sample in enumerate(SAMPLES):
            file[f"value/{number}/0"] = sample
    user.write(
        "int8.cfg",
        "[one-quantize]\ninput_path=float.tflite\noutput_path=int8.circle\ninput_data=samples.h5\n"
        f"quantized_dtype=int8\ngranularity={granularity}\nmin_percentile=0\nmax_percentile=100\n"
        "input_type=float32\noutput_type=float32\n",
    )
    user.onecc("quantize", "-C", "int8.cfg")
    return as_tflite(user.folder / "int8.circle")


@pytest.mark.parametrize("granularity", ["layer", "channel"])
def test_litert_runs_it_as_we_do(user: User, granularity: str) -> None:
    model = quantize(user, granularity)
    np.save(user.folder / "x.npy", SAMPLES)
    user.onecc(
        "infer", "int8.circle", "-b", "reference", "--each", "--input=x.npy", "--output_dir=y"
    )
    ours = np.load(user.folder / "y/output_0.npy")
    step = 1 / 256
    for kernels in (litert.OpResolverType.AUTO, litert.OpResolverType.BUILTIN_REF):
        np.testing.assert_allclose(run_in_litert(model, kernels), ours, atol=2 * step)
    in_float = run_in_litert((user.folder / "float.tflite").read_bytes())
    np.testing.assert_allclose(ours, in_float, atol=2 * step)


def first_convolution(tflite: bytes) -> list:
    """The scales, zero points and elements of its input, weights and bias."""
    model = schema.ModelT.InitFromPackedBuf(tflite, 0)
    graph = model.subgraphs[0]
    operator = next(
        operator
        for operator in graph.operators
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.CONV_2D
    )
    tensors = [graph.tensors[index] for index in operator.inputs]
    return [
        (t.quantization.scale, t.quantization.zeroPoint, model.buffers[t.buffer].data)
        for t in tensors
    ]


def test_parameters_are_the_converters(user: User) -> None:
    theirs = converter()
    theirs.optimizations = [tf.lite.Optimize.DEFAULT]
    theirs.representative_dataset = lambda: ([sample] for sample in SAMPLES)
    expected = first_convolution(theirs.convert())
    actual = first_convolution(quantize(user, "channel"))
    for (scale, zero, elements), (our_scale, our_zero, ours) in zip(expected, actual, strict=True):
        np.testing.assert_allclose(our_scale, scale, rtol=1e-6)
        np.testing.assert_array_equal(our_zero, zero)
        np.testing.assert_array_equal(ours, elements)
