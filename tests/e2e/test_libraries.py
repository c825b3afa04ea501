"""The installed libraries, the Python package, and the examples of docs/examples/serving."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from builder import Graph, Model, Tensor, constant
from programs import BUILD, ONECC, REPOSITORY, wait_for
from serving import accumulator, corpus_case, counter

EXAMPLES = REPOSITORY / "docs/examples/serving"
FASHION = REPOSITORY / "docs/examples/fashion_cnn.tflite"


def run(*words, **keywords):
    result = subprocess.run(words, capture_output=True, text=True, **keywords)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "libraries")
    return prefix


def built_with_pkg_config(prefix, source, package):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", package, env=environment).split()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-Wl,-rpath,{prefix}/lib"]
    headers = [f"-include{header}" for header in prefix.glob("include/*/*.h")]
    run("cc", *strict, *headers, EXAMPLES / source, *flags, "-o", prefix / package)
    return prefix / package


@pytest.fixture(scope="module")
def with_nnfw(prefix):
    return built_with_pkg_config(prefix, "with_nnfw.c", "nnfw")


def on_reference(user, model, x):
    np.save(user.folder / "x.npy", x)
    user.onecc("infer", model, "-b", "reference", "--input", "x.npy", "--output_dir", "out")
    return np.load(user.folder / "out/output_0.npy")


@pytest.fixture
def trousers(user):
    """An image's file, and what the model makes of it."""
    image = np.zeros((1, 28, 28, 1), np.float32)
    image[0, 1:, 9:19] = 0.8
    image[0, 10:, 13:15] = 0
    image.tofile(user.folder / "image")
    return user.folder / "image", on_reference(user, FASHION, image)


def test_the_libraries_export_exactly_their_headers_functions(prefix):
    for library, headers, stem in (
        ("nnfw-dev", "nnfw/nnfw*.h", "nnfw_"),
        ("neuralnetworks", "nnfw/Neural*.h", "ANeuralNetworks"),
        ("oned-client", "oned/*.h", "oned_"),
    ):
        text = "".join(path.read_text() for path in prefix.glob(f"include/{headers}"))
        path = prefix / f"lib/lib{library}.so"
        exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", path).split()
        assert set(exported) == set(re.findall(rf"\b({stem}\w+)\(", text))
        assert ("protobuf" in run("readelf", "--dynamic", path)) == (library == "oned-client")


@pytest.mark.parametrize(
    "name",
    [
        "tflite_mobilenet_v2_uint8",
        "tflite_kws_dscnn_int8",
        "tflite_blazeface_fp16",
        "tflite_dtln_hybrid",
        "circle_conv2d",
    ],
)
def test_a_c_program_runs_the_corpus_through_nnfw(with_nnfw, tmp_path, name):
    path, inputs, expected = corpus_case(name)
    files = [tmp_path / str(i) for i in range(len(inputs) + len(expected))]
    for array, file in zip(inputs.values(), files, strict=False):
        array.tofile(file)
    run(with_nnfw, path, *files)
    for (values, atol), file in zip(expected.values(), files[len(inputs) :], strict=True):
        np.testing.assert_allclose(
            np.fromfile(file, values.dtype).astype(float), values.ravel(), rtol=0, atol=atol
        )


def test_a_c_program_runs_a_package_through_nnfw(with_nnfw, user, trousers):
    user.onecc("pack", "-i", FASHION, "-o", ".")
    run(with_nnfw, "fashion_cnn", trousers[0], "y", cwd=user.folder)
    np.testing.assert_allclose(
        np.fromfile(user.folder / "y", np.float32), trousers[1][0], atol=1e-5
    )


def test_a_c_program_builds_a_network_through_nnapi(prefix, user):
    x, sums, hidden, y = (Tensor("float32", [1, size]) for size in (3, 2, 2, 2))
    graph = Graph([x], [y])
    weights, bias = np.float32([[0.5, 0.25, 1], [-1, 0, 0.5]]), np.float32([-1, 0.25])
    graph.add("FULLY_CONNECTED", [x, constant(weights), constant(bias)], sums)
    graph.add("RELU", [sums], hidden)
    graph.add("SOFTMAX", [hidden], y, schema.SoftmaxOptionsT(beta=1))
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())
    printed = run(built_with_pkg_config(prefix, "with_nnapi.c", "neuralnetworks"))
    expected = on_reference(user, "net.tflite", np.float32([[1, -2, 3]]))
    np.testing.assert_allclose(np.float32(printed.split()), expected[0], atol=1e-6)


def test_the_examples_of_tritonclient_and_curl(server, trousers):
    image, expected = trousers
    server.load("fashion", FASHION.read_bytes())
    assert (
        run(sys.executable, EXAMPLES / "with_tritonclient.py", server.socket, image)
        == f"class {expected.argmax()}\n"
    )
    answer = json.loads(run(EXAMPLES / "with_curl.sh", server.http, image))
    np.testing.assert_allclose(answer["outputs"][0]["data"], expected[0], atol=1e-5)


def test_the_cpp_example_outlives_a_restart_and_leaves_nothing(prefix, server, trousers):
    image, expected = trousers
    build = prefix / "examples"
    run("cmake", "-S", EXAMPLES, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    server.load("fashion", FASHION.read_bytes())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([build / "with_client"], env=server.user.environment, **pipes) as app:
        for restarts in (False, True):
            if restarts:
                server.kill()
            print(image, file=app.stdin)
            if restarts:
                server.start()
            assert app.stdout.readline() == f"class {expected.argmax()}\n"
        assert len(server.grpc.get_system_shared_memory_status().regions) == 1
        app.kill()
    wait_for(lambda: not server.grpc.get_system_shared_memory_status().regions)
    assert not [name for name in os.listdir("/dev/shm") if name.startswith(f"oned-{app.pid}-")]


SESSIONS = """
import numpy as np, oned, os, pytest
x = np.float32([[1, -2, 3]])
with oned.Session("sum.onnx", feed_back="sum=old") as session:
    assert [port.name for port in session.inputs] == ["x", "old"]
    assert session.outputs[0].shape == (1, 3)
    assert [session.run(x)[0][0, 0] for _ in range(3)] == [1, 2, 3]
    session.reset()
    assert session.run({"x": [[5, 0, 0]]})[0][0, 0] == 5
    with pytest.raises(oned.Error, match="must have shape"):
        session.run(x[0])
with pytest.raises(oned.Error, match="closed"):
    session.run(x)
with pytest.raises(oned.Error, match="absent.onnx"):
    oned.Session("absent.onnx")
with pytest.raises(oned.Error, match="no samples"):
    oned.compile("sum.onnx", "q.circle", calibration=[])
samples = ({"old": x, "x": x * i} for i in range(3))
oned.compile("sum.onnx", "q.circle", calibration=samples, dtype="uint8")
assert oned.Session("q.circle").inputs[0].dtype == np.uint8
session = oned.Session("count.onnx")
with pytest.raises(TimeoutError):
    session.run(2**62, timeout=0.05)
assert session.run(3) == [3]
os._exit(0)
"""


def test_the_python_package(user, trousers):
    image, expected = trousers
    source = shutil.copytree(REPOSITORY / "client/python", user.root / "source")
    site = user.root / "site"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        site,
        source,
    )
    assert (site / "oned/py.typed").exists()
    place = {
        "cwd": user.folder,
        "env": {**user.environment, "PYTHONPATH": str(site), "ONECC": str(ONECC)},
    }
    assert (
        run(sys.executable, EXAMPLES / "with_python.py", FASHION, image, **place)
        == f"class {expected.argmax()}\n"
    )
    (user.folder / "sum.onnx").write_bytes(accumulator())
    (user.folder / "count.onnx").write_bytes(counter())
    run(sys.executable, "-c", SESSIONS, **place)
    wait_for(lambda: user.json("model", "list")["models"] == [])
