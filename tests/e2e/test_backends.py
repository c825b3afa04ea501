"""The daemon with OpenCL in trouble, and with plug-ins in its administrator's folder."""

import json
import shutil
import struct

import numpy as np
import pytest
from builder import Graph, Model, Tensor, constant
from programs import BUILD, ONED

X = np.float32([[1, -2, 3]])


def save(user, name, operator, options=None, width=3):
    """The operator, and then a doubling."""
    x, y, z = (Tensor("float32", [1, size]) for size in (3, width, width))
    graph = Graph([x], [z])
    graph.add(operator, [x], y, options)
    graph.add("MUL", [y, constant(np.float32([2]))], z)
    (user.folder / name).write_bytes(Model([graph]).to_bytes())


def infer(user, model, *flags, status=0):
    np.save(user.folder / "x.npy", X)
    words = ["infer", model, "--input", "x.npy", "--output_dir", "out", *flags]
    return user.onecc(*words, status=status).stderr


def output(user):
    return np.load(user.folder / "out/output_0.npy")


def assert_falls_back(user, backend, reason):
    save(user, "net.tflite", "NEG")
    assert reason in infer(user, "net.tflite", "-b", backend)
    np.testing.assert_array_equal(output(user), -2 * X)
    assert reason in infer(user, "net.tflite", "-b", backend, "--strict", status=3)


def test_opencl_keeps_its_binaries_in_the_state_directory(user):
    save(user, "net.tflite", "NEG")
    assert infer(user, "net.tflite", "-b", "opencl", "--strict") == ""
    np.testing.assert_array_equal(output(user), -2 * X)
    assert len(list(user.state.glob("cache/opencl-1/*.program"))) == 1


def test_without_a_device_the_daemon_starts_and_says_so(user):
    user.environment["OCL_ICD_VENDORS"] = str(user.folder)
    user.start_daemon(ONED).expect("opencl.*there is no OpenCL device")
    assert "there is no OpenCL device" in user.onecc("status").stdout
    assert_falls_back(user, "opencl", "there is no OpenCL device")


def test_a_failed_build_gives_a_fallback_with_the_compilers_words(user):
    user.environment["POCL_EXTRA_BUILD_FLAGS"] = "-Dget_global_id=no_such_function"
    assert_falls_back(user, "opencl", "cannot build the kernel 'map'")


def test_a_tensor_that_the_device_has_no_room_for_gives_a_fallback(user):
    user.environment["POCL_MEMORY_LIMIT"] = "1"  # GiB, of which a buffer may have a quarter.
    shape = np.int32([25_000_000, 3])
    x, tall, y = (Tensor("float32", dims) for dims in ([1, 3], shape.tolist(), [1, 3]))
    graph = Graph([x], [y])
    graph.add("BROADCAST_TO", [x, constant(shape)], tall)
    graph.add("SLICE", [tall, constant(np.int32([77, 0])), constant(np.int32([1, 3]))], y)
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())
    assert "cannot allocate 300000000 bytes" in infer(user, "net.tflite", "-b", "opencl")
    np.testing.assert_array_equal(output(user), X)


@pytest.fixture
def plugins(user):
    folder = user.root / "plug-ins"
    shutil.copytree(BUILD / "lib/example_plugins", folder)
    user.environment["ONED_PLUGIN_DIR"] = str(folder)
    return folder


def test_a_plugin_of_another_version_or_with_a_taken_name_is_refused(user, plugins):
    shutil.copy(BUILD / "tests/faulty_plugins/libbackend_future.so", plugins)
    shutil.copy(plugins / "libbackend_example.so", plugins / "libbackend_cpu.so")
    daemon = user.start_daemon(ONED)
    daemon.expect("'cpu' is skipped: its name is taken")
    daemon.expect("libbackend_future.so is refused: it was built for version 2")
    assert user.json("status")["backends"].count("cpu") == 1
    assert_falls_back(user, "future", "it was built for version 2")


@pytest.mark.usefixtures("plugins")
def test_a_custom_operator_serves_inference_and_calibration(user):
    save(user, "net.tflite", "RepeatLast", bytes([2]), width=6)
    expected = 2 * X.repeat(2, axis=1)
    infer(user, "net.tflite")
    np.testing.assert_array_equal(output(user), expected)

    np.save(user.folder / "samples.npy", X[np.newaxis])
    user.onecc("import", "-i", "net.tflite", "-o", "net.circle")
    flags = ["--float_fallback", "--input_type", "float32", "--output_type", "float32"]
    user.onecc("quantize", "-i", "net.circle", "-o", "q.circle", "-d", "samples.npy", *flags)
    assert user.json("inspect", "q.circle")["operators"]["QUANTIZE"] > 0
    infer(user, "q.circle")
    # Two roundings, each by half a step of a range that is 10 wide at the output.
    np.testing.assert_allclose(output(user), expected, atol=10 / 255)


@pytest.mark.usefixtures("plugins")
def test_a_package_runs_with_a_precompiled_member(user):
    save(user, "head.tflite", "NEG")
    matrix = np.float32([[1, 0, 0], [1, 10, 100]])
    manifest = {
        "models": ["head.tflite", "tail.bin"],
        "model-types": ["tflite", "dense"],
        "pkg-inputs": ["0:0:0"],
        "pkg-outputs": ["1:0:0"],
        "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
    }
    user.write("pkg/metadata/MANIFEST", json.dumps(manifest))
    shutil.copy(user.folder / "head.tflite", user.folder / "pkg")
    (user.folder / "pkg/tail.bin").write_bytes(struct.pack("<4s2H", b"DNS1", 2, 3) + matrix.data)
    infer(user, "pkg")
    np.testing.assert_array_equal(output(user), -2 * X @ matrix.T)
    assert user.json("inspect", "pkg")["outputs"][0]["shape"] == [1, 2]

    user.onecc("shutdown")
    del user.environment["ONED_PLUGIN_DIR"]
    assert "tail.bin: model type 'dense'" in infer(user, "pkg", status=1)
