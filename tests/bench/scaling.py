"""Compares each step's CPU time and peak memory on a model and on one of ten times its size."""

import argparse
import json
import os
import re
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from own_daemon import onecc, own_daemon

sys.path.append(str(Path(__file__).parents[1] / "peers"))
from builder import Graph, Model, Tensor, constant, schema

ALLOWED_RATIO = 15


def many_operators(operators: int) -> bytes:
    """Blocks that give work to fusion, recognition, merging and the layout. As a converter does,
    it shares the small constants among them all."""
    rng = np.random.default_rng(0)
    x = Tensor("float32", [1, 4, 4, 4])
    graph = Graph([x])
    to_first, to_last = map(constant, np.array([[0, 3, 1, 2], [0, 2, 3, 1]], np.int32))
    half, one, root = (constant(np.float32(number)) for number in (0.5, 1, 2**0.5))

    def add(name: str, *inputs: Tensor, options: object = None) -> Tensor:
        result = Tensor("float32", [1, 4, 4, 4])
        graph.add(name, inputs, result, options)
        return result

    def weights(*shape: int) -> Tensor:
        return constant(rng.uniform(-1, 1, shape).astype(np.float32))

    while len(graph.operators) < operators:
        y = add(
            "CONV_2D", x, weights(4, 1, 1, 4), weights(4), options=schema.Conv2DOptionsT(0, 1, 1)
        )
        y = add("TRANSPOSE", y, to_first)
        y = add("RELU", add("ADD", add("MUL", y, weights(4, 1, 1)), weights(4, 1, 1)))
        gate = add("ADD", add("Erf", add("DIV", y, root)), one)
        y = add("TRANSPOSE", add("MUL", add("MUL", y, gate), half), to_last)
        x = add("ADD", add("MUL", add("TANH", y), add("TANH", y)), x)
    graph.outputs = [x]
    return Model([graph]).to_bytes()


def onnx_layers(count: int, width: int) -> bytes:
    rng = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(count):
        values = rng.standard_normal((width, width, 1, 1), np.float32) * (2 / width) ** 0.5
        weights.append(numpy_helper.from_array(values, f"w{i}"))
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"y{i}"]))
        nodes.append(helper.make_node("Tanh", [f"y{i}"], [f"x{i + 1}"]))
    x, y = (
        helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, width, 2, 2])
        for i in (0, count)
    )
    graph = helper.make_graph(nodes, "layers", [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


# Each with its suffix, at a multiple of its usual size.
MODELS: dict[str, tuple[str, Callable[[int], bytes]]] = {
    "TFLite, 10,000 operators": (".tflite", lambda times: many_operators(10_000 * times)),
    "ONNX, 4,000 nodes": (".onnx", lambda times: onnx_layers(2_000 * times, 4)),
    "ONNX, 100 MB": (".onnx", lambda times: onnx_layers(24 * times, 1024)),
}


def cpu_seconds(daemon: int) -> float:
    """Of the clients, the daemon and its workers."""
    time.sleep(0.2)
    fields = Path(f"/proc/{daemon}/stat").read_text().rpartition(") ")[2].split()
    clients = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK") + clients.ru_utime + clients.ru_stime


def measure(suffix: str, content: bytes) -> dict[str, tuple[float, float]]:
    """Seconds and MiB by step. The memory is the worker's or the daemon's, whichever is more."""
    costs = {}
    with own_daemon() as folder:
        daemon = json.loads(onecc("status", "--json").stdout)["pid"]
        source, plain, optimized = (
            folder / name for name in ("a" + suffix, "b.circle", "c.circle")
        )
        source.write_bytes(content)
        steps: dict[str, list[str | Path]] = {
            "import": ["import", "-i", source, "-o", plain],
            "optimize": ["optimize", "--auto", "-i", plain, "-o", optimized],
            "quantize": ["quantize", "-i", optimized, "-o", folder / "q.circle"],
            "transfer": ["pack", "-i", folder / "new.circle", "-o", folder / "packages"],
            "load": ["model", "load", optimized, "--name", "net"],
        }
        for name, words in steps.items():
            if name == "transfer":  # Bytes that the daemon lacks go up, and come back.
                (folder / "new.circle").write_bytes(optimized.read_bytes() + bytes(16))
            start = cpu_seconds(daemon)
            log = onecc(*words, "--verbose").stderr
            peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon}/status").read_text())
            worker = map(int, re.findall(r"at most (\d+) MiB", log))
            costs[name] = cpu_seconds(daemon) - start, max(int(peak[0]) / 1024, *worker)
    return costs


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    worst = 0.0
    print("| Model | Step | CPU seconds | Ratio | MiB | Ratio |\n|---|---|---|---|---|---|")
    for label, (suffix, make) in MODELS.items():
        usual, tenfold = (measure(suffix, make(times)) for times in (1, 10))
        for step in usual:
            (time_1, memory_1), (time_10, memory_10) = usual[step], tenfold[step]
            print(
                f"| {label} | {step} | {time_1:.2f}, {time_10:.2f} | {time_10 / time_1:.1f} "
                f"| {memory_1:.0f}, {memory_10:.0f} | {memory_10 / memory_1:.1f} |",
                flush=True,
            )
            worst = max(worst, time_10 / time_1, memory_10 / memory_1)
    sys.exit(worst > ALLOWED_RATIO)


if __name__ == "__main__":
    main()
