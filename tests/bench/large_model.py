"""Imports, inspects and runs a model past the 2 GiB that a FlatBuffer can span.

It needs three times the model's size on disk, and twice in memory.
"""

import argparse
import json
import time
from pathlib import Path

import flatbuffers
import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as tflite
from own_daemon import onecc, own_daemon

WIDTH = 4096
LAYER_BYTES = 4 * WIDTH * WIDTH
HEAD_BYTES = 1 << 16


def flatbuffer(layers: int) -> bytes:
    """A chain of fully connected layers, whose weights follow the FlatBuffer."""
    tensors = [tflite.TensorT(name="x", shape=[1, WIDTH])]
    operators, buffers = [], [tflite.BufferT()]
    for layer in range(layers):
        tensors.append(tflite.TensorT(name=f"w{layer}", shape=[WIDTH, WIDTH], buffer=layer + 1))
        tensors.append(tflite.TensorT(name=f"y{layer}", shape=[1, WIDTH]))
        buffers.append(tflite.BufferT(offset=HEAD_BYTES + layer * LAYER_BYTES, size=LAYER_BYTES))
        operators.append(
            tflite.OperatorT(inputs=[2 * layer, 2 * layer + 1], outputs=[2 * layer + 2])
        )
    code = tflite.BuiltinOperator.FULLY_CONNECTED
    model = tflite.ModelT(
        version=3,
        operatorCodes=[tflite.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[tflite.SubGraphT(tensors, [0], [2 * layers], operators)],
        buffers=buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output()).ljust(HEAD_BYTES, b"\0")


def write_model(path: Path, layers: int, x: npt.NDArray[np.float32]) -> npt.NDArray[np.float32]:
    """Returns the model's output for `x`, by NumPy."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(flatbuffer(layers))
        for _ in range(layers):
            weights = (rng.random((WIDTH, WIDTH), np.float32) - 0.5) * (12 / WIDTH) ** 0.5
            weights.tofile(file)
            x = x @ weights.T
    return x


def timed(*words: str | Path) -> str:
    start = time.perf_counter()
    result = onecc(*words, "-V")
    uploads = [
        line for line in result.stderr.splitlines() if "uploading" in line and "bytes" in line
    ]
    print(f"{words[0]}: {time.perf_counter() - start:.2f} s; {uploads[0]}", flush=True)
    return result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gibibytes", type=int, default=3)
    layers = (parser.parse_args().gibibytes << 30) // LAYER_BYTES
    with own_daemon() as scratch:
        x = np.random.default_rng(1).random((1, WIDTH), np.float32)
        np.save(scratch / "x.npy", x)
        expected = write_model(scratch / "large.tflite", layers, x)

        report = json.loads(timed("inspect", scratch / "large.tflite", "--json"))
        print(f"  {report['parameter_bytes'] / 2**30:.1f} GiB of parameters")
        timed("import", "-i", scratch / "large.tflite", "-o", scratch / "large.circle")
        (scratch / "large.tflite").unlink()
        timed("inspect", scratch / "large.circle")
        timed(
            "infer", scratch / "large.circle", "--input", scratch / "x.npy", "--output_dir", scratch
        )
        error = np.abs(np.load(scratch / "output_0.npy") - expected).max() / np.abs(expected).max()
        print(f"  off by {error:.1e} of the largest output")
        if not error < 1e-4:
            raise SystemExit("the outputs differ from NumPy's")


if __name__ == "__main__":
    main()
