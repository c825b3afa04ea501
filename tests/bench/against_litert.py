"""Checks our outputs against LiteRT's, then times both in alternating rounds.

Without --corpus, on MobileNetV2 with random weights, which TensorFlow builds the first time.
"""

import argparse
import csv
import json
import math
import os
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networks
import numpy as np
import numpy.typing as npt
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from own_daemon import BUILD, onecc, own_daemon

Array = npt.NDArray[Any]
ROUND_SECONDS = 0.1
MAX_RUNS = 2000


@dataclass
class Case:
    name: str
    model: Path
    inputs: list[Array]
    expected: list[Array]
    tolerances: list[float]


def load(model: Path, inputs: list[Array], **settings: Any) -> Interpreter:
    interpreter = Interpreter(str(model), **settings)
    ports = interpreter.get_input_details()
    for port, array in zip(ports, inputs, strict=True):
        if tuple(port["shape"]) != array.shape:
            interpreter.resize_tensor_input(port["index"], array.shape)
    interpreter.allocate_tensors()
    for port, array in zip(ports, inputs, strict=True):
        interpreter.set_tensor(port["index"], array)
    return interpreter


def outputs_of(interpreter: Interpreter) -> list[Array]:
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def distance(a: Array, b: Array) -> float:
    return float(np.abs(a.astype(np.float64) - b).max())


def mobilenet_cases() -> Iterator[Case]:
    folder = BUILD / "bench"
    models = [folder / f"mobilenet_v2_{kind}.tflite" for kind in ("float32", "int8")]
    if not all(model.exists() for model in models):
        folder.mkdir(exist_ok=True)
        networks.write_mobilenet_v2(*models)
    for model in models:
        image: Array = networks.images(1, seed=3)
        scale, zero_point = Interpreter(str(model)).get_input_details()[0]["quantization"]
        if scale:
            image = np.clip(np.round(image / scale + zero_point), -128, 127).astype(np.int8)
        plain = load(model, [image], experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        (expected,), (tuned,) = outputs_of(plain), outputs_of(load(model, [image]))
        # We may be twice as far from LiteRT's reference kernels as XNNPACK is.
        floor = 1 if scale else 5e-5 * float(np.abs(expected).max())
        tolerance = max(2 * distance(tuned, expected), floor)
        if expected.std() < 4 * tolerance:
            raise SystemExit(f"{model.name}: its outputs vary too little to check anything")
        yield Case(model.stem, model, [image], [expected], [tolerance])


def corpus_cases(corpus: Path) -> Iterator[Case]:
    with (corpus / "index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["format"] == "tflite"]
    for row in rows:
        model = corpus / row["path"]
        inputs, expected = (
            [np.load(path) for path in sorted(model.parent.glob(f"{role}_*.npy"))]
            for role in ("input", "expected")
        )
        yield Case(row["name"], model, inputs, expected, [*map(float, row["atol"].split(";"))])


def save_inputs(case: Case, scratch: Path) -> list[str | Path]:
    flags: list[str | Path] = []
    for index, array in enumerate(case.inputs):
        np.save(scratch / f"input_{index}.npy", array)
        flags += ["--input", scratch / f"input_{index}.npy"]
    return flags


def check_outputs(case: Case, flags: list[str | Path], scratch: Path) -> None:
    onecc("infer", case.model, *flags, "--output_dir", scratch / case.name)
    for index, (expected, limit) in enumerate(zip(case.expected, case.tolerances, strict=True)):
        error = distance(np.load(scratch / case.name / f"output_{index}.npy"), expected)
        if not error <= limit:
            raise SystemExit(f"{case.name}: output {index} is off by {error}, past {limit}")


def litert_round(case: Case, threads: int) -> list[float]:
    """Milliseconds of `invoke` alone. Its threads end with it, so they cannot disturb ours."""
    interpreter = load(case.model, case.inputs, num_threads=threads)
    interpreter.invoke()
    times: list[float] = []
    deadline = time.perf_counter() + ROUND_SECONDS
    while len(times) < MAX_RUNS and (start := time.perf_counter()) < deadline:
        interpreter.invoke()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def race(case: Case, threads: int, rounds: int, scratch: Path) -> tuple[float, float]:
    """The median of each side's best round: ours, then LiteRT's."""
    flags = [*save_inputs(case, scratch), "--threads", str(threads)]
    check_outputs(case, flags, scratch)
    ours = theirs = math.inf
    for _ in range(rounds):
        times = litert_round(case, threads)
        theirs = min(theirs, statistics.median(times))
        profile = onecc("profile", case.model, *flags, "--runs", str(len(times)), "--json").stdout
        ours = min(ours, json.loads(profile)["latency_ms"]["median"])
    return ours, theirs


def runs_in_litert(case: Case) -> bool:
    try:
        load(case.model, case.inputs).invoke()
    except (RuntimeError, ValueError):
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of models with an index.tsv")
    parser.add_argument("--only", default="", help="a pattern for the models' names")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    cases = corpus_cases(arguments.corpus) if arguments.corpus else mobilenet_cases()
    chosen = [case for case in cases if re.search(arguments.only, case.name)]

    print("| Model | Threads | oned, ms | LiteRT, ms | Ratio |\n|---|--:|--:|--:|--:|")
    with own_daemon() as scratch:
        for case in chosen:
            if not runs_in_litert(case):
                print(f"| {case.name} | | | does not run | |")
                continue
            for threads in arguments.threads:
                ours, theirs = race(case, threads, arguments.rounds, scratch)
                figures = f"{threads} | {ours:.3g} | {theirs:.3g} | {ours / theirs:.2f}"
                print(f"| {case.name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
