"""Times `opencl` against `cpu` in alternating rounds, and shows what it leaves to the host.

Without --corpus, on MobileNetV2 with random weights, which TensorFlow builds the first time.
"""

import argparse
import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networks
from own_daemon import onecc, own_daemon

Words = list[str | Path]
# The operators that have multiply-adds, as `inspect` counts them.
LAYER = re.compile(r"conv(?!ert)|fully_connected|matmul|lstm|rnn|gru|svdf", re.IGNORECASE)


def mobilenets() -> Iterator[tuple[str, Words]]:
    return ((name, [networks.tflite_file(name)]) for name in ("mobilenet_v2", "mobilenet_v2_int8"))


def names_of(ports: str) -> str:
    return ",".join(port.rpartition("=")[0] for port in ports.split(";"))


def published(corpus: Path, only: str, scratch: Path) -> Iterator[tuple[str, Words]]:
    with (corpus / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    for row in rows:
        if row["atol"] == "-" or not re.search(only, row["name"]):
            continue
        source, circle = corpus / row["path"], scratch / "model.circle"
        flags: Words = []
        if row["format"] == "caffe":
            flags = ["caffe", "--weights", source.with_suffix(".caffemodel")]
        elif row["format"].startswith("graphdef"):
            flags = ["tf", "--graph_def", "-I", names_of(row["inputs"])]
            flags += ["-O", names_of(row["outputs"])]
        if row["format"] != "circle":
            onecc("import", *flags, "-i", source, "-o", circle)
        words: Words = [source if row["format"] == "circle" else circle]
        for array in sorted(source.parent.glob("input_*.npy")):
            words += ["--input", array]
        yield row["name"], words


def profile(words: Words, backend: str, *flags: str) -> Any:
    return json.loads(onecc("profile", *words, "-b", backend, *flags, "--json").stdout)


def placement(words: Words) -> str:
    tasks = profile(words, "opencl", "--runs", "1", "--no_tune")["operators"]
    layers = [task["backend"] for task in tasks if LAYER.search(task["type"])]
    left = Counter(t["type"] for t in tasks if t["backend"] != "opencl" and t["kernel"] != "none")
    listed = ", ".join(f"{count} {kind}" for kind, count in left.most_common())
    return f"{layers.count('opencl')} of {len(layers)} | {listed}"


def race(words: Words, rounds: int) -> str:
    """The median of each side's best round."""
    best = {"opencl": math.inf, "cpu": math.inf}
    for _ in range(rounds):
        for backend, so_far in best.items():
            median = profile(words, backend, "--runs", "50")["latency_ms"]["median"]
            best[backend] = min(so_far, median)
    return f"{best['opencl']:.3g} | {best['cpu']:.3g} | {best['opencl'] / best['cpu']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of models with an index.tsv")
    parser.add_argument("--only", default="", help="a pattern for the corpus's names")
    parser.add_argument("--rounds", type=int, default=5, help="0 times nothing")
    arguments = parser.parse_args()

    print("| Model | Layers on the device | On the host | opencl, ms | cpu, ms | Ratio |")
    print("|---|--:|---|--:|--:|--:|")
    with own_daemon() as scratch:
        corpus = arguments.corpus
        for name, words in published(corpus, arguments.only, scratch) if corpus else mobilenets():
            times = race(words, arguments.rounds) if arguments.rounds else "| |"
            print(f"| {name} | {placement(words)} | {times} |", flush=True)


if __name__ == "__main__":
    main()
