"""What the fuzzers have found. Some of these crash only a build with sanitizers."""

import os
import struct
import subprocess

import pytest
from oversized import field, onnx_file, relu
from pictures import png
from programs import BUILD
from seeds import requests, stored

GRAPHS = {
    "the mean of an empty variable": (
        "variable x: i16[0, 7] q(3, 1)  y: i16 q(0.1, -1) = MEAN(x, i32[1] {-1})  output y",
        "accepted",
    ),
    "the softmax of an empty variable": (
        "variable x: i8[4, 0] q(0.04, 0)  y: i8 q(0.00390625, -128) = SOFTMAX(x)  output y",
        "accepted",
    ),
    "a call without a result as an operand": ("output NEG(WHILE())", "gives no value"),
    "a number past its type": ("output NEG(i32[1] {4.6e18})", "accepted"),
    "an empty range of random numbers": ("output NEG(random(5, 4) i32[1])", "is no range"),
}


def outcome(folder, bundle):
    (folder / "input").write_bytes(stored(bundle))
    options = os.environ.get("ASAN_OPTIONS", "") + ":max_allocation_size_mb=1024"
    result = subprocess.run(
        [BUILD / "tests/bin/fuzz", folder / "input"],
        env=os.environ | {"ONED_FUZZ_VERBOSE": "1", "ASAN_OPTIONS": options},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(tmp_path, name):
    text, expected = GRAPHS[name]
    assert expected in outcome(tmp_path, {"net.graph": text.encode()})


@pytest.mark.parametrize(
    "name",
    ["quant_config.json", "visq.json", "exec_time.json", "net.conn.json", "metadata/MANIFEST"],
)
def test_deep_json_is_refused(tmp_path, name):
    text = b'{"a\\"[": ' + b"[" * 400_000 + b"]" * 400_000 + b', "b": 0}'
    assert "nests deeper than 64" in outcome(tmp_path, {name: text})


def test_an_onnx_concat_without_inputs_is_refused(tmp_path):
    onnx_file(tmp_path, field(1, field(2, b"y") + field(4, b"Concat")), "y")
    model = (tmp_path / "net.onnx").read_bytes()
    assert "an input is missing" in outcome(tmp_path, {"net.onnx": model})


def test_a_tensorflow_split_into_many_parts_is_imported(tmp_path):
    text = b"""
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
               attr { key: "shape" value { shape { dim { size: 65535 } } } } }
        node { name: "axis" op: "Const" attr { key: "value" value { tensor { dtype: DT_INT32 } } } }
        node { name: "y" op: "Split" input: ["axis", "x"]
               attr { key: "num_split" value { i: 65535 } } }"""
    assert "accepted" in outcome(tmp_path, {"net.pbtxt": text})


def test_a_float_past_any_integer_is_refused(tmp_path):
    package = {
        "metadata/MANIFEST": b'{"models": ["net.tflite"], "oned-annotations": ["notes.json"]}',
        "metadata/notes.json": b'{"version": 1e19}',
        "net.tflite": relu([1]),
    }
    assert "1e+19 is no integer" in outcome(tmp_path, package)


def test_a_png_chunk_that_claims_more_than_the_file_has_is_not_allocated(tmp_path):
    start = png(7, 5, 8, 0, [b""])[:33]  # The signature and IHDR.
    for kind in b"eXIf", b"tEXt", b"IDAT":
        image = start + struct.pack(">I", 2**31 - 1) + kind + b"MM\0*"
        assert "cut short" in outcome(tmp_path, {"samples.png": image})


def test_the_fuzzers_requests_reach_a_model(tmp_path):
    assert "accepted" in outcome(tmp_path, list(requests())[1])
