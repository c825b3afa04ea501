"""Measures the way between onecc and oned: how long `onecc status` takes, and what it costs to send
a large model up and back. Needs heaptrack, LiteRT and a release build.

    python tests/bench/transport.py [--megabytes 300]
"""

import argparse
import json
import re
import statistics
import time
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as tflite
from own_daemon import ONECC, onecc, own_daemon, run

STATUS_RUNS = 200
HEAPTRACK_UNITS = {"B": 1, "K": 1e3, "M": 1e6, "G": 1e9}


def seconds(*words: str | Path) -> float:
    start = time.perf_counter()
    run(*words)
    return time.perf_counter() - start


def write_model(path: Path, megabytes: int) -> None:
    """One fully connected layer, whose random weights make up the size."""
    depth = 1000
    units = megabytes * 1_000_000 // (4 * depth)
    weights = np.random.default_rng(0).random((units, depth), np.float32)
    layer = tflite.OperatorT(
        inputs=[0, 1, -1],
        outputs=[2],
        builtinOptionsType=tflite.BuiltinOptions.FullyConnectedOptions,
        builtinOptions=tflite.FullyConnectedOptionsT(),
    )
    tensors = [
        tflite.TensorT(name="x", shape=[1, depth]),
        tflite.TensorT(name="weights", shape=[units, depth], buffer=1),
        tflite.TensorT(name="y", shape=[1, units]),
    ]
    code = tflite.BuiltinOperator.FULLY_CONNECTED
    model = tflite.ModelT(
        version=3,
        operatorCodes=[tflite.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[tflite.SubGraphT(tensors=tensors, inputs=[0], outputs=[2], operators=[layer])],
        buffers=[tflite.BufferT(), tflite.BufferT(data=weights.reshape(-1).view(np.uint8))],
    )
    builder = flatbuffers.Builder(weights.nbytes + 4096)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path.write_bytes(builder.Output())


def measure_status() -> None:
    """Starting a program that does nothing shows what this script's own timing adds."""
    onecc("status")
    pairs = [(seconds(ONECC, "status"), seconds("true")) for _ in range(STATUS_RUNS)]
    for name, times in zip(["onecc status", "true"], zip(*pairs, strict=True), strict=True):
        print(f"{name}: median {statistics.median(times) * 1e3:.1f} ms, min {min(times) * 1e3:.1f}")


def measure_import(label: str, model: Path) -> None:
    output = model.with_suffix(".circle")
    record = model.with_name(label)
    start = time.perf_counter()
    log = run("heaptrack", "-o", record, ONECC, "import", "-V", "-i", model, "-o", output).stderr
    elapsed = time.perf_counter() - start
    report = run("heaptrack_print", next(record.parent.glob(f"{label}.*"))).stdout
    ((peak, unit),) = re.findall(r"peak heap memory consumption: ([\d.]+)([BKMG])", report)
    (uploaded,) = re.findall(r"uploading \d+ of \d+ files \((\d+) bytes\)", log)
    print(
        f"{label} import: {int(uploaded) / 1e6:.0f} MB up, {output.stat().st_size / 1e6:.0f} MB "
        f"back, {float(peak) * HEAPTRACK_UNITS[unit] / 1e6:.1f} MB of client heap, "
        f"{elapsed:.1f} s under heaptrack"
    )
    output.unlink()


def report_daemon_memory() -> None:
    pid = json.loads(onecc("status", "--json").stdout)["pid"]
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    print(f"daemon, without its workers: {int(kilobytes) * 1024 / 1e6:.0f} MB resident at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=300, help="the model's size")
    megabytes = parser.parse_args().megabytes
    with own_daemon() as scratch:
        measure_status()
        model = scratch / "large.tflite"
        write_model(model, megabytes)
        measure_import("first", model)
        measure_import("second", model)
        report_daemon_memory()


if __name__ == "__main__":
    main()
