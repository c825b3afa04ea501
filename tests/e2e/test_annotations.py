"""A package's labels, preprocessing and test case, and the best classes."""

import json
import shutil

import h5py
import numpy as np
import pytest
import tritonclient.grpc as triton
from builder import Quantization
from litert import LiteRT
from pictures import classifier, decoded, encoded, identity, noise
from serving import affine, quantized, refused, tensors

LABELS = ["cat", "crème brûlée", 'a "dog", big', "ratio 1:2", "猫"]
PHOTO = encoded(".png", noise(8, 8, 3))
RECORDED = {"image_channels": "bgr", "image_mean": "100,110,120", "image_scale": "0.0078125"}
X = np.float32((decoded(PHOTO)[None, ..., ::-1] - [100, 110, 120]) / 128)


def pack(user, *flags):
    (user.folder / "net.tflite").write_bytes(classifier())
    (user.folder / "a.png").write_bytes(PHOTO)
    user.write("labels.txt", "\ufeff" + " \r\n".join(LABELS) + "\r\n\r\n")
    options = ["--image_channels=bgr", "--image_mean=100, 110, 120", "--image_scale=1/128"]
    user.onecc("pack", "-i", "net.tflite", "-o", ".", "--labels", "labels.txt", *options, *flags)


def best(x, count, labels=LABELS):
    scores = LiteRT(classifier()).run([x])[0][0]
    return [
        {"class": i, "label": labels[i], "score": pytest.approx(scores[i], abs=1e-5)}
        for i in np.argsort(-scores)[:count]
    ]


def top(user, *words):
    return user.json("infer", "--input", "a.png", *words)["top"][0]["classes"]


def test_a_package_brings_its_labels_and_preprocessing(user):
    pack(user)
    shutil.make_archive(user.folder / "zipped", "zip", user.folder, "net")
    user.onecc("profile", "net", "-b", "cpu", "--runs=1", "--no_tune", "--save_package", "tuned")
    for package in ("net", "zipped.zip", "tuned"):
        assert top(user, package, "--top", "3") == best(X, 3)
        report = user.json("inspect", package)
        assert (report["labels"], report["preprocessing"]) == (LABELS, RECORDED)
    assert "5: 'cat', 'crème brûlée'" in user.onecc("inspect", "net").stdout
    lines = user.onecc("infer", "net", "--input", "a.png", "--top", "9").stdout.splitlines()
    assert [line.split(maxsplit=2)[2] for line in lines[1:]] == [c["label"] for c in best(X, 5)]

    user.write("other.txt", "a\nb\nc\nd\ne")
    overridden = top(user, "net", "--top=2", "--image_scale=1/256", "--labels=other.txt")
    assert overridden == best(X / 2, 2, "abcde")
    user.onecc("eval", "net", "-d", "a.png", "--output_dir", "out")
    assert np.load(user.folder / "out/0/output_0.npy").max() == best(X, 1)[0]["score"]

    user.onecc("pack", "-i", "net.tflite", "-o", ".")
    report = user.json("inspect", "net")
    assert (report["labels"], report["preprocessing"]) == ([], {})


def test_bad_labels_and_annotations_are_named(user):
    pack(user)
    words = ["pack", "-i", "net.tflite", "-o", "other", "--labels", "bad.txt"]
    for content, cause in [
        ("a\ncrème".encode("latin-1"), "line 2 is not UTF-8"),
        ("a\nb".encode("utf-16"), "line 1 is not UTF-8"),
        (b"a\n\nb", "line 2 is empty"),
        (b"\r\n", "it has no labels"),
        (b"a\n" * 600_000, "it has 1200000 bytes, and the limit"),
    ]:
        (user.folder / "bad.txt").write_bytes(content)
        assert f"bad.txt: {cause}" in user.onecc(*words, status=1).stderr
    user.write("bad.txt", "a\nb\nc\nd")
    assert "fit no input" in user.onecc(*words, "--image_size=2,2", status=1).stderr
    assert "other/net" not in user.files()
    misfit = "4 labels, but the model scores 5 classes"
    assert misfit in user.onecc(*words).stderr
    assert misfit in user.onecc("infer", "other/net", "--input=a.png", "--top=1", status=1).stderr

    for content, cause in [
        ({"version": 2}, "it has version 2"),
        ({"version": 1, "labels": [1]}, "it is damaged"),
        ({"version": 1, "preprocessing": {"image_mean": "x"}}, "recorded preprocessing is wrong"),
    ]:
        user.write("net/metadata/annotations.json", json.dumps(content))
        assert cause in user.onecc("infer", "net", "--input=a.png", "--top=1", status=1).stderr


def test_top_ranks_real_numbers_for_each_row_and_sample(user):
    def ranked(model, values, *flags, status=0):
        (user.folder / "net.tflite").write_bytes(model)
        np.save(user.folder / "x.npy", values)
        result = user.onecc("infer", "net.tflite", "--input=x.npy", *flags, status=status)
        if status != 0:
            return result.stderr
        return [
            (it["sample"], it["row"], [(c["class"], c["score"]) for c in it["classes"]])
            for it in json.loads(result.stdout)["top"]
        ]

    two = ["--top=2", "--json"]
    in_steps = identity([2, 3], "int8", Quantization(0.5, -3))
    assert ranked(in_steps, np.int8([[1, 5, 5], [-3, -9, -5]]), *two) == [
        (0, 0, [(1, 4), (2, 4)]),
        (0, 1, [(0, 0), (2, -1)]),
    ]
    stack = np.float32([[np.nan, 1, 2], [3, 2, 1]]).reshape(2, 1, 3, 1, 1)
    assert ranked(identity([1, 3, 1, 1]), stack, *two, "--each") == [
        (0, 0, [(2, 2), (1, 1)]),
        (1, 0, [(0, 3), (1, 2)]),
    ]
    picture = identity([1, 2, 2]), np.zeros((1, 2, 2), np.float32)
    assert "a score for each class" in ranked(*picture, *two, status=1)
    assert "give --output_dir, --top" in ranked(*picture, status=2)
    assert "--json needs" in ranked(*picture, "--json", "--output_dir=out", status=2)


def test_a_recorded_test_case_passes_until_it_is_changed(user):
    pack(user)
    assert "no metadata/tc/input.h5" in user.onecc("infer", "net", "--check", status=1).stderr
    pack(user, "--test_input", "a.png")
    folder, scores = user.folder / "net/metadata/tc", LiteRT(classifier()).run([X])[0]
    with h5py.File(folder / "input.h5") as inputs, h5py.File(folder / "expected.h5") as outputs:
        np.testing.assert_array_equal(inputs["value/0"], X)
        np.testing.assert_allclose(outputs["value/0"], scores, atol=1e-5)
    assert user.json("infer", "net", "--check_test_case")["test_case"]["passed"]

    def check(expected, *flags, status):
        with h5py.File(folder / "expected.h5", "w") as file:
            file["value/0"] = np.array(expected, ">f4")  # ONE writes big-endian floats.
        return user.onecc("infer", "net", "--check", *flags, status=status)

    result = check(scores + [0, 0, 0.01, 0, 0], "--json", status=3)
    assert json.loads(result.stdout)["test_case"]["outputs"] == [
        {"name": "y", "max_error": pytest.approx(0.01, abs=1e-5), "passed": False}
    ]
    assert "passed" in check(scores + 0.01, "--tolerance", "0.02", status=0).stdout
    assert "off by inf" in check(scores * np.nan, status=3).stderr
    assert "and not float32[5]" in check(scores[0], status=3).stderr
    assert "does not go with" in check(scores, "--input", "a.png", status=2).stderr


def test_a_test_case_holds_booleans_and_quantized_values_as_bytes(user):
    for dtype, grid in [("bool", None), ("uint8", Quantization(1e-4, 3))]:
        (user.folder / "net.tflite").write_bytes(identity([2], dtype, grid))
        (user.folder / "x.bin").write_bytes(b"\1\0")
        user.onecc("pack", "-i", "net.tflite", "-o", ".", "--test_input", "x.bin")
        user.onecc("infer", "net", "--check")
        with h5py.File(user.folder / "net/metadata/tc/expected.h5", "r+") as file:
            assert file["value/0"].dtype == np.uint8
            file["value/0"][1] = 1
        assert "off by 1," in user.onecc("infer", "net", "--check", status=3).stderr


def test_served_metadata_has_them_also_after_a_restart(server):
    pack(server.user)
    server.user.onecc("model", "load", "net", "--name", "net", "--image_resize", "crop")
    server.kill()
    server.start()
    properties = json.loads(server.request("GET", "/v2/models/net")[1])["properties"]
    parameters = server.grpc.get_model_config("net").config.parameters
    assert {key: parameters[key].string_value for key in properties} == properties
    metadata = server.grpc.get_model_metadata("net")
    assert metadata.inputs[0].name == "x"
    assert properties["labels"].encode() in metadata.SerializeToString()
    assert json.loads(properties.pop("labels")) == LABELS
    assert properties == RECORDED | {"image_resize": "crop"}

    wanted = [triton.InferRequestedOutput("y", class_count=5)]
    texts = [text.decode().split(":", 2) for text in server.infer("net", {"x": X}, outputs=wanted)]
    assert [{"class": int(i), "label": s, "score": float(p)} for p, i, s in texts] == best(X, 5)


def test_classification_keeps_the_batch_axis_and_dequantizes(server):
    server.load("rows", affine(0), "--max_batch", "4")
    wanted = [triton.InferRequestedOutput("y", class_count=1)]
    rows = server.infer("rows", {"x": np.float32([[1, 2, 3], [5, 4, 0]])}, outputs=wanted)
    assert rows.tolist() == [[b"6.000000:2"], [b"10.000000:0"]]

    server.load("steps", quantized(), "--labels", server.user.write("labels.txt", "a\nb\nc\n"))
    body = {
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 3], "data": [1, 3, 2]}],
        "outputs": [{"name": "y", "parameters": {"classification": 9}}],
    }
    output = json.loads(server.request("POST", "/v2/models/steps/infer", body)[1])["outputs"][0]
    assert output["data"] == ["3.000000:1:b", "2.000000:2:c", "1.000000:0:a"]

    server.load("flags", identity([2], "bool"))
    with refused("INVALID_ARGUMENT", "only if it holds numbers"):
        server.grpc.infer("flags", tensors({"x": np.array([True, False])}), outputs=wanted)
