"""What `onecc export tflite` writes gives the expected answer in LiteRT."""

import csv

import litert
import numpy as np
import pytest
from builder import CIRCLE_OPERATORS, Graph, Model, Quantization, Tensor, constant, schema
from comparison import EXACT, assert_agree
from programs import SHARED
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
    grid = Quantization(0.5, 3)
    x, y, z = (Tensor("uint8", [1, 2], grid, name=name) for name in "xyz")
    graph = Graph([x], [z])
    graph.add("RMS_NORM", [x, constant(np.uint8([1]), grid)], y)
    weights = constant(np.ones([2, 2], np.uint8), Quantization([1, 2], 0))
    graph.add("FULLY_CONNECTED", [y, weights], z, schema.FullyConnectedOptionsT())
    (product.user.folder / "net.circle").write_bytes(Model([graph]).to_bytes())
    message = product.user.onecc("export", "tflite", "-i", "net.circle", "-o", "x", status=1).stderr
    assert "RMS_NORM 'y': TFLite lacks it" in message
    assert "FULLY_CONNECTED 'z': TFLite has no uint8 operators with a scale per channel" in message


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
