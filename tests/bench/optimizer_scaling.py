"""Compares the CPU time of `optimize --auto` on 100,000 operators with that on 10,000."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from own_daemon import onecc, own_daemon

sys.path.append(str(Path(__file__).parents[1] / "peers"))
from builder import Graph, Model, Tensor, constant, schema

ALLOWED_RATIO = 15


def network(operators: int) -> bytes:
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


def workers_seconds(daemon: int) -> float:
    """The CPU time of the daemon's children that have ended."""
    time.sleep(0.2)
    fields = Path(f"/proc/{daemon}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with own_daemon() as folder:
        daemon = json.loads(onecc("status", "--json").stdout)["pid"]
        times: dict[int, list[float]] = {10_000: [], 100_000: []}
        for size in times:
            (folder / f"{size}.circle").write_bytes(network(size))
        for _ in range(rounds):
            for size, seconds in times.items():
                start = workers_seconds(daemon)
                onecc("optimize", "--auto", "-i", folder / f"{size}.circle", "-o", folder / "out")
                seconds.append(workers_seconds(daemon) - start)
    small, large = map(min, times.values())
    print(f"10,000 operators: {small:.2f} s; 100,000: {large:.2f} s; ratio {large / small:.1f}")
    sys.exit(large / small > ALLOWED_RATIO)


if __name__ == "__main__":
    main()
