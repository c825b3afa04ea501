"""Holds models from Hugging Face to ONNX Runtime, and measures the import of ResNet-50.

Beyond the tests' packages it needs `pip install torch transformers onnxscript`. With --time it also
compares latencies.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime
from hugging_face_exports import export_classifier, export_language_model
from huggingface_hub import hf_hub_download
from own_daemon import ONECC, onecc, own_daemon

Tensors = dict[str, npt.NDArray]
MINILM = "Xenova/all-MiniLM-L6-v2"
GPT2 = "distilbert/distilgpt2"
# Of the largest element of the expected output.
FLOAT_TOLERANCE = 1e-4


def session(path: Path, threads: int = 1, optimizes: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def error_of(ours: npt.NDArray, theirs: npt.NDArray) -> float:
    assert ours.shape == theirs.shape and ours.dtype == theirs.dtype
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


class Pair:
    """One ONNX file, imported once and loaded by ONNX Runtime."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self.source, self.scratch = source, scratch
        self.circle = scratch / "model.circle"
        self.theirs = session(source)
        onecc("import", "onnx", "-i", source, "-o", self.circle)

    def input_flags(self, inputs: Tensors) -> list[str]:
        flags = []
        for name, values in inputs.items():
            np.save(self.scratch / f"{name}.npy", values)
            flags += ["--input", f"{name}={self.scratch / name}.npy"]
        return flags

    def run(self, inputs: Tensors) -> list[npt.NDArray]:
        onecc("infer", self.circle, *self.input_flags(inputs), "--output_dir", self.scratch)
        return [
            np.load(self.scratch / f"output_{i}.npy") for i in range(len(self.theirs.get_outputs()))
        ]

    def error(self, inputs: Tensors) -> float:
        return max(map(error_of, self.run(inputs), self.theirs.run(None, inputs)))

    def print_latency(self, inputs: Tensors) -> None:
        """Both are optimized. They take turns, and the best median of each counts."""
        optimized = self.scratch / "optimized.circle"
        onecc("optimize", "-i", self.circle, "-o", optimized, "--auto")
        for threads in (1, 2):
            peer, ours, theirs = session(self.source, threads, optimizes=True), [], []
            for _ in range(3):
                report = onecc(
                    "profile",
                    optimized,
                    *self.input_flags(inputs),
                    "--threads",
                    str(threads),
                    "--runs",
                    "9",
                    "--json",
                )
                ours.append(json.loads(report.stdout)["latency_ms"]["median"])
                theirs.append(
                    statistics.median(milliseconds(peer.run, None, inputs) for _ in range(9))
                )
            a, b = min(ours), min(theirs)
            print(f"  {threads} threads: {a:.1f} ms, ONNX Runtime {b:.1f} ms, ratio {a / b:.2f}")


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


def report(what: str, error: float, tolerance: float = FLOAT_TOLERANCE) -> None:
    print(f"{what}: error {error:.1e}, allowed {tolerance:.1e}")
    if not error <= tolerance:
        raise SystemExit("that is a mismatch")


def sentences(batch: int, length: int) -> Tensors:
    rng = np.random.default_rng(length)
    mask = np.arange(length) < np.linspace(length, length // 2, batch)[:, None]
    words = rng.integers(1000, 20000, (batch, length))
    return {
        "input_ids": words,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": 0 * words,
    }


def check_minilm(scratch: Path, times: bool) -> None:
    exact = Path(hf_hub_download(MINILM, "onnx/model.onnx"))
    for source in (exact, Path(hf_hub_download(MINILM, "onnx/model_quantized.onnx"))):
        pair = Pair(source, scratch)
        for size in ((1, 7), (3, 32), (2, 128)):
            inputs, tolerance = sentences(*size), FLOAT_TOLERANCE
            if source != exact:
                # A float's last bit can tip a rounding, and six layers spread that. So the measure
                # is how far quantizing itself moves ONNX Runtime's answer.
                tolerance = error_of(
                    pair.theirs.run(None, inputs)[0], session(exact).run(None, inputs)[0]
                )
            report(f"{MINILM} {source.name} {size}", pair.error(inputs), tolerance)
        if times:
            pair.print_latency(sentences(1, 128))


def check_classifier(name: str, exports: Path, scratch: Path, times: bool) -> Pair:
    pair = Pair(export_classifier(name, exports), scratch)
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    report(name, pair.error({"pixel_values": image}))
    if times:
        pair.print_latency({"pixel_values": image})
    return pair


def check_generation(exports: Path, scratch: Path) -> None:
    """Each side feeds on its own tokens and its own cache."""
    pair = Pair(export_language_model(GPT2, exports), scratch)
    names = [port.name for port in pair.theirs.get_inputs()][1:]

    def generate(run: Callable[[Tensors], list[npt.NDArray]]) -> tuple[list[int], npt.NDArray]:
        words, tokens = np.array([[464, 3139, 286, 4881, 318]]), []
        cache: list[npt.NDArray] = [np.zeros((1, 12, 0, 64), np.float32)] * len(names)
        for _ in range(20):
            logits, *cache = run({"input_ids": words, **dict(zip(names, cache, strict=True))})
            words = logits[:, -1:].argmax(-1)
            tokens.append(int(words[0, 0]))
        return tokens, logits

    ours, theirs = generate(pair.run), generate(lambda inputs: pair.theirs.run(None, inputs))
    if ours[0] != theirs[0]:
        raise SystemExit(f"{GPT2} gives {ours[0]}, but {theirs[0]} on ONNX Runtime")
    report(f"{GPT2}, the same 20 tokens; the last logits", error_of(ours[1], theirs[1]))


def measure_step(words: list[str | Path]) -> tuple[float, int]:
    """The worker's milliseconds and peak resident bytes, as the daemon's log gives them."""
    log = subprocess.run([ONECC, *words, "-V"], capture_output=True, text=True, check=True).stderr
    line = next(line for line in log.splitlines() if "the step took" in line).split()
    return float(line[line.index("ms,") - 1]), int(line[line.index("MiB") - 1]) << 20


def measure_import(pair: Pair) -> None:
    words: list[str | Path] = ["import", "onnx", "-i", pair.source, "-o", pair.circle]
    for flags, most in (([], 1), (["--nchw_to_nhwc_input_shape"], 0)):
        onecc(*words, *flags)
        count = json.loads(onecc("inspect", pair.circle, "--json").stdout)["operators"].get(
            "TRANSPOSE", 0
        )
        print(f"  {count} transposes with flags {flags}")
        assert count <= most
    rounds = [
        (*measure_step(words), milliseconds(session, pair.source, os.cpu_count(), True))
        for _ in range(7)
    ]
    ours, memory, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"  import {ours:.0f} ms, ONNX Runtime's load {theirs:.0f} ms, ratio {ours / theirs:.2f}")
    print(f"  peak memory {memory / pair.source.stat().st_size:.2f} times the file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path, help="a folder that keeps the exported models")
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    arguments.exports.mkdir(parents=True, exist_ok=True)
    with own_daemon() as scratch:
        check_minilm(scratch, arguments.time)
        measure_import(
            check_classifier("microsoft/resnet-50", arguments.exports, scratch, arguments.time)
        )
        check_classifier("google/vit-base-patch16-224", arguments.exports, scratch, arguments.time)
        check_generation(arguments.exports, scratch)


if __name__ == "__main__":
    main()
