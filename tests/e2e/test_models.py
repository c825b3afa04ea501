"""Real models through the real daemon."""

import json
import re
import shutil

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from builder import Graph, Model, Tensor, constant
from programs import ONED, REPOSITORY, SHARED

EXAMPLE = REPOSITORY / "docs/examples/fashion_cnn.tflite"

ONE_CFG = """\
[onecc]
one-import-tflite=True
one-optimize=True
one-quantize=True
one-pack=True

[one-import-tflite]
input_path=net.tflite
output_path=net.circle

[one-optimize]
input_path=net.circle
output_path=net.opt.circle
fuse_batchnorm_with_conv=True
fuse_activation_function=True
generate_profile_data=False

[one-quantize]
input_path=net.opt.circle
output_path=net.q8.circle
input_data={data}
input_data_format={format}
quantized_dtype=uint8
granularity=channel
input_type=float32
output_type=float32

[one-pack]
input_path=net.q8.circle
output_path=pkg
"""


@pytest.fixture
def images(user):
    """Seeded inputs for the example, which is at net.tflite. They are also in images.npy."""
    shutil.copy(EXAMPLE, user.folder / "net.tflite")
    blocks = np.random.default_rng(0).random((12, 1, 7, 7, 1), np.float32)
    images = blocks.repeat(4, axis=2).repeat(4, axis=3)
    np.save(user.folder / "images.npy", images)
    return images


def litert_outputs(images):
    interpreter = Interpreter(str(EXAMPLE))
    interpreter.allocate_tensors()
    outputs = []
    for image in images:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    return np.stack(outputs)


def infer_each(user, model, *flags):
    user.onecc("infer", model, "--each", "--input", "images.npy", "--output_dir", "out", *flags)
    return np.load(user.folder / "out/output_0.npy")


def test_an_optimized_package_computes_what_litert_does(user, images):
    user.onecc("import", "-i", "net.tflite", "-o", "net.circle")
    optimize = user.onecc("optimize", "-V", "--auto", "-i", "net.circle", "-o", "net.circle")
    assert "uploading 0 of 1" in optimize.stderr
    user.onecc("pack", "-i", "net.circle", "-o", "pkg")
    manifest = json.loads((user.folder / "pkg/net/metadata/MANIFEST").read_text())
    assert manifest["models"] == ["net.circle"]
    for backend in user.json("status")["backends"]:
        outputs = infer_each(user, "pkg/net", "-b", backend)
        np.testing.assert_allclose(outputs, litert_outputs(images), rtol=1e-4, atol=1e-5)


@pytest.mark.usefixtures("images")
def test_inspect_and_profile_print_only_json(user):
    (port,) = user.json("inspect", "-V", "net.tflite")["inputs"]
    assert (port["dtype"], port["shape"]) == ("float32", [1, 28, 28, 1])
    profile = user.json("profile", "-V", "net.tflite", "--runs", "3", "--threads", "1")
    assert 0 < profile["latency_ms"]["min"] <= profile["latency_ms"]["median"]
    assert any("CONV_2D" in operator["type"] for operator in profile["operators"])


def test_inspect_does_not_send_the_weights(user):
    x, y = Tensor("float32", [1, 500]), Tensor("float32", [1, 500])
    graph = Graph([x], [y])
    weights = constant(np.ones([500, 500], np.float32))
    graph.add("FULLY_CONNECTED", [x, weights, constant(np.ones(500, np.float32))], y)
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())
    result = user.onecc("inspect", "-V", "--json", "net.tflite")
    assert int(re.search(r"uploading 1 of 1 files \((\d+) bytes", result.stderr)[1]) < 5000
    user.onecc("pack", "-i", "net.tflite", "-o", "pkg")
    assert json.loads(result.stdout) == user.json("inspect", "pkg/net")
    assert json.loads(result.stdout)["parameters"] == 501 * 500


def test_a_one_cfg_runs_on_a_daemon_in_another_folder(user, images):
    user.start_daemon(ONED, "--listen", "127.0.0.1:0")
    (user.folder / "samples").mkdir()
    for index, image in enumerate(images):
        image.tofile(user.folder / f"samples/{index:02}")
    user.write("list.txt", "".join(f"samples/{index:02}\r\n" for index in range(len(images))))
    user.write("one.cfg", ONE_CFG.format(data="list.txt", format="list"))
    before = user.files()
    user.onecc("-C", "one.cfg")

    outputs = {"net.circle", "net.opt.circle", "net.q8.circle", "pkg"}
    package = {"", "/net.q8.circle", "/metadata", "/metadata/MANIFEST"}
    assert user.files() - before == (
        outputs | {f"{name}.log" for name in outputs} | {f"pkg/net.q8{name}" for name in package}
    )
    quantized, expected = infer_each(user, "pkg/net.q8"), litert_outputs(images)
    assert np.abs(quantized - expected).mean() < 0.1 * np.abs(expected).mean()

    user.onecc("quantize", "-C", "one.cfg", "-d", "samples", "-f", "dir", "-o", "again")
    assert (user.folder / "again").read_bytes() == (user.folder / "net.q8.circle").read_bytes()


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_a_quantized_resnet8_keeps_its_accuracy(user):
    user.start_daemon(ONED, "--listen", "127.0.0.1:0")
    cifar = SHARED / "datasets/cifar10"
    shutil.copy(SHARED / "models/tflite_resnet8_float/model.tflite", user.folder / "net.tflite")
    user.write("one.cfg", ONE_CFG.format(data=cifar / "calibration.h5", format="h5"))
    user.onecc("-C", "one.cfg")

    images = np.load(cifar / "test_images.npy")
    np.save(user.folder / "images.npy", images[:, np.newaxis].astype(np.float32))
    guesses = infer_each(user, "pkg/net.q8").argmax(axis=-1).ravel()
    assert (guesses == np.load(cifar / "test_labels.npy")).mean() >= 0.86


@pytest.mark.parametrize("command", ["import", "optimize", "quantize", "pack"])
@pytest.mark.parametrize("damage", ["empty", "truncated", "foreign"])
def test_a_damaged_model_is_named_and_the_earlier_output_survives(user, command, damage):
    contents = {"empty": b"", "truncated": EXAMPLE.read_bytes()[:5000], "foreign": b"PK" * 500}
    model = user.folder / "net.circle"
    model.write_bytes(contents[damage])
    earlier = user.write("out/net/net.circle" if command == "pack" else "out", "earlier")
    before = user.files()
    message = user.onecc(command, "-i", "net.circle", "-o", "out", status=1).stderr
    assert str(model) in message and "worker" not in message
    assert earlier.read_text() == "earlier"
    assert user.files() - before == {"out.log"}


@pytest.mark.usefixtures("images")
@pytest.mark.parametrize(
    ("tensor", "words"),
    [
        (np.zeros((1, 28, 27, 1), np.float32), ["28, 27", "28, 28"]),
        (np.zeros((1, 28, 28, 1), np.int32), ["int32", "float32"]),
    ],
)
def test_a_wrong_input_is_named_and_leaves_no_output(user, tensor, words):
    np.save(user.folder / "x.npy", tensor)
    result = user.onecc("infer", "net.tflite", "--input", "x.npy", "--output_dir", "out", status=1)
    assert all(word in result.stderr for word in words), result.stderr
    assert "out" not in user.files()


@pytest.mark.usefixtures("images")
def test_an_unknown_backend_is_bad_usage(user):
    message = user.onecc("check", "net.tflite", "-b", "npu", status=2).stderr
    assert "npu" in message and "reference" in message
