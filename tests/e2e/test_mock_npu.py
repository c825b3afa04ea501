"""A model is partitioned, compiled by a driver, packed, and served through a plug-in."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from builder import Graph, Model, Tensor, constant, schema
from programs import BUILD
from serving import Server
from vendors import install_for_daemon

# It makes the example plug-in's "dense" file of a part that is one FULLY_CONNECTED.
COMPILER = f"""#!{sys.executable}
import struct, sys
from ai_edge_litert.schema_py_generated import ModelT
_, _, target, source = sys.argv
model = ModelT.InitFromPackedBuf(open(source, "rb").read())
[layer] = model.subgraphs[0].operators
weights = model.subgraphs[0].tensors[layer.inputs[1]]
header = struct.pack("<4sHH", b"DNS1", *weights.shape)
open(target, "wb").write(header + bytes(model.buffers[weights.buffer].data))
"""
RANDOM = np.random.default_rng(5)
MATRIX, X = (RANDOM.uniform(-1, 1, shape).astype(np.float32) for shape in ([3, 4], [1, 4]))
PACK = ["pack", "-i", "net.conn.json", "-o", "packages"]


def partition(user, rereads_input=False):
    x, bent = (Tensor("float32", [1, 4], name=name) for name in ("x", "bent"))
    product, y = (Tensor("float32", [1, 3], name=name) for name in ("product", "y"))
    graph = Graph([x], [y, bent] if rereads_input else [y])
    if not rereads_input:
        graph.add("TANH", [x], bent)
    operands = [x if rereads_input else bent, constant(MATRIX)]
    graph.add("FULLY_CONNECTED", operands, product, schema.FullyConnectedOptionsT())
    graph.add("ABS", [product], y)
    if rereads_input:
        graph.add("TANH", [x], bent)
    (user.folder / "net.circle").write_bytes(Model([graph]).to_bytes())
    table = (
        "[partition]\nbackends=cpu,npu\ndefault=cpu\ncomply=opcode\n[OPCODE]\nFULLY_CONNECTED=npu"
    )
    user.onecc("partition", "--input_file=net.circle", "--part_file", user.write("x.part", table))


def test_the_package_is_served_and_passes_its_test_case(user):
    python = {sys.prefix, Path(sys.prefix).resolve(), sys.base_prefix}
    keys = "outputs = -o\nsdk_paths =\n" + "".join(f"  {path}\n" for path in python)
    user.environment["ONED_PLUGIN_DIR"] = str(BUILD / "lib/example_plugins")
    server = Server(user, *install_for_daemon(user, "npu-compile", keys, COMPILER))
    partition(user)
    user.onecc("codegen", "-b", "npu", "--", "-o", "net.00002_npu.dense", "net.00002_npu.circle")
    np.save(user.folder / "x.npy", X)
    user.onecc(*PACK, "--compiled", "net.00002_npu.dense", "--test_input", "x.npy")
    manifest = json.loads((user.folder / "packages/net/metadata/MANIFEST").read_text())
    assert manifest["model-types"] == ["circle", "dense", "circle"]

    user.onecc("infer", "packages/net", "--check_test_case")
    user.onecc("model", "load", "packages/net", "--name", "net")
    answer = server.infer("net", {"x": X})
    np.testing.assert_allclose(answer, np.abs(np.tanh(X) @ MATRIX.T), atol=1e-6)


@pytest.mark.parametrize(
    "names, rereads_input, cause",
    [
        (["other.dense"], False, "no part has the stem"),
        (["net.00002_npu.a", "net.00002_npu.b"], False, "twice"),
        (["net.00002_npu.onnx"], False, "no vendor's code"),
        (["net.00001_npu.dense"], True, "hand an input of the model on"),
    ],
)
def test_code_that_fits_no_part_is_refused(user, names, rereads_input, cause):
    partition(user, rereads_input)
    flags = [f"--compiled={user.write(name, 'some code')}" for name in names]
    assert cause in user.onecc(*PACK, *flags, status=1).stderr
    assert not (user.folder / "packages").exists()
