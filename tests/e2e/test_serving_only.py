"""The daemon for small devices."""

import shutil
import subprocess

import numpy as np
import pytest
import tritonclient.grpc as triton
from programs import BUILD, ONED
from serving import X, affine, tensors

SERVING_ONED = BUILD / "bin/oned-serving"


@pytest.fixture
def device(user):
    """The user's own, full daemon compiles, and theirs is then the small one."""
    (user.folder / "m.onnx").write_bytes(affine(1))
    user.onecc("import", "-i", "m.onnx", "-o", "m.circle")
    user.onecc("export", "tflite", "-i", "m.circle", "-o", "m.tflite")
    user.onecc("pack", "-i", "m.circle", "-o", "packages")
    shutil.make_archive(user.folder / "m", "zip", user.folder / "packages/m")
    user.start_daemon(SERVING_ONED, "--state_dir", "device")
    return user


def test_it_runs_and_serves_stored_models(device):
    np.save(device.folder / "x.npy", X)
    client = triton.InferenceServerClient(device.environment["ONED_ADDRESS"])
    for index, model in enumerate(["m.circle", "m.tflite", "packages/m", "m.zip"]):
        device.onecc("infer", model, "--input", "x.npy", "--output_dir", f"out{index}")
        assert np.array_equal(np.load(device.folder / f"out{index}/output_0.npy"), 2 * X + 1)
        device.onecc("model", "load", model, "--name", f"m{index}")
        assert np.array_equal(client.infer(f"m{index}", tensors({"x": X})).as_numpy("y"), 2 * X + 1)
    assert device.json("inspect", "m.circle")["inputs"][0]["shape"] == [-1, 3]
    assert device.json("profile", "m.circle", "--runs", "3", "--input", "x.npy")["operators"]


def test_it_refuses_what_it_lacks(device):
    for words in ("import -i m.onnx", "optimize -i m.circle", "quantize -i m.circle"):
        stderr = device.onecc(*words.split(), "-o", "new.circle", status=2).stderr
        assert f"built for serving only, and has no step '{words.split()[0]}'" in stderr
    stderr = device.onecc("model", "load", "m.onnx", "--name", "m", status=1).stderr
    assert "m.onnx: this oned is built for serving only, and has no importers" in stderr
    assert "new.circle" not in device.files()
    words = ["infer", "m.circle", "--top=1", "--input", device.write("x.h5", "data")]
    assert "has no HDF5" in device.onecc(*words, status=1).stderr

    member = device.start(SERVING_ONED, "--state_dir=other", "--nats=nats://127.0.0.1:1")
    assert member.wait() == 2 and "cannot join a farm" in member.stderr


def test_it_links_no_compiler():
    def parts(program):
        text = subprocess.check_output(["readelf", "--dynamic", program], text=True)
        text += subprocess.check_output(["nm", "--demangle", program], text=True)
        names = [
            "libarchive.so",
            "libhdf5",
            "libnats",
            "oned::onnx::",
            "oned::codegen::",
            "oned::Rewriter::",
        ]
        return {name: name in text for name in [*names, "oned::run_quantize"]}

    assert all(parts(ONED).values())
    assert [name for name, is_linked in parts(SERVING_ONED).items() if is_linked] == []
