"""Times quantizing MobileNetV2 to int8 on 200 samples, against TensorFlow and ONNX Runtime.

Each goes from a float model on disk and samples to a quantized file, with its libraries loaded.
Beyond the tests' packages it needs `pip install tf2onnx`.
"""

import contextlib
import io
import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import tf2onnx
from networks import images, tflite_file
from onnxruntime import quantization
from own_daemon import onecc, own_daemon
from tensorflow.lite.python import convert
from tensorflow.lite.python.optimize import calibrator

TURNS = 2


def with_onecc(scratch: Path, _: npt.NDArray) -> None:
    flags = [
        "--quantized_dtype=int8",
        "--granularity=channel",
        f"--input_data={scratch}/samples.npy",
    ]
    onecc("quantize", "-i", scratch / "float.tflite", "-o", scratch / "ours.circle", *flags)


def with_tensorflow(scratch: Path, samples: npt.NDArray) -> None:
    """The converter's own steps after it has the float model, so that conversion does not count."""
    floats = calibrator.add_intermediate_tensors((scratch / "float.tflite").read_bytes())
    calibrated = calibrator.Calibrator(floats).calibrate(lambda: ([it] for it in samples))
    (scratch / "theirs.tflite").write_bytes(convert.mlir_quantize(calibrated, fully_quantize=True))


def with_onnx_runtime(scratch: Path, samples: npt.NDArray) -> None:
    class Reader(quantization.CalibrationDataReader):
        rest = iter(samples)

        def get_next(self) -> dict[str, npt.NDArray] | None:
            return next(({"image": it} for it in self.rest), None)

    quantization.quantize_static(
        scratch / "float.onnx", scratch / "theirs.onnx", Reader(), per_channel=True
    )


def seconds(quantize: Callable[[Path, npt.NDArray], None], scratch: Path, turn: int) -> float:
    """New samples for each turn, so that the daemon does not have them yet."""
    samples = images(200, seed=turn)[:, np.newaxis]
    np.save(scratch / "samples.npy", samples)
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        quantize(scratch, samples)
    return time.perf_counter() - start


def main() -> None:
    logging.disable(logging.WARNING)
    with own_daemon() as scratch:
        (scratch / "float.tflite").write_bytes(tflite_file("mobilenet_v2").read_bytes())
        model, _ = tf2onnx.convert.from_tflite(str(scratch / "float.tflite"), opset=17)
        for node in model.graph.node:
            node.input[:] = [
                "image" if it == model.graph.input[0].name else it for it in node.input
            ]
        model.graph.input[0].name = "image"
        (scratch / "float.onnx").write_bytes(model.SerializeToString())
        tools = {
            "onecc": with_onecc,
            "TensorFlow": with_tensorflow,
            "ONNX Runtime": with_onnx_runtime,
        }
        turns = [[seconds(it, scratch, turn) for it in tools.values()] for turn in range(TURNS)]
        best = np.min(turns, axis=0)
        for name, taken in zip(tools, best, strict=True):
            print(f"{name}: {taken:.2f} s, {taken / best[0]:.1f} times ours")


if __name__ == "__main__":
    main()
