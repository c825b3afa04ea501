"""Mock drivers, and small models for ONE's sample files."""

import numpy as np
from builder import Graph, Model, Tensor, constant, schema
from programs import BUILD
from serving import onnx_model

# Prints what it gets, and puts its last word's file into that of -o.
ECHO = """#!/bin/sh
printf '%s' "${0##*/}"
for word; do printf ' <%s>' "$word"; [ "$last" != -o ] || out=$word; last=$word; done
echo "${NPU_CORES+ cores=$NPU_CORES}${NPU_TAG+ tag=$NPU_TAG}"
[ -z "$out" ] || { echo compiled; cat "$last"; } > "$out"
"""
FUSED_NAME = "conv/Relu;conv/Add:0"
HEAD_NAME = "head/Conv;head/Add:0"


def write_program(path, text=ECHO):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def own_prefix(user):
    return user.root / "config/oned"


def install_here(user, *names, text=ECHO):
    for name in names:
        write_program(own_prefix(user) / "backends/vendor/bin" / name, text)


def install_for_daemon(user, name, keys="outputs = -o\n", text=ECHO, folder="drivers"):
    """Returns the daemon's flags."""
    write_program(user.root / folder / name, text)
    manifest = f"[driver]\nformat = 1\nprogram = {name}\nversion = 2.4\n{keys}"
    (user.root / folder / f"{name}.driver").write_text(manifest)
    return ["--driver_dir", str(user.root / folder)]


def run_alias(user, line, *more, status=0):
    program, *words = line.split()
    return user.run(BUILD / "bin" / program, *words, *more, status=status)


def conv_net():
    """Conv, Tanh, Conv, as a TFLite file."""
    random = np.random.default_rng(3)
    names = ["image", FUSED_NAME, "bent", HEAD_NAME]
    x, first, bent, y = (Tensor("float32", [1, 8, 8, 3], name=name) for name in names)
    graph = Graph([x], [y])

    def convolve(source, result):
        weights, bias = (random.uniform(-1, 1, shape) for shape in ([3, 3, 3, 3], [3]))
        operands = [source, constant(np.float32(weights)), constant(np.float32(bias))]
        graph.add("CONV_2D", operands, result, schema.Conv2DOptionsT(strideW=1, strideH=1))

    convolve(x, first)
    graph.add("TANH", [first], bent)
    convolve(bent, y)
    return Model([graph]).to_bytes()


def onnx_net():
    weights = ", ".join(str(i / 8 - 0.5) for i in range(9))
    return onnx_model(
        f"net (float[1,3,4,6] x) => (float[1,3,4,6] y) <float[3,3,1,1] w = {{{weights}}}>"
        "{ c = Conv(x, w) y = Relu(c) }"
    )


def pair_graph():
    """A GraphDef as text."""
    floats = "value { type: DT_FLOAT }"
    ports = (
        f'name: "{it}" op: "Placeholder" attr {{ key: "dtype" {floats} }}'
        for it in ("left", "right")
    )
    total = f'name: "score" op: "AddV2" input: "left" input: "right" attr {{ key: "T" {floats} }}'
    return "".join(f"node {{ {node} }}\n" for node in [*ports, total]).encode()


def write_samples(user):
    """For conv_net(): calib.h5, calib.txt and check.txt with their raw files, and x.npy."""
    samples = np.random.default_rng(4).uniform(-1, 1, (4, 1, 8, 8, 3)).astype(np.float32)
    for index, sample in enumerate(samples):
        sample.tofile(user.folder / f"{index}.raw")
    np.save(user.folder / "x.npy", samples[0])
    user.write("calib.txt", "0.raw\n1.raw\n2.raw\n3.raw\n")
    user.write("check.txt", "1.raw\n")
    run_alias(user, "one-create-quant-dataset -i rawdata -l calib.txt -p calib.h5")


def write_models(user):
    for name, content in {
        "net.tflite": conv_net(),
        "net.onnx": onnx_net(),
        "pair.pb": pair_graph(),
    }.items():
        (user.folder / name).write_bytes(content)
    write_samples(user)


def compile_models(user):
    """Adds net.circle and net.q8.circle."""
    run_alias(user, "one-import-tflite -i net.tflite -o net.circle")
    run_alias(user, "one-quantize -i net.circle -o net.q8.circle -d calib.h5")
