"""What the quantizer makes of its samples."""

import re

import h5py
import numpy as np
import pytest
from builder import Graph, Model, Tensor
from imported_models import infer


def save(user, graph):
    (user.folder / "net.tflite").write_bytes(Model([graph]).to_bytes())


def test_datasets_bind_to_inputs_by_number_and_the_log_shows_it(user):
    inputs = [Tensor("float32", [2], name=name) for name in "lkjihgfedcba"]
    graph = Graph(inputs, [Tensor("float32", [2], name="sum")])
    graph.add("ADD_N", inputs, graph.outputs)
    save(user, graph)
    with h5py.File(user.folder / "data.h5", "w") as file:
        for index in range(len(inputs)):
            file[f"value/0/{index}"] = np.float32([-1, index + 1])
    log = user.onecc("quantize", "-i", "net.tflite", "-o", "q.circle", "-d", "data.h5").stderr
    assert re.findall(r"input (\d+) '(\w)' ranges from -1 to (\d+)", log) == [
        (str(index), port.name, str(index + 1)) for index, port in enumerate(inputs)
    ]


@pytest.mark.parametrize("scheme", ["uint8", "int8", "int16x8"])
@pytest.mark.parametrize("number", [0, 5, -5])
def test_a_tensor_that_never_varies_is_named_and_keeps_an_exact_zero(user, scheme, number):
    graph = Graph([Tensor("float32", [2], name="x")], [Tensor("float32", [2], name="y")])
    graph.add("NEG", graph.inputs, graph.outputs)
    save(user, graph)
    np.save(user.folder / "data.npy", np.full([3, 2], number, np.float32))
    flags = ["--quantized_dtype", scheme, "--input_type", "float32", "--output_type", "float32"]
    log = user.onecc("quantize", "-i", "net.tflite", "-o", "q", "-d", "data.npy", *flags).stderr
    assert f"warning: 'x' was always {number} in calibration" in log
    text = user.onecc("inspect", "q", "--text").stdout
    scales = [float(scale) for scale in re.findall(r" q\(([^,]+),", text)]
    assert len(scales) == 2 and all(0 < scale < np.inf for scale in scales)
    ((zero, negated),) = infer(user, "q", [np.float32([0, number])])
    assert zero == 0 and negated == pytest.approx(-number, abs=sum(scales) / 2)
