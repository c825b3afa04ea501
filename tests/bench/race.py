"""Checks that oned, LiteRT, ONNX Runtime and OpenVINO agree, and times them in turns.

deploy/benchmark.sh installs the peers and runs this.
"""

import argparse
import json
import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import race_cases
import race_report
from own_daemon import BUILD, onecc, own_daemon, run
from race_cases import Array, Case
from race_report import Result
from race_runtimes import FirstAnswer, Loaded, Oned, Peer, litert, onnx_runtime, openvino, unsigned

# The root mean square distance of an output from its own framework's, as a share of its spread.
FLOAT_ERROR = 1e-3
BFLOAT_ERROR = 0.05
QUANTIZED_ERROR = 0.15
# A peer's setting that takes this many times its best one's time gets no further round.
HOPELESS = 1.3


def entrants(case: Case, threads: int, own_only: bool) -> dict[str, Callable[[], Loaded]]:
    """Each peer in each format and setting that could be its best."""
    tflite, onnx = (case.file(suffix) for suffix in ("tflite", "onnx"))
    found = {
        "LiteRT": partial(litert, tflite, case.inputs, threads),
        "ONNX Runtime": partial(onnx_runtime, onnx, case.inputs, threads),
        "OpenVINO/tflite": partial(openvino, tflite, case.inputs, threads),
        "OpenVINO/onnx": partial(openvino, onnx, case.inputs, threads),
    }
    if case.is_quantized and not own_only:
        as_uint8 = (case.file("uint8.onnx"), case.inputs, threads)
        found["OpenVINO/uint8"] = partial(unsigned, openvino, *as_uint8)
        found["ONNX Runtime/uint8"] = partial(unsigned, onnx_runtime, *as_uint8)
        # Without VNNI, its faster kernels can saturate.
        found["ONNX Runtime/exact"] = partial(
            unsigned, onnx_runtime, *as_uint8, "session.x64quantprecision"
        )
    own = "ONNX" if case.source.suffix == ".onnx" else "LiteRT"
    return {name: load for name, load in found.items() if name.startswith(own) or not own_only}


def expected_outputs(case: Case) -> list[Array]:
    stored = sorted(case.source.parent.glob("expected_*.npy"))
    if stored:
        return [np.load(path) for path in stored]
    if case.source.suffix == ".onnx":
        return onnx_runtime(case.source, case.inputs, 1)[1]()
    return litert(case.source, case.inputs, 1, plain=True)[1]()


def error_of(outputs: list[Array], expected: list[Array]) -> float:
    """Converters reorder outputs, so each expected one counts with its nearest."""

    def error(output: Array, truth: Array) -> float:
        distance = np.sqrt(np.mean((output.ravel() - truth.ravel().astype(float)) ** 2))
        return float(distance / (truth.std() or np.abs(truth).max() or 1))

    return max(
        min((error(it, truth) for it in outputs if it.size == truth.size), default=math.inf)
        for truth in expected
    )


def race(case: Case, threads: int, arguments: argparse.Namespace, scratch: Path) -> Result:
    expected = expected_outputs(case)
    limit = QUANTIZED_ERROR if case.is_quantized else FLOAT_ERROR
    ours = Oned(case, threads, scratch, ["--bf16_enable"] if arguments.bf16 else [])
    error = error_of(ours.first.outputs, expected)
    if not error <= max(limit, BFLOAT_ERROR if arguments.bf16 else 0):
        raise SystemExit(f"{case.name}: our outputs are off by {error:.3g} of their spread")
    macs = json.loads(onecc("inspect", case.file("circle"), "--json").stdout)["macs"] or 0
    result = Result(case.name, threads, case.is_quantized, macs)
    result.add_first("oned", ours.first)

    runners: dict[str, Peer | Oned] = {"oned": ours}
    peers = {name: Peer(it) for name, it in entrants(case, threads, arguments.others).items()}
    for name, peer in peers.items():
        if not isinstance(peer.first, FirstAnswer):
            result.remarks[name] = f"cannot run it: {peer.first[:80]}"
            continue
        error = error_of(peer.first.outputs, expected)
        # Without VNNI, the peers' fastest 8-bit kernels saturate. Users get those, so they count.
        counts = error <= limit or (case.is_quantized and error < 1)
        if not error <= limit:
            verdict = "counts" if counts else "is left out"
            result.remarks[name] = f"is off by {error:.2g} of the outputs' spread, and {verdict}"
        if counts:
            runners[name] = peer
            result.add_first(name.partition("/")[0], peer.first)

    best: dict[str, float] = {}
    for turn in range(arguments.rounds):
        for name, runner in runners.items():
            runtime = name.partition("/")[0]
            if turn < 2 or best[name] <= HOPELESS * result.ms[runtime]:
                best[name] = min(best.get(name, math.inf), runner.round_ms())
                result.ms[runtime] = min(result.ms.get(runtime, math.inf), best[name])
    for peer in peers.values():
        peer.close()
    return result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path(__file__).parents[3] / "shared/models")
    parser.add_argument("--only", default="", help="a pattern for the models' names")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--avx2", action="store_true", help="limit oned and OpenVINO to AVX2")
    parser.add_argument("--bf16", action="store_true", help="let oned alone use bfloat16")
    parser.add_argument(
        "--others", action="store_true", help="the rest of the corpus, against its own frameworks"
    )
    parser.add_argument("--chart", type=Path, default=BUILD / "bench/speed.svg")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    if arguments.avx2:
        os.environ |= {"ONED_CPU_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
    peers = ("ai-edge-litert", "onnxruntime", "openvino")
    print(", ".join(f"{name} {version(name)}" for name in peers))
    results = []
    with own_daemon() as scratch:
        for name, make in race_cases.makers(arguments.corpus, arguments.others).items():
            if not re.search(arguments.only, name):
                continue
            case = make()
            race_cases.write_files(case, for_all_peers=not arguments.others)
            for threads in arguments.threads:
                results.append(race(case, threads, arguments, scratch))
                print(name, threads, results[-1].ms, file=sys.stderr, flush=True)
    (BUILD / "bench/results.json").write_text(json.dumps([asdict(it) for it in results]))
    peak = json.loads(run(BUILD / "tests/bin/peak_bench").stdout)
    print(race_report.tables(results, peak))
    race_report.draw(results, arguments.chart)


if __name__ == "__main__":
    main()
