"""Times the inference service, for docs/serving.md. Each ratio is of turns within one run."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
from onnx import helper, numpy_helper
from own_daemon import BUILD, onecc, own_daemon, run

LOAD = BUILD / "tests/bin/serving_load"
ROUNDS = 9


def load(model: str, clients: int, seconds: float, *modes: str) -> Any:
    result = json.loads(run(LOAD, model, str(clients), str(seconds), *modes).stdout)
    assert not result["faults"], result["faults"]
    return result


def perceptron(path: Path, widths: list[int]) -> Path:
    random = np.random.default_rng(1)
    nodes, weights = [], []
    for i, shape in enumerate(zip(widths, widths[1:], strict=False)):
        values = random.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"w{i}"))
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"s{i}"]),
            helper.make_node("Relu", [f"s{i}"], [f"x{i + 1}"]),
        ]
    rows = "rows" if len(widths) > 2 else 1
    ports = [
        [helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [rows, widths[i]])]
        for i in (0, len(widths) - 1)
    ]
    graph = helper.make_graph(nodes, "perceptron", ports[0], ports[1], weights)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def profile(model: Path, *flags: str) -> Any:
    return json.loads(onecc("profile", model, "--json", *flags).stdout)


def round_trips(folder: Path) -> None:
    onecc("model", "load", perceptron(folder / "tiny.onnx", [16, 4]), "--name", "tiny")
    result = load("tiny", 1, 3, "beside_empty")
    print(f"tiny model: {result['median']:.3f} ms, empty call: {result['empty_median']:.3f} ms")
    model = networks.tflite_file("mobilenet_v2")
    for threads in ("1", "2"):
        package = folder / f"tuned-{threads}"
        profile(model, "--threads", threads, "--save_package", str(package))
        onecc("model", "load", package, "--name", "mobilenet", "--no_tune")
        turns = [
            (
                profile(package, "--no_tune", "--runs", "80")["latency_ms"]["median"],
                load("mobilenet", 1, 0.5, "shared")["median"],
                load("mobilenet", 1, 0.5)["median"],
            )
            for _ in range(ROUNDS)
        ]
        inside = statistics.median(turn[0] for turn in turns)
        shared, sent = (statistics.median(turn[i] / turn[0] for turn in turns) for i in (1, 2))
        print(
            f"MobileNetV2 on {threads}: {inside:.2f} ms in process, "
            f"x{shared:.3f} shared, x{sent:.3f} sent"
        )


def throughput(folder: Path) -> None:
    model = perceptron(folder / "wide.onnx", [1024, 2048, 2048, 16])
    for label, flags in (("alone", []), ("batched", ["--max_batch", "32"])):
        onecc("model", "load", model, "--name", "wide", *flags)
        for clients in (1, 8, 64):
            load("wide", clients, 0.5)
            result = load("wide", clients, 3)
            print(
                f"{label}, {clients} clients: {result['per_second']:.0f} per second, "
                f"p99 {result['p99']:.1f} ms"
            )


def priorities() -> None:
    resnet = networks.tflite_file("resnet50")
    small = Path(__file__).parents[2] / "docs/examples/fashion_cnn.tflite"
    onecc("model", "load", small, "--name", "small", "--priority", "high")
    onecc("model", "load", resnet, "--name", "resnet", "--priority", "low")
    own = load("small", 1, 4, "paced")
    for clients, threads in ((1, "2"), (4, "1")):
        longest = max(
            task["ms"] for task in profile(resnet, "--threads", threads, "--runs", "5")["operators"]
        )
        with subprocess.Popen(
            [LOAD, "resnet", str(clients), "9", "shared"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ):
            beside = load("small", 1, 8, "paced")
        print(
            f"small model: p99 {own['p99']:.2f} ms alone (median {own['median']:.2f}), "
            f"{beside['p99']:.2f} ms beside {clients} of ResNet-50, "
            f"whose longest task takes {longest:.2f} ms on {threads} of the threads"
        )


def main() -> None:
    with own_daemon() as folder:
        round_trips(folder)
        throughput(folder)
        priorities()


if __name__ == "__main__":
    main()
